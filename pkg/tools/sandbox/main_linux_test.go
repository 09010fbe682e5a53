package sandbox_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/tools/sandbox"
)

// self is this program, even for a user who cannot reach its folder.
const self = "/proc/self/exe"

// TestMain lets tests run this program in other roles, named by $TEST_ROLE.
func TestMain(m *testing.M) {
	var err error
	switch os.Getenv("TEST_ROLE") {
	case "":
		os.Exit(m.Run())
	case "without-namespaces":
		runtime.LockOSThread()
		if err = refuseNamespaces(); err == nil {
			os.Exit(m.Run())
		}
	case "dial":
		var conn net.Conn
		if conn, err = net.Dial(os.Args[1], os.Args[2]); err == nil && len(os.Args) > 3 {
			_, err = io.Copy(os.Stdout, conn)
		}
	case "dial-self":
		var listener net.Listener
		if listener, err = net.Listen(os.Args[1], os.Args[2]); err == nil {
			_, err = net.Dial(os.Args[1], listener.Addr().String())
		}
	case "reuse-port":
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err == nil {
			listener.Close()
			_, err = net.Listen("tcp", listener.Addr().String())
		}
	case "serve":
		var listener net.Listener
		if listener, err = net.Listen("tcp", "127.0.0.1:0"); err == nil {
			fmt.Println(listener.Addr())
			err = greet(listener)
		}
	case "get":
		err = getThroughProxy(os.Args[1])
	case "fast-open":
		var fd int
		if fd, err = syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0); err == nil {
			to, _ := net.ResolveTCPAddr("tcp", os.Args[1])
			err = syscall.Sendto(fd, []byte("x"), unix.MSG_FASTOPEN, &syscall.SockaddrInet4{Addr: [4]byte(to.IP.To4()), Port: to.Port})
		}
	case "send-datagram":
		err = sendDatagram(os.Args[1])
	case "send-from-pair":
		var pair [2]int
		if pair, err = syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_DGRAM, 0); err == nil {
			err = syscall.Sendto(pair[0], []byte("x"), 0, &syscall.SockaddrUnix{Name: os.Args[1]})
		}
	case "supervised":
		err = explainUnderSupervisor(os.Args[1])
	case "parent":
		var box *sandbox.Sandbox
		if box, err = sandbox.New(sandbox.Options{}).Open(sandbox.Place{Dir: "."}); err == nil {
			err = (&process.Runner{Sandbox: box}).Run(context.Background(), process.Command{Args: process.ShellArgs(os.Args[1]), Stdout: os.Stdout, Combined: true})
		}
	}
	if err != nil {
		fmt.Println(err)
		syscall.Exit(1)
	}
	syscall.Exit(0) // os.Exit would wait a second for the race detector
}

func greet(listener net.Listener) error {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return err
		}
		fmt.Fprint(conn, "hello")
		conn.Close()
	}
}

// sendDatagram tries each way, and fails only if it can have no socket.
func sendDatagram(address string) error {
	conn, err := net.ListenUDP("udp4", &net.UDPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		return err
	}
	file, err := conn.File()
	if err != nil {
		return err
	}
	fd, to := int(file.Fd()), &syscall.SockaddrInet4{Addr: [4]byte{127, 0, 0, 1}, Port: int(netip.MustParseAddrPort(address).Port())}
	for _, flags := range []int{0, syscall.MSG_MORE, 0} {
		_ = syscall.Sendto(fd, []byte("inside"), flags, to)
	}
	_ = syscall.Connect(fd, to)
	_, _ = file.WriteString("inside")
	return nil
}

// getThroughProxy uses the proxy even for loopback, where the tests' servers are.
func getThroughProxy(address string) error {
	proxy, _ := url.Parse(os.Getenv("HTTP_PROXY"))
	response, err := (&http.Client{Transport: &http.Transport{Proxy: http.ProxyURL(proxy)}}).Get(address)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(os.Stdout, response.Body); response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return err
}

// explainUnderSupervisor prints why line fails on Linux 6.1, if another program hears
// the system's calls already.
func explainUnderSupervisor(line string) error {
	runtime.LockOSThread()
	allowAll := []unix.SockFilter{{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW}}
	if err := filterCalls(allowAll, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER|unix.SECCOMP_FILTER_FLAG_TSYNC_ESRCH); err != nil {
		return err
	}
	box, err := sandbox.New(sandbox.Options{}).OpenOnLandlock(sandbox.Place{Dir: "."}, 2)
	if err != nil {
		return err
	}
	defer box.Close()
	var output strings.Builder
	err = (&process.Runner{Sandbox: box}).Run(context.Background(), process.Command{Args: process.ShellArgs(line), Stdout: &output, Combined: true})
	fmt.Println(box.Explain(context.Background(), output.String()))
	return err
}

// refuseNamespaces does to this process what a container runtime does. It also
// takes pidfd_getfd away, as Docker does.
func refuseNamespaces() error {
	const load, equal, hasBit, verdict = unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, unix.BPF_JMP | unix.BPF_JEQ, unix.BPF_JMP | unix.BPF_JSET, unix.BPF_RET
	program := []unix.SockFilter{
		{Code: load, K: 0}, // the call
		{Code: equal, K: unix.SYS_PIDFD_GETFD, Jt: 4},
		{Code: equal, K: unix.SYS_CLONE, Jt: 1},
		{Code: equal, K: unix.SYS_UNSHARE, Jf: 3},
		{Code: load, K: 16}, // its first argument
		{Code: hasBit, K: unix.CLONE_NEWUSER | unix.CLONE_NEWNS, Jf: 1},
		{Code: verdict, K: unix.SECCOMP_RET_ERRNO | uint32(unix.EPERM)},
		{Code: verdict, K: unix.SECCOMP_RET_ALLOW},
	}
	return filterCalls(program, 0)
}

// filterCalls applies to all threads.
func filterCalls(program []unix.SockFilter, flags uintptr) error {
	header := unix.SockFprog{Len: uint16(len(program)), Filter: &program[0]}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags|unix.SECCOMP_FILTER_FLAG_TSYNC, uintptr(unsafe.Pointer(&header))); errno != 0 {
		return errno
	}
	return nil
}

// rerunElsewhere repeats tests as other users and systems would see them.
func rerunElsewhere(t *testing.T, arguments ...string) {
	landlockVersion(t)
	const nobody = 65534
	for _, system := range []struct {
		name, role, namespaces string
		user                   *syscall.Credential
	}{
		{"namespaces refused", "without-namespaces", "false", nil},
		{"ordinary user", "", "", &syscall.Credential{Uid: nobody, Gid: nobody}},
		{"ordinary user, namespaces refused", "without-namespaces", "false", &syscall.Credential{Uid: nobody, Gid: nobody}},
	} {
		t.Run(system.name, func(t *testing.T) {
			if system.user != nil && os.Geteuid() != 0 {
				t.Skip("only root can be another user")
			}
			tests := exec.Command(self, append(arguments, "-test.timeout=60m", "-test.v")...)
			tests.Dir, tests.Env = "/", append(os.Environ(), "TEST_ROLE="+system.role, "TEST_NAMESPACES="+system.namespaces)
			tests.SysProcAttr = &syscall.SysProcAttr{Credential: system.user}
			output, err := tests.CombinedOutput()
			if t.Logf("%s", output); err != nil {
				t.Error(err)
			}
		})
	}
}

func landlockVersion(t testing.TB) int {
	t.Helper()
	version, _ := ll.LandlockGetABIVersion()
	if version < 2 {
		t.Skip("needs the Landlock of Linux 5.19")
	}
	return version
}

// onEachLandlock runs test on this kernel's Landlock, and but for -short on no
// more of it than Linux 6.1 and 6.12 have.
func onEachLandlock(t *testing.T, test func(t *testing.T, landlock int)) {
	own := landlockVersion(t)
	versions := slices.Compact([]int{2, min(6, own), own})
	if testing.Short() {
		versions = []int{own}
	}
	for _, version := range versions {
		t.Run(fmt.Sprint("Landlock ", version), func(t *testing.T) { test(t, version) })
	}
}

// newHome makes files the home folder for the rest of the test.
func newHome(t testing.TB, files tooltest.Tree) string {
	home := files.Create(t, t.TempDir())
	for name := range strings.FieldsSeq("XDG_CACHE_HOME XDG_CONFIG_HOME GOCACHE GOMODCACHE GOPATH GOENV CARGO_HOME npm_config_cache " +
		"XDG_DATA_HOME PNPM_HOME UV_TOOL_DIR UV_OFFLINE NPM_CONFIG_USERCONFIG npm_config_userconfig PIP_CONFIG_FILE") {
		t.Setenv(name, "")
		os.Unsetenv(name)
	}
	t.Setenv("HOME", home)
	t.Setenv("MAVEN_OPTS", "-Duser.home="+home)
	t.Setenv("TEST_HOME", home)
	return home
}

// A box is a sandbox with a Runner.
type box struct {
	*sandbox.Sandbox
	runner *process.Runner
	t      testing.TB
}

// confined opens a sandbox in a new folder.
func confined(t testing.TB, options sandbox.Options) box {
	t.Helper()
	return confinedAt(t, t.TempDir(), options)
}

func confinedAt(t testing.TB, dir string, options sandbox.Options) box {
	t.Helper()
	return confinedOn(t, landlockVersion(t), sandbox.Place{Dir: dir}, options)
}

func confinedOn(t testing.TB, landlock int, place sandbox.Place, options sandbox.Options) box {
	t.Helper()
	if os.Getenv("TEST_HOME") == "" {
		newHome(t, nil)
	}
	s, err := sandbox.New(options).OpenOnLandlock(place, landlock)
	tooltest.Must(t, err)
	t.Cleanup(func() { tooltest.Must(t, s.Close()) })
	return box{s, &process.Runner{Dir: place.Dir, Sandbox: s}, t}
}

// unconfined runs lines in dir as the user would.
func unconfined(t testing.TB, dir string) box { return box{runner: &process.Runner{Dir: dir}, t: t} }

// sh runs line and returns its combined output.
func (b box) sh(line string) (string, error) {
	var output strings.Builder
	err := b.runner.Run(b.t.Context(), process.Command{Args: process.ShellArgs(line), Stdout: &output, Combined: true})
	return output.String(), err
}

func (b box) must(line string) string {
	b.t.Helper()
	output, err := b.sh(line)
	if err != nil {
		b.t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return output
}

// prints fails unless line succeeds with exactly this output.
func (b box) prints(line, want string) {
	b.t.Helper()
	if got := b.must(line); got != want {
		b.t.Errorf("%s: got %q, want %q", line, got, want)
	}
}

// blocks fails unless line does, with an explanation that has hint in it.
func (b box) blocks(line, hint string) {
	b.t.Helper()
	output, err := b.sh(line)
	if note := b.Explain(b.t.Context(), output); err == nil || !strings.Contains(note, hint) {
		b.t.Errorf("%s: got %v, %q, %q; want a failure that names %q", line, err, output, note, hint)
	}
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }
