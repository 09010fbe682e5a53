package sandbox_test

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools/sandbox"
)

// The probes are in Python, so that they go through the C library as toolchains do.
//
//go:embed testdata/*.py
var probes embed.FS

const (
	python = "/usr/bin/python3"
	uses   = python + " testdata/uses.py "
	guards = python + " testdata/guards.py "
)

// withProbes returns a new folder that holds the probes. Its path leaves room for a socket's name.
func withProbes(t *testing.T) sandbox.Place {
	if _, err := os.Stat(python); err != nil {
		t.Skip("needs", python)
	}
	dir, err := os.MkdirTemp("", "probes") //nolint:usetesting // its paths are too long
	tooltest.Must(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	tooltest.Must(t, os.CopyFS(dir, probes))
	return sandbox.Place{Dir: dir}
}

// onEachSandbox runs test on each Landlock, with no network and with all of it.
func onEachSandbox(t *testing.T, place sandbox.Place, test func(box)) {
	onEachLandlock(t, func(t *testing.T, landlock int) {
		for _, options := range []sandbox.Options{{}, {AllowNet: true}} {
			test(confinedOn(t, landlock, place, options))
		}
	})
}

func TestSandboxAllowsWhatToolchainsDo(t *testing.T) {
	onEachSandbox(t, withProbes(t), func(b box) {
		b.must(uses + "unix_sockets moved_unix_socket full_backlog loopback event_loop process_pool memory terminal files")
		b.must(uses + "socket_by_descriptor restarted_calls")
	})
}

func TestSandboxLeavesNoSocketOfJavasBehind(t *testing.T) {
	onEachSandbox(t, withProbes(t), func(b box) {
		path := strings.TrimSpace(b.must(uses + "java_attach"))
		tooltest.Must(b.t, b.Close())
		if _, err := os.Lstat(path); !b.HasNamespaces() && !errors.Is(err, fs.ErrNotExist) {
			b.t.Errorf("%s: got %v", path, err)
		}
	})
}

func TestSandboxLetsJavaAttachToItself(t *testing.T) {
	if _, err := exec.LookPath("javac"); err != nil {
		t.Skip("needs a JDK")
	}
	const program = `class T { public static void main(String[] a) throws Exception {
		com.sun.tools.attach.VirtualMachine.attach("" + ProcessHandle.current().pid()).detach(); } }`
	dir := tree{"T.java": program}.Create(t, t.TempDir())
	unconfined(t, dir).must("javac T.java")
	onEachLandlock(t, func(t *testing.T, landlock int) {
		confinedOn(t, landlock, sandbox.Place{Dir: dir}, sandbox.Options{}).must("java -Djdk.attach.allowAttachSelf=true T")
	})
}

// A kernel may report more than it has, and the guards must hold all the same.
func TestSandboxDoesNotTrustTheKernelsVersion(t *testing.T) {
	const future = 99
	place, readable := withProbes(t), tree{"file": "text"}.Create(t, t.TempDir())
	socket := listen(t, "unix", place.Dir+"/host")
	abstract := listen(t, "unix", "@"+place.Dir)
	landlockVersion(t)
	b := confinedOn(t, future, place, sandbox.Options{AllowRead: []string{readable}})
	b.must(uses + "unix_sockets loopback")
	b.must(guards + "unix_socket " + socket + " " + abstract[1:])
	b.must(guards + "truncation " + readable + "/file")
}

func TestSandboxLetsNoFileOutsideBeEmptied(t *testing.T) {
	place, readable := withProbes(t), tree{"file": "text"}.Create(t, t.TempDir())
	onEachLandlock(t, func(t *testing.T, landlock int) {
		b := confinedOn(t, landlock, place, sandbox.Options{AllowRead: []string{readable}})
		b.must(guards + "truncation " + readable + "/file")
		b.must(guards + "socket_outside " + readable)
		tooltest.ExpectFile(t, readable, "file", "text")
	})
}

func TestSandboxKeepsTheHostsUnixSocketsClosed(t *testing.T) {
	place := withProbes(t)
	host, err := net.ListenUnix("unix", &net.UnixAddr{Name: place.Dir + "/host"})
	tooltest.Must(t, err)
	defer host.Close()
	abstract := listen(t, "unix", "@"+place.Dir)
	onEachSandbox(t, place, func(b box) {
		b.must(guards + "unix_socket host " + abstract[1:])
		b.must(guards + "changing_call host")
	})

	// Connections wait in order, so ours is the first only if no command got through.
	ours, err := net.Dial("unix", host.Addr().String())
	tooltest.Must(t, err)
	defer ours.Close()
	fmt.Fprint(ours, "x")
	first, err := host.Accept()
	tooltest.Must(t, err)
	defer first.Close()
	if n, _ := first.Read(make([]byte, 1)); n != 1 {
		t.Error("a command reached the host's socket")
	}
}

func TestSandboxKeepsTheHostsTerminalsAndMemoryClosed(t *testing.T) {
	place := withProbes(t)
	master, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	tooltest.Must(t, err)
	defer master.Close()
	tooltest.Must(t, unix.IoctlSetPointerInt(int(master.Fd()), unix.TIOCSPTLCK, 0))
	index, err := unix.IoctlGetUint32(int(master.Fd()), unix.TIOCGPTN)
	tooltest.Must(t, err)
	name := filepath.Base(place.Dir)
	tooltest.Must(t, os.WriteFile("/dev/shm/"+name, []byte("private"), 0o600))
	defer os.Remove("/dev/shm/" + name)

	onEachSandbox(t, place, func(b box) {
		b.must(guards + fmt.Sprint("terminal /dev/pts/", index))
		b.must(guards + "memory " + name)
	})
}

func TestSandboxSharesNoPortOrTempWithTheHost(t *testing.T) {
	place := withProbes(t)
	sharing := net.ListenConfig{Control: func(_, _ string, raw syscall.RawConn) error {
		return raw.Control(func(fd uintptr) { tooltest.Must(t, unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1)) })
	}}
	server, err := sharing.Listen(t.Context(), "tcp", "127.0.0.1:0")
	tooltest.Must(t, err)
	defer server.Close()
	file := "/tmp/" + filepath.Base(place.Dir) + ".file"
	tooltest.Must(t, os.WriteFile(file, nil, 0o600))
	defer os.Remove(file)

	onEachLandlock(t, func(t *testing.T, landlock int) {
		b := confinedOn(t, landlock, place, sandbox.Options{})
		if b.HasNamespaces() {
			t.Skip("it has ports and a /tmp of its own")
		}
		b.must(guards + fmt.Sprint("port ", server.Addr().(*net.TCPAddr).Port))
		b.must(guards + "java_attach " + file)
	})
}

func TestSandboxKeepsTheHostsSemaphoresAndQueuesClosed(t *testing.T) {
	place := withProbes(t)
	semaphore, _, errno := unix.Syscall(unix.SYS_SEMGET, unix.IPC_PRIVATE, 1, 0o600)
	if errno != 0 {
		t.Skip("needs System V semaphores:", errno)
	}
	defer unix.Syscall(unix.SYS_SEMCTL, semaphore, 0, unix.IPC_RMID) //nolint:errcheck // it only tidies up
	queue := filepath.Base(place.Dir)
	name, err := unix.BytePtrFromString(queue)
	tooltest.Must(t, err)
	fd, _, errno := unix.Syscall6(unix.SYS_MQ_OPEN, uintptr(unsafe.Pointer(name)), unix.O_CREAT|unix.O_RDWR, 0o600, 0, 0, 0)
	if errno != 0 {
		t.Skip("needs message queues:", errno)
	}
	unix.Close(int(fd))
	defer func() { _, _, _ = unix.Syscall(unix.SYS_MQ_UNLINK, uintptr(unsafe.Pointer(name)), 0, 0) }()

	onEachLandlock(t, func(t *testing.T, landlock int) {
		b := confinedOn(t, landlock, place, sandbox.Options{})
		b.must(guards + fmt.Sprint("semaphore_and_queue ", semaphore, " ", queue, " ", unix.SYS_SEMOP))
	})
}
