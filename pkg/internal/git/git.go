package git

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
)

// errMissing is what a Program returns if git is not installed.
var errMissing = errors.New("git is not installed")

// A Program is the path of git, or "" if there is none.
type Program string

// Find returns the first git on the PATH that is not in the folder untrusted.
func Find(untrusted string) Program {
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		program, err := exec.LookPath(filepath.Join(dir, "git"))
		if err != nil || !filepath.IsAbs(program) {
			continue
		}
		folder, _ := filepath.EvalSymlinks(dir)
		if _, inside := fsutil.Below(untrusted, folder); !inside {
			return Program(program)
		}
	}
	return ""
}

// A Command is where and how git runs.
type Command struct {
	Program
	GitDir   string // may be empty
	WorkTree string // only for a command that looks at the files
	// Index and Objects are set if they are not the repository's own.
	Index, Objects string
	// Alternates are further folders of objects to read.
	Alternates []string
	// Pristine leaves out the user's and the system's settings.
	Pristine bool

	settings  []string // KEY=VALUE
	variables []string // NAME=value
	stdin     io.Reader
	stdout    io.Writer
}

// withStdin returns c with text on its stdin.
func (c Command) withStdin(text string) Command {
	c.stdin = strings.NewReader(text)
	return c
}

// In returns the Command for a repository.
func (p Program) In(gitDir string) Command { return Command{Program: p, GitDir: gitDir} }

// Run returns what git printed.
func (c Command) Run(ctx context.Context, args ...string) (string, error) {
	if c.Program == "" {
		return "", errMissing
	}
	var options []string
	// Before git 2.36, an fsmonitor of "false" is the name of a program.
	inert := []string{"core.fsmonitor=", "core.hooksPath=" + os.DevNull, "core.attributesFile=" + os.DevNull}
	for _, setting := range append(inert, c.settings...) {
		options = append(options, "-c", setting)
	}
	var printed, stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, string(c.Program), append(options, args...)...)
	cmd.Dir = cmp.Or(c.WorkTree, c.GitDir, os.TempDir())
	cmd.Env = c.environment()
	cmd.Stdin = c.stdin
	cmd.Stdout = cmp.Or[io.Writer](c.stdout, &printed)
	cmd.Stderr = &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("git %s: %w: %.300s", args[0], err, strings.TrimSpace(stderr.String()))
	}
	return printed.String(), nil
}

func (c Command) environment() []string {
	// If agentctl runs in a git hook, variables such as GIT_INDEX_FILE are set for another repository.
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && (c.Pristine || !strings.HasPrefix(variable, "GIT_CONFIG"))
	})
	env = append(env, "GIT_NO_LAZY_FETCH=1", "GIT_ALLOW_PROTOCOL=none") // a remote's helper is a program too
	env = append(env, "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0", "LC_ALL=C")
	// Otherwise glibc returns zlib's memory to the kernel after each object, which doubles the time for small files.
	env = append(env, "MALLOC_TRIM_THRESHOLD_=8388608")
	if c.Pristine {
		env = append(env, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_CONFIG_GLOBAL="+os.DevNull)
	}
	var alternates []string
	for _, dir := range c.Alternates {
		alternates = append(alternates, quote(dir))
	}
	for name, value := range map[string]string{
		"GIT_DIR":                          c.GitDir,
		"GIT_WORK_TREE":                    cmp.Or(c.WorkTree, c.GitDir),
		"GIT_INDEX_FILE":                   c.Index,
		"GIT_OBJECT_DIRECTORY":             c.Objects,
		"GIT_ALTERNATE_OBJECT_DIRECTORIES": strings.Join(alternates, string(filepath.ListSeparator)),
	} {
		if value != "" {
			env = append(env, name+"="+value)
		}
	}
	return append(env, c.variables...)
}

// quote writes a path as git reads one that may hold any character.
func quote(path string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace(path) + `"`
}

// inWorkTree returns c for looking at the files below top. No filter runs, since a
// model may have written the program, or chosen it in a .gitattributes.
func (c Command) inWorkTree(ctx context.Context, top string) Command {
	for key := range strings.Lines(c.Line(ctx, "config", "--name-only", "--get-regexp", `^filter\.`)) {
		filter := key[:strings.LastIndexByte(key, '.')]
		c.settings = append(c.settings, filter+".clean=", filter+".process=", filter+".required=false")
	}
	c.WorkTree = top
	return c
}

// fields splits the output of an option -z.
func fields(printed string) []string {
	return strings.FieldsFunc(printed, func(r rune) bool { return r == 0 })
}

// Line is Run for a command that prints one line. A failure gives "".
func (c Command) Line(ctx context.Context, args ...string) string {
	printed, _ := c.Run(ctx, args...)
	return strings.TrimSuffix(printed, "\n")
}

func asLines(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\n") + "\n"
}

func asFields(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, "\x00") + "\x00"
}
