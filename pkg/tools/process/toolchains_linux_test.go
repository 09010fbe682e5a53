//go:build live

package process_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentctl/pkg/tools/process"
)

// project writes files, given as path then content, to a new folder.
func project(t *testing.T, files ...string) string {
	dir := t.TempDir()
	for i := 0; i < len(files); i += 2 {
		write(t, filepath.Join(dir, files[i]), files[i+1], 0o644)
	}
	return dir
}

func TestLiveOtherSystems(t *testing.T) { rerunElsewhere(t, "^TestLiveToolchain") }

func TestLiveToolchains(t *testing.T) {
	for _, test := range []struct {
		program, line, loopback, want string
		files                         []string
	}{
		{"go", "go test -run Plain -v", "go test -run Loopback", "--- PASS", []string{
			"go.mod", "module sample\n\ngo 1.21\n",
			"a_test.go", `package sample
import ("net"; "testing")
func TestPlain(t *testing.T) { t.TempDir() }
func TestLoopback(t *testing.T) {
	l, err := net.Listen("tcp", "localhost:0")
	if err == nil { _, err = net.Dial("tcp", l.Addr().String()) }
	if err != nil { t.Fatal(err) }
}`}},
		{"pytest", "pytest -k plain", "pytest -k loopback", "1 passed", []string{
			"test_a.py", `import multiprocessing, pty, socket
def test_plain(tmp_path): (tmp_path / "f").write_text("x")
def test_loopback():
    server = socket.create_server(("localhost", 0))
    socket.create_connection(server.getsockname())
    multiprocessing.Lock()
    pty.openpty()
`}},
		{"npm", "npm test", "node loopback.js", "pass 1", []string{
			"package.json", `{"scripts": {"test": "node --test"}}`,
			"a.test.js", `require("node:test")("plain", () => { require("child_process").execSync("true") })`,
			"loopback.js", `const net = require("net"), s = net.createServer().listen(0, "127.0.0.1", () => net.connect(s.address().port, "127.0.0.1", process.exit))`}},
	} {
		t.Run(test.program, func(t *testing.T) {
			if _, err := sh(t, new(process.Runner), "command -v "+test.program); err != nil {
				t.Skip("not installed for this user")
			}
			runner := confined(t, process.SandboxOptions{Workspace: project(t, test.files...)})
			if output := mustSh(t, runner, test.line); !strings.Contains(output, test.want) || runner.Sandbox.Explain(output) != "" {
				t.Errorf("got:\n%s", output)
			}
			if runner.Sandbox.HasNamespaces() {
				mustSh(t, runner, test.loopback)
			} else {
				mustBlock(t, runner, test.loopback, "AllowNet")
			}
		})
	}
}

func TestLiveToolchainGit(t *testing.T) {
	t.Setenv("HOME", project(t, ".gitconfig", "[user]\nname = A \\\"B\\\" C\nemail = a@example.com\n[http]\nextraheader = Authorization: x\n"))
	dir := project(t, "repo/sub/file", "old\n", "repo/.gitignore", ".env\n", "repo/.env", "private", "planted/file", "")
	mustSh(t, &process.Runner{Dir: dir + "/repo"}, "git init -q && git add . && git commit -qm first && git worktree add -q ../tree")

	for workspace, file := range map[string]string{"repo": "sub/file", "repo/sub": "file", "tree": "sub/file", "tree/sub": "file"} {
		runner := confined(t, process.SandboxOptions{Workspace: filepath.Join(dir, workspace)})
		output := mustSh(t, runner, "echo new >"+file+" && git diff && git status --short . && git log --oneline")
		if !strings.Contains(output, "-old\n+new") || strings.Contains(output, "denied") {
			t.Errorf("%s:\n%s", workspace, output)
		}
		if workspace != "repo" {
			mustBlock(t, runner, "cat "+dir+"/repo/.env", "AllowRead")
		}
	}

	runner := confined(t, process.SandboxOptions{Workspace: dir + "/repo"})
	if output := mustSh(t, runner, "git commit -qam second && git log -1 --format=%an && git config --list"); !strings.HasPrefix(output, `A "B" C`) || strings.Contains(output, "extraheader") {
		t.Errorf("got:\n%s", output)
	}
	if runner.Sandbox.HasNamespaces() {
		mustBlock(t, runner, "touch .git/hooks/pre-commit", "")
	}

	if err := os.WriteFile(dir+"/planted/.git", []byte("gitdir: "+dir+"/repo/.git/worktrees/tree\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	mustBlock(t, confined(t, process.SandboxOptions{Workspace: dir + "/planted"}), "cat "+dir+"/repo/.git/HEAD", "AllowRead")
}
