//go:build unix

package change_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"agentctl/pkg/change"
	"agentctl/pkg/check"
	"agentctl/pkg/tools/shell"
	"agentctl/pkg/workspace"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// gitEnv keeps the machine's settings out of git.
var gitEnv = []string{
	"GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1", "GIT_EDITOR=true",
	"GIT_AUTHOR_NAME=a", "GIT_AUTHOR_EMAIL=a@example.com", "GIT_COMMITTER_NAME=a", "GIT_COMMITTER_EMAIL=a@example.com",
}

// sh runs a script in dir, and returns its words with one space between them.
func sh(t testing.TB, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), gitEnv...)
	var complaint strings.Builder
	cmd.Stderr = &complaint
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, &complaint)
	}
	return strings.Join(strings.Fields(string(printed)), " ")
}

func want(t *testing.T, what, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %s\nwant %s", what, got, want)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil && text != "" || err != nil && (text == "" || !strings.Contains(err.Error(), text)) {
		t.Fatalf("got the error %v, want %q", err, text)
	}
}

func open(t *testing.T, dir string, options workspace.Options) *workspace.Workspace {
	t.Helper()
	w, err := workspace.Open(dir, options)
	must(t, err)
	t.Cleanup(func() { must(t, w.Close()) })
	return w
}

// repository has the committed files f, of five lines, and g. It ignores *.log and deps/,
// which is large enough to be overlaid.
func repository(t *testing.T, options workspace.Options) *workspace.Workspace {
	dir := t.TempDir()
	sh(t, dir, `git init -q -b main; git config user.name a; git config user.email a@example.com
		seq 5 >f; echo g >g; printf 'deps/\n*.log\n' >.gitignore; git add -A; git commit -qm first
		mkdir deps; echo lib >deps/lib; dd if=/dev/null of=deps/large bs=1024 seek=17000`)
	return open(t, dir, options)
}

// everything prints all that a change could alter.
const everything = `git status -sb; git log --all --format=%s; git stash list; git ls-files -s
	find . -name .git -prune -o -type f -size -99 -exec cksum {} + | sort`

// A system is a way in which commands see a copy.
type system struct {
	*testing.T
	mounted bool
}

// onEachSystem runs test with copies at another path, and then mounted where that can be done.
func onEachSystem(t *testing.T, name string, test func(system)) {
	for _, mounted := range []bool{false, true} {
		t.Run(fmt.Sprint(name, "/mounted=", mounted), func(t *testing.T) {
			t.Parallel()
			if mounted && !canMount(t) {
				t.Skip("there are no namespaces here")
			}
			test(system{t, mounted})
		})
	}
}

func canMount(t *testing.T) bool {
	return check.Command("true").Mounted(open(t, t.TempDir(), workspace.Options{}))
}

func (s system) command(line string) change.Check {
	return check.Options{Shell: shell.New(shell.Options{Unconfined: !s.mounted})}.Command(line)
}

// begin makes a change in which script does the work.
func (s system) begin(w *workspace.Workspace, options change.Options, script string) *change.Change {
	s.Helper()
	options.Mounted = s.mounted
	c, err := change.Begin(s.Context(), w, options)
	must(s, err)
	s.Cleanup(func() { c.Close() })
	_, err = c.Baseline(s.Context())
	must(s, err)
	s.run(c, script)
	return c
}

// run runs a script where the work on c is done, and returns its words.
func (s system) run(c *change.Change, script string) string {
	s.Helper()
	private, err := c.Checkout(s.Context())
	must(s, err)
	outcome, err := s.command("set -e; "+script).Run(workspace.NewContext(s.Context(), private), private, "")
	if must(s, err); !outcome.Passed {
		s.Fatalf("%s: %s", script, outcome.Detail)
	}
	return strings.Join(strings.Fields(outcome.Detail), " ")
}
