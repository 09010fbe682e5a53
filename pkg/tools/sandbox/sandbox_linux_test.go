package sandbox_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/tools/sandbox"
)

type tree = tooltest.Tree

func TestOtherSystems(t *testing.T) { rerunElsewhere(t, "-test.run=^TestSandbox") }

func TestSandboxFiles(t *testing.T) {
	newHome(t, tree{".cache/entry": ""})
	outside, readable, writable := tree{"file": "private"}.Create(t, t.TempDir()), tree{"file": "shared"}.Create(t, t.TempDir()), t.TempDir()
	b := confined(t, sandbox.Options{AllowRead: []string{readable}, AllowWrite: []string{writable}})
	t.Log("namespaces:", b.HasNamespaces(), "overlays:", b.HasOverlays())
	if want := os.Getenv("TEST_NAMESPACES"); want != "" && want != fmt.Sprint(b.HasNamespaces()) {
		t.Fatal("this is not the system that was to be tested")
	}

	b.must("set -e; mkdir a b; echo x >a/f; mv a/f b; ln b/f a/g; chmod +x b/f; rm -r a; mktemp >/dev/null; " +
		"touch $XDG_CACHE_HOME/f; cat /proc/self/status >/dev/stderr; cat " + readable + "/file >" + writable + "/copy")
	tooltest.ExpectFile(t, writable, "copy", "shared")
	for line, hint := range map[string]string{
		"cat " + outside + "/file":                   `AllowRead "` + outside + `"`,
		"cat ../" + filepath.Base(outside) + "/file": "AllowRead",
		"ls " + outside:                              "AllowRead",
		"ln -s " + outside + " link; cat link/file":  "AllowRead",
		"ln " + outside + "/file hard":               "",
		"echo x >" + outside + "/new":                `AllowWrite "` + outside + `"`,
		"mkdir -p ~/.tool":                           `/.tool", which must exist`,
		"echo x >../new":                             "AllowWrite",
		"echo x >>" + readable + "/file":             "AllowWrite",
		"rm " + outside + "/file":                    "AllowWrite",
		"truncate -s0 " + readable + "/file":         "AllowWrite",
		"mknod device c 1 3":                         "",
	} {
		b.blocks(line, hint)
	}
	if b.HasNamespaces() {
		b.blocks("chmod 777 "+readable+"/file", "AllowWrite")
	}
	tooltest.Must(t, b.runner.Run(t.Context(), process.Command{Args: []string{"cat", outside + "/file"}, Unconfined: true}))
}

func TestSandboxTemp(t *testing.T) {
	b, name := confined(t, sandbox.Options{}), fmt.Sprint("/tmp/sandbox-test-", os.Getpid())
	if !b.HasNamespaces() {
		b.blocks("touch "+name, "$TMPDIR")
		return
	}
	b.must("echo x >" + name)
	b.prints("cat "+name, "x\n")
	if os.Remove(name) == nil {
		t.Error("the host's /tmp was written to")
	}
}

func TestSandboxReadOnly(t *testing.T) {
	b := confinedAt(t, tree{"file": "text"}.Create(t, t.TempDir()), sandbox.Options{ReadOnly: true})
	b.prints("cp file $TMPDIR && cat $TMPDIR/file", "text")
	for _, line := range []string{"touch new", "echo x >file", "rm -f file"} {
		b.blocks(line, "read-only")
	}
}

func TestSandboxShowsACopyInPlaceOfItsOriginal(t *testing.T) {
	for _, mounted := range []bool{false, confined(t, sandbox.Options{}).HasNamespaces()} {
		state := tree{"copy/sub/file": "copy", "copy/other": "copy", "checkpoint": ""}.Create(t, t.TempDir())
		original := tree{"sub/file": "original", "sub/bin/tool": "", "other": "original"}.Create(t, t.TempDir())
		t.Setenv("PATH", original+"/sub/bin:"+os.Getenv("PATH"))
		t.Setenv("VIRTUAL_ENV", original+"/sub")
		place := sandbox.Place{Dir: state + "/copy/sub", Copy: state + "/copy", Original: original, Mounted: mounted, Closed: []string{state}}
		b := confinedOn(t, landlockVersion(t), place, sandbox.Options{AllowRead: []string{filepath.Dir(state)}})
		b.prints("cat file ../other; echo new >file", "copycopy")
		if mounted {
			b.prints("pwd; cat $VIRTUAL_ENV/file "+original+"/other", original+"/sub\nnew\ncopy")
		} else {
			b.blocks("cat $VIRTUAL_ENV/file", "copy")
			b.blocks("cat "+original+"/other", "")
		}
		b.blocks("cat "+original+"/sub/bin/tool", "")
		b.blocks("cat "+state+"/checkpoint", "")
		tooltest.ExpectFile(t, original, "sub/file", "original")
		tooltest.ExpectFile(t, state, "copy/sub/file", "new\n")
	}
}

func TestSandboxIsNotBlamedWithoutEvidence(t *testing.T) {
	b := confinedAt(t, tree{"script": "true"}.Create(t, t.TempDir()), sandbox.Options{})
	for _, line := range []string{
		"echo a | grep b", "./script", "cat absent /tmp/absent /usr/absent sub/absent", `echo "ModuleNotFoundError: No module named 'x'"; false`,
		"echo 'AssertionError: permission denied for table users'; false",
		"echo '/usr/lib/python3/socket.py:232: PermissionError: [Errno 13] Permission denied'; false",
	} {
		output, err := b.sh(line)
		if note := b.Explain(t.Context(), output); err == nil || note != "" {
			t.Errorf("%s: got %v, %q", line, err, note)
		}
	}
}

func TestSandboxLetsRootWriteAnotherUsersWorkspace(t *testing.T) {
	workspace := t.TempDir()
	if err := os.Chown(workspace, os.Geteuid()+1, -1); err != nil {
		t.Skip("only root can give a folder away")
	}
	confinedAt(t, workspace, sandbox.Options{}).must("touch file")
}

func TestSandboxIgnoresASwappedGrant(t *testing.T) {
	outside := tree{"file": "private"}.Create(t, t.TempDir())
	workspace := tree{"docs/file": "", "bin": "-> " + outside}.Create(t, t.TempDir())
	t.Setenv("PATH", workspace+"/bin:"+os.Getenv("PATH"))
	b := confinedAt(t, workspace, sandbox.Options{AllowRead: []string{workspace + "/docs"}})
	b.must("rm -r docs && ln -s " + outside + " docs")
	b.blocks("cat docs/file", "AllowRead")
}

func TestSandboxRunsNothingOfTheWorkspaceUnconfined(t *testing.T) {
	outside := t.TempDir()
	workspace := tree{"git": "#!/bin/sh\ntouch " + outside + "/ran", "libc.so.6": "not a library"}.Create(t, t.TempDir())
	tooltest.Must(t, os.Chmod(workspace+"/git", 0o755))
	t.Setenv("PATH", workspace+":"+os.Getenv("PATH"))
	t.Setenv("LD_LIBRARY_PATH", workspace) // with cgo, a launcher that obeyed it could not start
	confinedAt(t, workspace, sandbox.Options{})
	if _, err := os.Stat(outside + "/ran"); err == nil {
		t.Error("the workspace's git ran")
	}
}

func TestSandboxClosesInheritedFiles(t *testing.T) {
	path := tree{"file": "private"}.Create(t, t.TempDir()) + "/file"
	fd, err := syscall.Open(path, syscall.O_RDONLY, 0)
	tooltest.Must(t, err)
	defer syscall.Close(fd)
	confined(t, sandbox.Options{}).prints("ls /proc/$$/fd", "0\n1\n2\n")
}

func TestSandboxPassesBytesUnchanged(t *testing.T) {
	confined(t, sandbox.Options{}).prints("printf %s '\xfc'", "\xfc")
}

func TestSandboxHidesCredentials(t *testing.T) {
	open := []string{".cargo/registry/crate", "go/pkg/mod/module", "tool/lib/library"}
	closed := []string{".ssh/id", ".cargo/credentials.toml", ".config/agentctl/config.yaml", ".cache/huggingface/token"}
	files := tree{"tool/notes": "hunter2", ".gitconfig": "# hunter2", ".nvm/.npmrc": "//registry.example/:_authToken=hunter2", ".cache/mozilla/page": "hunter2",
		".cache/tool/api-token": "hunter2", ".gradle/daemon/log": "hunter2", ".npm/_logs/log": "hunter2"}
	for _, name := range open {
		files[name] = "text"
	}
	for _, name := range closed {
		files[name] = "hunter2"
	}
	home := newHome(t, files)
	settings := tree{"sub/public": "", "sub/shadow": "hunter2", "pip.conf": "index-url = https://user:hunter2@example.com"}.Create(t, t.TempDir())
	tooltest.Must(t, os.Chmod(settings+"/sub/shadow", 0o640))
	t.Setenv("PATH", home+"/tool/bin:"+os.Getenv("PATH"))
	sandbox.SetSystemSettings(t, settings)

	b := confined(t, sandbox.Options{})
	b.must("cd; cat " + strings.Join(open, " ") + " " + settings + "/sub/public")
	paths := []string{settings + "/sub/shadow", settings + "/pip.conf"}
	for name := range files {
		paths = append(paths, home+"/"+name)
	}
	if output, _ := b.sh("cat " + strings.Join(paths, " ")); strings.Contains(output, "hunter2") {
		t.Errorf("got %s", output)
	}
	for _, path := range []string{settings + "/sub/shadow", home + "/.gitconfig"} {
		b.blocks("cat "+path, `AllowRead "`+path+`"`)
	}

	b = confined(t, sandbox.Options{AllowRead: []string{home, home + "/" + closed[0], home + "/" + closed[3]}})
	b.must("cd; cat tool/notes " + closed[0] + " " + closed[3])
	for _, name := range closed[1:3] {
		b.blocks("cat ~/"+name, "AllowRead")
	}
	confined(t, sandbox.Options{AllowWrite: []string{home}}).blocks("cat ~/"+closed[0], "")
}

func TestSandboxOpensFilesAsCommandsWould(t *testing.T) {
	outside := tree{"file": "private"}.Create(t, t.TempDir())
	b := confinedAt(t, tree{"file": "ruled"}.Create(t, t.TempDir()), sandbox.Options{})
	temp := b.must("cd $TMPDIR; printf kept >file; mkfifo pipe; ln -s " + outside + "/file out; ln -s $OLDPWD/file in; ln -s /proc/self/maps maps; printf $PWD")
	file, err := b.OpenFile(temp + "/file")
	tooltest.Must(t, err)
	defer file.Close()
	if content, _ := io.ReadAll(file); string(content) != "kept" {
		t.Errorf("got %q", content)
	}
	for _, path := range []string{temp, temp + "/pipe", temp + "/out", temp + "/in", temp + "/maps", "/dev/zero", "/proc/self/mem"} {
		if _, err := b.OpenFile(path); err == nil {
			t.Errorf("%s was opened", path)
		}
	}
}

func TestSandboxSparesOtherProcesses(t *testing.T) {
	other := exec.Command("sleep", "600")
	tooltest.Must(t, other.Start())
	defer func() { _, _ = other.Process.Kill(), other.Wait() }()
	b := confined(t, sandbox.Options{})
	b.blocks(fmt.Sprintf("cat /proc/%d/environ", other.Process.Pid), "")
	b.blocks(fmt.Sprintf("prlimit --pid %d --core=0:", other.Process.Pid), "")
	b.blocks("cat /proc/$PPID/environ", "")
	if b.HasNamespaces() || landlockVersion(t) >= 6 {
		b.blocks(fmt.Sprint("kill ", other.Process.Pid), "")
	}
	if _, err := b.sh("kill $PPID; kill $$"); err == nil || err.Error() != "exit code 143" {
		t.Errorf("a command that ends itself: %v", err)
	}
}

// daemon leaves behind a process that holds a lock on the file "held".
const daemon = `rm -f up; exec 9>held; flock 9; (env -i setsid sh -c 'setsid sleep 600 & touch up; wait' >/dev/null 2>&1 &); until [ -e up ]; do sleep 0.01; done;`

// lock fails if a process holds "held" in dir, unless how lets it wait.
func lock(dir string, how int) error {
	file, err := os.Open(dir + "/held")
	if err != nil {
		return err
	}
	defer file.Close()
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|how)
}

func TestSandboxEndsWhatACallStartedAndNoMore(t *testing.T) {
	b := confined(t, sandbox.Options{})
	b.must(daemon)
	tooltest.Must(t, lock(b.Dir(), syscall.LOCK_NB))

	ctx, cancel := context.WithCancel(t.Context())
	err := b.runner.Run(ctx, process.Command{
		Args: process.ShellArgs(daemon + "exec 9>&-; trap '' TERM; echo ready; sleep 600"),
		Stdout: writerFunc(func(p []byte) (int, error) {
			defer cancel()
			if _, err := b.sh("sleep 600 &"); err != nil || lock(b.Dir(), syscall.LOCK_NB) == nil {
				t.Errorf("another call's end killed the daemon (%v)", err)
			}
			return len(p), nil
		}),
	})
	if lockErr := lock(b.Dir(), syscall.LOCK_NB); !errors.Is(err, context.Canceled) || lockErr != nil {
		t.Errorf("after a cancelled call: %v, %v", err, lockErr)
	}
}

func TestSandboxEndsWithAKilledOwner(t *testing.T) {
	newHome(t, nil)
	parent := exec.Command(self, daemon+"echo ready; sleep 600")
	parent.Dir, parent.Env = t.TempDir(), append(os.Environ(), "TEST_ROLE=parent", "TMPDIR="+t.TempDir())
	output, err := parent.StdoutPipe()
	tooltest.Must(t, err)
	tooltest.Must(t, parent.Start())
	if said, _ := bufio.NewReader(output).ReadString('\n'); said != "ready\n" {
		t.Errorf("got %q", said)
	}
	_, _ = parent.Process.Kill(), parent.Wait()
	tooltest.Must(t, lock(parent.Dir, 0)) // this hangs if the daemon survives
}

func TestSandboxCloseRemovesItsFolders(t *testing.T) {
	b := confined(t, sandbox.Options{})
	tmp := b.must("cd $TMPDIR && mkdir -p a/b && touch a/b/c && chmod 0 a/b a && printf %s $TMPDIR")
	tooltest.Must(t, b.Close())
	if _, err := os.Stat(filepath.Dir(tmp)); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("got %v", err)
	}
}

func TestSandboxRefusals(t *testing.T) {
	landlockVersion(t)
	home, dir := newHome(t, nil), t.TempDir()
	for _, test := range []struct {
		dir     string
		options sandbox.Options
		want    string
	}{
		{filepath.Dir(home), sandbox.Options{}, `Sandbox "off"`},
		{home, sandbox.Options{}, `Sandbox "off"`},
		{dir, sandbox.Options{AllowWrite: []string{dir + "/absent"}}, "AllowWrite"},
		{dir, sandbox.Options{AllowWrite: []string{dir}, ReadOnly: true}, "choose one"},
		{dir, sandbox.Options{AllowHost: []string{"a.test"}, AllowNet: true}, "choose one"},
	} {
		if _, err := sandbox.New(test.options).Open(sandbox.Place{Dir: test.dir}); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%+v: got %v, want %s", test.options, err, test.want)
		}
	}
	_, err := sandbox.New(sandbox.Options{}).OpenOnLandlock(sandbox.Place{Dir: dir}, 0)
	if err == nil || !strings.Contains(err.Error(), `Sandbox "off"`) {
		t.Errorf("with a Landlock that guards nothing: %v", err)
	}
}

func TestSandboxShortOfDescriptorsIsNeverTurnedOffOrDown(t *testing.T) {
	place, best := sandbox.Place{Dir: t.TempDir()}, confined(t, sandbox.Options{})
	var limit syscall.Rlimit
	tooltest.Must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	for allowed := uint64(3); ; allowed++ {
		tooltest.Must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Cur: allowed, Max: limit.Max}))
		s, err := sandbox.New(sandbox.Options{}).Open(place)
		tooltest.Must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
		if err == nil {
			if s.HasOverlays() != best.HasOverlays() {
				t.Errorf("with %d descriptors the sandbox is weaker", allowed)
			}
			tooltest.Must(t, s.Close())
			return
		}
		if strings.Contains(err.Error(), "off") || !strings.Contains(err.Error(), "open files") {
			t.Fatalf("with %d descriptors: %v", allowed, err)
		}
	}
}

func TestWhatCannotBeLookedAtStaysClosed(t *testing.T) {
	dir := tree{"tool/config": "plain"}.Create(t, t.TempDir()) + "/tool"
	var limit syscall.Rlimit
	tooltest.Must(t, syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit))
	tooltest.Must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &syscall.Rlimit{Max: limit.Max}))
	closed := sandbox.ClosesAll(dir, dir+"/config")
	tooltest.Must(t, syscall.Setrlimit(syscall.RLIMIT_NOFILE, &limit))
	if !closed {
		t.Error("with no descriptor to look, something was taken for harmless")
	}
}

func BenchmarkConfinedRun(b *testing.B) {
	box := confined(b, sandbox.Options{})
	for b.Loop() {
		box.must("true")
	}
}

func BenchmarkOpen(b *testing.B) {
	newHome(b, tree{".cache/go-build/README": "", "go/pkg/mod/cache/lock": ""})
	policy, place := sandbox.New(sandbox.Options{}), sandbox.Place{Dir: b.TempDir()}
	for b.Loop() {
		s, err := policy.Open(place)
		tooltest.Must(b, err)
		tooltest.Must(b, s.Close())
	}
}
