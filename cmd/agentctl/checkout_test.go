//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A checkout is a folder as someone might have left it, made from a seed.
type checkout struct {
	t        *testing.T
	random   *rand.Rand
	base     string // holds all of it, and no state
	top, dir string // of the repository, and the workspace
	layout   string
	env      []string
}

var (
	layouts  = []string{"repository", "no repository", "subfolder", "worktree", "with submodule", "in submodule"}
	oddNames = []string{"a", "b.txt", "with space", "-dash", "qu\"o'te", "new\nline", "ü言", "back\\slash", "*", "x.log", ".env", "tab\t", "end "}
	folders  = []string{".", ".", "src", "src/deep er", "a"}
)

func newCheckout(t *testing.T, seed uint64) *checkout {
	base, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	c := &checkout{t: t, random: rand.New(rand.NewPCG(seed, 0)), base: base, layout: layouts[seed%uint64(len(layouts))]}
	c.env = []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C",
		"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
	}
	t.Cleanup(func() { c.sh(base, "chmod -R u+rwx .") })
	start := func(name string) string {
		return fmt.Sprintf("mkdir %s; cd %[1]s; git init -q -b main; git config core.autocrlf %t; printf '*.log\\n.env\\n' >.gitignore; mkdir sub; echo s >sub/s\n%s\ngit add -A; git add -f x.log; git commit -qm first; cd ..\n",
			name, c.random.IntN(2) == 0, c.edits(12, false))
	}
	script := start("main")
	c.top = filepath.Join(base, "main")
	c.dir = c.top
	switch c.layout {
	case "no repository":
		script += "rm -rf main/.git"
	case "subfolder":
		c.dir = filepath.Join(c.top, "sub")
	case "worktree":
		script += "git -C main worktree add -q ../linked"
		c.top, c.dir = filepath.Join(base, "linked"), filepath.Join(base, "linked")
	case "with submodule", "in submodule":
		script += start("other") + "cd main; git -c protocol.file.allow=always submodule -q add ../other module; git commit -qm module"
		if c.layout == "in submodule" {
			c.top, c.dir = filepath.Join(c.top, "module"), filepath.Join(c.top, "module")
		}
	}
	c.sh(base, script+"\ntrue")
	c.sh(c.dir, c.edits(6, false)+"\ngit add -A .\n"+c.edits(6, false)+"\ntrue")
	return c
}

func (c *checkout) sh(dir, script string) string {
	c.t.Helper()
	cmd := exec.Command("sh", "-c", script)
	cmd.Dir, cmd.Env = dir, append(slices.Clone(c.env), "GIT_CEILING_DIRECTORIES="+c.base)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	printed, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("%.200s: %v: %s", script, err, &complaint)
	}
	return string(printed)
}

func pick[T any](c *checkout, from ...T) T { return from[c.random.IntN(len(from))] }

func (c *checkout) path() string {
	folder := pick(c, folders...)
	if c.layout == "with submodule" && c.random.IntN(4) == 0 {
		folder = "module/" + folder
	}
	return quoted("./" + folder + "/" + pick(c, oddNames...))
}

func quoted(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }

// edits returns a script of changes to files, and if asked to git's state. Those that do not apply fail quietly.
func (c *checkout) edits(count int, withGit bool) string {
	lines := []string{"exec 2>/dev/null; mkdir -p 'src/deep er'; echo log >>x.log"}
	for range count {
		text := pick(c, `one\ntwo\n`, `crlf\r\nlines\r\n`, `mixed\r\nends\n`, `no end`, ``, `\000\001\377binary`, `d\351j\340\n`)
		if text != "" {
			text += fmt.Sprint(c.random.IntN(100), pick(c, "", `\n`, `\r\n`))
		}
		to := c.path()
		folder := strings.NewReplacer(".log", "", ".env", "env").Replace(to) // no checkpoint keeps an ignored one
		write := fmt.Sprintf("rm -rf %s; printf '%s' >%[1]s", to, text)
		choices := []string{
			write, write, write, fmt.Sprintf("[ -L %s ] || printf '%s' >>%[1]s", to, text),
			"rm -rf " + to, "rm -rf " + pick(c, "src", "a"), fmt.Sprintf("mv %s %s", c.path(), folder),
			fmt.Sprintf("[ -L %s ] || [ -d %[1]s ] || chmod %s %[1]s", to, pick(c, "755", "600", "444", "664")),
			fmt.Sprintf("rm -rf %s; ln -s %s %[1]s", to, pick(c, "b.txt", "nowhere", "/no/where")),
			fmt.Sprintf("rm -rf %s; mkdir -p %[1]s; echo in >%[1]s/in", folder), "rm -f src; mkdir -p 'src/deep er' a",
			"chmod " + pick(c, "750", "555") + " 'src/deep er'", `printf "$(printf 'latin\351')" >"$(printf 'caf\351')"`,
		}
		if withGit {
			choices = append(choices, "git add -A .", "git add -A .; git commit -qm run", "git reset -q --hard", "git clean -qfdx .",
				"git stash -q", "git checkout -qb topic", "git tag v1", "git gc -q --prune=now", "git commit -q --amend -m again")
		}
		lines = append(lines, pick(c, choices...))
	}
	return strings.Join(lines, "\n")
}

// files describes all that is in dir, outside git's folders. With likeGit it is only what a patch can say.
func (c *checkout) files(dir string, likeGit bool) map[string]string {
	found := map[string]string{}
	check(c.t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info, err := entry.Info()
		name, _ := filepath.Rel(dir, path)
		switch {
		case err != nil:
		case entry.Name() == ".git" && entry.IsDir():
			return filepath.SkipDir
		case entry.IsDir() && !likeGit:
			found[name] = info.Mode().String()
		case info.Mode()&fs.ModeSymlink != 0:
			found[name], err = os.Readlink(path)
		case !entry.IsDir():
			mode := info.Mode()
			if likeGit {
				mode &= 0o100
			}
			var content []byte
			content, err = os.ReadFile(path)
			found[name] = fmt.Sprintf("%v %q", mode, content)
		}
		return err
	}))
	return found
}

// gitState is all that git says of the workspace, or why it cannot.
func (c *checkout) gitState() string {
	return c.sh(c.dir, "exec 2>&1; git status --porcelain=v2 --branch --ignored; git ls-files --stage; git for-each-ref; git stash list; git log --all --raw; true")
}

func shellCall(script string) string {
	arguments, _ := json.Marshal(map[string]string{"command": script + "\ntrue"})
	return "call shell " + string(arguments)
}

// command returns agentctl in the workspace, with a model that runs script and then answers.
func (c *checkout) command(script string, args ...string) *child {
	cmd := newChild(c.t, nil, args...)
	cmd.Dir, cmd.Env = c.dir, slices.Concat(isolation, c.env, scripted(c.t, shellCall(script), "say ok"), []string{"AGENTCTL_SANDBOX=off"})
	return cmd
}

func (c *checkout) agentctl(script string, args ...string) []byte {
	c.t.Helper()
	cmd := c.command(script, args...)
	printed, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("agentctl %s: %v: %s", args[0], err, &cmd.stderr)
	}
	return printed
}
