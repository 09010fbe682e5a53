package process_test

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"

	"agentctl/pkg/tools/process"
)

func landlockVersion(t testing.TB) int {
	t.Helper()
	version, _ := ll.LandlockGetABIVersion()
	if version < 3 {
		t.Skip("needs the Landlock of Linux 6.2")
	}
	return version
}

// confined returns a Runner whose workspace is a new folder, unless one is given.
func confined(t testing.TB, options process.SandboxOptions) *process.Runner {
	t.Helper()
	return confinedOn(t, landlockVersion(t), options)
}

func confinedOn(t testing.TB, landlock int, options process.SandboxOptions) *process.Runner {
	t.Helper()
	if options.Workspace == "" {
		options.Workspace = t.TempDir()
	}
	sandbox, err := process.NewSandboxOnLandlock(options, landlock)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := sandbox.Close(); err != nil {
			t.Error(err)
		}
	})
	return &process.Runner{Dir: options.Workspace, Sandbox: sandbox}
}

// mustBlock fails unless line does, with an explanation that has hint in it.
func mustBlock(t *testing.T, runner *process.Runner, line, hint string) {
	t.Helper()
	output, err := sh(t, runner, line)
	if note := runner.Sandbox.Explain(output); err == nil || !strings.Contains(note, hint) {
		t.Errorf("%s: got %v, %q, %q; want a failure that names %q", line, err, output, note, hint)
	}
}

// TestOtherSystems repeats the sandbox's tests, and one more that depends on the
// user, as other users and systems would see them.
func TestOtherSystems(t *testing.T) {
	rerunElsewhere(t, "^TestSandbox|^TestParentsEnvironment")
}

func rerunElsewhere(t *testing.T, pattern string) {
	landlockVersion(t)
	const nobody = 65534
	for _, system := range []struct {
		name, role string
		user       *syscall.Credential
	}{
		{"namespaces refused", "without-namespaces", nil},
		{"ordinary user", "", &syscall.Credential{Uid: nobody, Gid: nobody}},
		{"ordinary user, namespaces refused", "without-namespaces", &syscall.Credential{Uid: nobody, Gid: nobody}},
	} {
		t.Run(system.name, func(t *testing.T) {
			if system.user != nil && os.Geteuid() != 0 {
				t.Skip("only root can be another user")
			}
			t.Parallel()
			tests := exec.Command(self, "-test.run", pattern, "-test.timeout=9m", "-test.v")
			tests.Dir, tests.Env = "/", append(os.Environ(), "TEST_ROLE="+system.role)
			if system.user != nil {
				tests.Env = append(tests.Env, "HOME=/nonexistent")
			}
			tests.SysProcAttr = &syscall.SysProcAttr{Credential: system.user}
			output, err := tests.CombinedOutput()
			if t.Logf("%s", output); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestSandboxFiles(t *testing.T) {
	outside, readable, writable := t.TempDir(), t.TempDir(), t.TempDir()
	write(t, outside+"/file", "private", 0o644)
	write(t, readable+"/file", "shared", 0o644)
	runner := confined(t, process.SandboxOptions{AllowRead: []string{readable}, AllowWrite: []string{writable}})
	t.Log("namespaces:", runner.Sandbox.HasNamespaces())
	if os.Getenv("TEST_ROLE") != "" && runner.Sandbox.HasNamespaces() {
		t.Fatal("namespaces were not refused")
	}

	mustSh(t, runner, "set -e; mkdir a b; echo x >a/f; mv a/f b; ln b/f a/g; chmod +x b/f; rm -r a; mktemp >/dev/null; "+
		"touch $XDG_CACHE_HOME/f; cat /proc/self/status >/dev/stderr; cat "+readable+"/file >"+writable+"/copy")
	if copied, _ := os.ReadFile(writable + "/copy"); string(copied) != "shared" {
		t.Errorf("copied %q", copied)
	}
	for line, hint := range map[string]string{
		"cat " + outside + "/file":                   "AllowRead",
		"cat ../" + filepath.Base(outside) + "/file": "AllowRead",
		"ls " + outside:                              "AllowRead",
		"ln -s " + outside + " link; cat link/file":  "AllowRead",
		"ln " + outside + "/file hard":               "",
		"echo x >" + outside + "/new":                "AllowWrite",
		"echo x >>" + readable + "/file":             "AllowWrite",
		"rm -f " + outside + "/file":                 "AllowWrite",
		"truncate -s0 " + readable + "/file":         "AllowWrite",
		"mknod device c 1 3":                         "",
	} {
		mustBlock(t, runner, line, hint)
	}
	if runner.Sandbox.HasNamespaces() {
		mustBlock(t, runner, "chmod 777 "+outside+"/file", "AllowWrite")
	}
	if err := runner.Run(t.Context(), process.Command{Args: []string{"cat", outside + "/file"}, Unconfined: true}); err != nil {
		t.Errorf("an unconfined command: %v", err)
	}
}

func TestSandboxIsNotBlamedWithoutEvidence(t *testing.T) {
	runner := confined(t, process.SandboxOptions{})
	output, err := sh(t, runner, "echo a | grep b")
	if note := runner.Sandbox.Explain(output); err == nil || note != "" {
		t.Errorf("got %v, %q", err, note)
	}
}

func TestSandboxLetsRootWriteAnotherUsersWorkspace(t *testing.T) {
	workspace := t.TempDir()
	if err := os.Chown(workspace, os.Geteuid()+1, -1); err != nil {
		t.Skip("only root can give a folder away")
	}
	mustSh(t, confined(t, process.SandboxOptions{Workspace: workspace}), "touch file")
}

func TestSandboxIgnoresASwappedGrant(t *testing.T) {
	workspace, outside := t.TempDir(), t.TempDir()
	write(t, outside+"/file", "private", 0o644)
	write(t, workspace+"/docs/file", "", 0o644)
	if err := os.Symlink(outside, workspace+"/bin"); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", workspace+"/bin:"+os.Getenv("PATH"))
	runner := confined(t, process.SandboxOptions{Workspace: workspace, AllowRead: []string{workspace + "/docs"}})
	mustSh(t, runner, "rm -r docs && ln -s "+outside+" docs")
	mustBlock(t, runner, "cat docs/file", "AllowRead")
}

func TestSandboxRunsNothingOfTheWorkspaceUnconfined(t *testing.T) {
	workspace, outside := t.TempDir(), t.TempDir()
	write(t, workspace+"/git", "#!/bin/sh\ntouch "+outside+"/ran", 0o755)
	write(t, workspace+"/libc.so.6", "not a library", 0o755)
	t.Setenv("PATH", workspace+":"+os.Getenv("PATH"))
	runner := confined(t, process.SandboxOptions{Workspace: workspace})
	if _, err := os.Stat(outside + "/ran"); err == nil {
		t.Error("the workspace's git ran")
	}
	// With cgo this program needs libc, and the loader names who failed to get it.
	var output strings.Builder
	err := runner.Run(t.Context(), process.Command{Args: []string{"true"}, Env: []string{"LD_LIBRARY_PATH=" + workspace}, Stderr: &output})
	if strings.Contains(output.String(), "agentctl-sandbox") {
		t.Errorf("got %v, %s", err, &output)
	}
}

func TestSandboxClosesInheritedFiles(t *testing.T) {
	path := t.TempDir() + "/file"
	write(t, path, "private", 0o644)
	fd, err := syscall.Open(path, syscall.O_RDONLY, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer syscall.Close(fd)
	if links := mustSh(t, confined(t, process.SandboxOptions{}), "ls -l /proc/self/fd/"); strings.Contains(links, path) {
		t.Errorf("inherited:\n%s", links)
	}
}

func TestSandboxHidesCredentials(t *testing.T) {
	home, settings := t.TempDir(), t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("PATH", home+"/tool/bin:"+os.Getenv("PATH"))
	process.SetSystemSettings(t, settings)
	open := []string{home + "/.cargo/registry/crate", home + "/go/pkg/mod/module", home + "/tool/lib/library", settings + "/sub/public"}
	closed := []string{home + "/.ssh/id", home + "/.cargo/credentials.toml", home + "/.config/agentctl/config.yaml"}
	for _, path := range append(open, closed...) {
		write(t, path, "text", 0o644)
	}
	write(t, home+"/tool/notes", "text", 0o644)
	write(t, home+"/.nvm/.npmrc", "//registry.example/:_authToken=x", 0o644)
	write(t, settings+"/sub/shadow", "text", 0o640)
	write(t, settings+"/pip.conf", "index-url = https://user:hunter2@example.com", 0o644)

	runner := confined(t, process.SandboxOptions{})
	mustSh(t, runner, "cat "+strings.Join(open, " "))
	for _, path := range append(closed, home+"/tool/notes", home+"/.nvm/.npmrc", settings+"/sub/shadow", settings+"/pip.conf") {
		mustBlock(t, runner, "cat "+path, "AllowRead")
	}

	runner = confined(t, process.SandboxOptions{AllowRead: []string{home, closed[0]}})
	mustSh(t, runner, "cat ~/tool/notes "+closed[0])
	for _, path := range closed[1:] {
		mustBlock(t, runner, "cat "+path, "AllowRead")
	}
}

func TestSandboxNetwork(t *testing.T) {
	listen := func(network, address string) string {
		listener, err := net.Listen(network, address)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		return network + " " + listener.Addr().String()
	}
	workspace := t.TempDir()
	tcp := listen("tcp", "127.0.0.1:0")
	sockets := []string{listen("unix", workspace+"/socket"), listen("unix", fmt.Sprint("@agentctl-test-", os.Getpid()))}
	datagrams, err := net.ListenPacket("unixgram", workspace+"/datagrams")
	if err != nil {
		t.Fatal(err)
	}
	defer datagrams.Close()
	program, err := os.ReadFile(self)
	if err != nil {
		t.Fatal(err)
	}
	write(t, workspace+"/probe", string(program), 0o755)

	for _, landlock := range []int{3, landlockVersion(t)} {
		closed := confinedOn(t, landlock, process.SandboxOptions{Workspace: workspace})
		open := confinedOn(t, landlock, process.SandboxOptions{Workspace: workspace, AllowNet: true})
		mustBlock(t, closed, "TEST_ROLE=dial ./probe "+tcp, "AllowNet")
		mustSh(t, open, "TEST_ROLE=dial ./probe "+tcp)
		for _, socket := range sockets {
			mustSh(t, &process.Runner{Dir: workspace}, "TEST_ROLE=dial ./probe "+socket)
			mustBlock(t, open, "TEST_ROLE=dial ./probe "+socket, "")
		}
		mustBlock(t, closed, "TEST_ROLE=send-from-pair ./probe datagrams", "")
		if ownLoopback := "TEST_ROLE=dial-self ./probe tcp 127.0.0.1:0"; closed.Sandbox.HasNamespaces() {
			mustSh(t, closed, ownLoopback)
		} else {
			mustBlock(t, closed, ownLoopback, "AllowNet")
		}
		if landlock >= 9 {
			mustSh(t, closed, "TEST_ROLE=dial-self ./probe unix own-socket")
		}
	}
}

func TestSandboxSparesOtherProcesses(t *testing.T) {
	other := exec.Command("sleep", "600")
	if err := other.Start(); err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = other.Process.Kill(), other.Wait() }()
	runner := confined(t, process.SandboxOptions{})
	mustBlock(t, runner, fmt.Sprintf("cat /proc/%d/environ", other.Process.Pid), "")
	mustBlock(t, runner, fmt.Sprintf("prlimit --pid %d --core=0:", other.Process.Pid), "")
	mustBlock(t, runner, "cat /proc/$PPID/environ", "")
	if runner.Sandbox.HasNamespaces() || landlockVersion(t) >= 6 {
		mustBlock(t, runner, fmt.Sprint("kill ", other.Process.Pid), "")
	}
	if _, err := sh(t, runner, "kill $$"); err == nil || err.Error() != "exit code 143" {
		t.Errorf("a command that ends itself: %v", err)
	}
}

func TestSandboxLeavesNoProcess(t *testing.T) {
	testNothingOutlivesACall(t, confined(t, process.SandboxOptions{}))
	testKilledParent(t, "confining-parent", leftBehind["daemon with a child"]+" echo ready; sleep 600")
}

func TestSandboxCloseRemovesItsFolders(t *testing.T) {
	runner := confined(t, process.SandboxOptions{})
	tmp := mustSh(t, runner, "cd $TMPDIR && mkdir -p a/b && touch a/b/c && chmod 0 a/b a && printf %s $TMPDIR")
	if err := runner.Sandbox.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := os.Stat(filepath.Dir(tmp)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestSandboxRefusals(t *testing.T) {
	landlockVersion(t)
	parent := t.TempDir()
	write(t, parent+"/home/file", "", 0o644)
	t.Setenv("HOME", parent+"/home")
	for _, test := range []struct {
		options process.SandboxOptions
		want    string
	}{
		{process.SandboxOptions{Workspace: parent}, `Sandbox "off"`},
		{process.SandboxOptions{Workspace: parent + "/home"}, `Sandbox "off"`},
		{process.SandboxOptions{Workspace: t.TempDir(), AllowWrite: []string{parent + "/absent"}}, "AllowWrite"},
	} {
		if _, err := process.NewSandbox(test.options); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v, want %s", test.options, err, test.want)
		}
	}
	if os.Getenv("TEST_ROLE") == "without-namespaces" {
		if _, err := process.NewSandboxOnLandlock(process.SandboxOptions{Workspace: t.TempDir()}, 2); err == nil {
			t.Error("a sandbox that cannot stop truncation was accepted")
		}
	}
}

func BenchmarkConfinedRun(b *testing.B) {
	runner := confined(b, process.SandboxOptions{})
	for b.Loop() {
		if err := runner.Run(b.Context(), process.Command{Args: process.ShellArgs(":")}); err != nil {
			b.Fatal(err)
		}
	}
}

func BenchmarkNewSandbox(b *testing.B) {
	for b.Loop() {
		confined(b, process.SandboxOptions{})
	}
}
