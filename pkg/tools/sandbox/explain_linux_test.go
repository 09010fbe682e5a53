package sandbox_test

import (
	"fmt"
	"os"
	"os/exec"
	"path"
	"strings"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools/sandbox"
)

func TestSandboxOwnsUpToARefusedUnixSocket(t *testing.T) {
	const cause = "can have no Unix socket"
	b := confinedOn(t, 2, sandbox.Place{Dir: withProbe(t)}, sandbox.Options{})
	b.blocks("TEST_ROLE=dial ./probe unixgram own-socket", cause+" for datagrams")

	// Under another supervisor, the sandbox can have none of its own.
	inner := exec.Command(self, "TEST_ROLE=dial-self ./probe unix own-socket")
	inner.Dir, inner.Env = b.Dir(), append(os.Environ(), "TEST_ROLE=supervised")
	if note, err := inner.CombinedOutput(); !strings.Contains(string(note), cause+", not even their own") {
		t.Errorf("got %q, %v", note, err)
	}
}

func TestSandboxAdvisesNoFolderForAHostsSocket(t *testing.T) {
	socket := listen(t, "unix", t.TempDir()+"/s")
	confinedAt(t, withProbe(t), sandbox.Options{}).blocks("TEST_ROLE=dial ./probe unix "+socket, `Sandbox "off"`)
}

func TestSandboxOwnsUpToARefusedRename(t *testing.T) {
	dir := tree{"file": "", "folder/other": ""}.Create(t, t.TempDir())
	current := confinedAt(t, dir, sandbox.Options{})
	if current.HasNamespaces() {
		const link = `ln "$(mktemp)" link`
		current.blocks(link, "set TMPDIR to a folder in the workspace")
		current.must("export TMPDIR=$PWD/folder; " + link)
	}
	confinedOn(t, 1, sandbox.Place{Dir: dir}, sandbox.Options{}).blocks("ln file folder/link", "before Linux 5.19")
}

func TestSandboxOwnsUpToItsLimits(t *testing.T) {
	const script = python + ` -c "import ctypes, os, socket; libc = ctypes.CDLL(None); %s"`
	b := confinedOn(t, 2, withProbes(t), sandbox.Options{})
	b.blocks("echo name >/proc/self/comm", "writing to /proc")
	b.blocks(fmt.Sprintf(script, "socket.socketpair(socket.AF_UNIX, socket.SOCK_DGRAM)"), "for datagrams")
	b.blocks(fmt.Sprintf(script, "libc.mq_open(b'/own', os.O_CREAT, 0o600, None); libc.perror(b'mq_open'); exit(1)"), "message queues")
	b.blocks("echo 'InterruptedError: [Errno 4] Interrupted system call'; false", "SA_RESTART")
	if b.HasNamespaces() {
		return
	}
	b.blocks(fmt.Sprintf(script, "libc.shmget(0, 1, 0o600); libc.perror(b'shmget'); exit(1)"), "System V")
	b.blocks(fmt.Sprintf(script, "import pty; pty.spawn(['sh', '-c', 'echo >/dev/stderr']); exit(1)"), "/dev/tty")
	const send = `s = socket.socket(type=socket.SOCK_DGRAM)\ns.bind(("127.0.0.1", 0))\ns.sendto(b"x", s.getsockname())`
	b.blocks("printf 'import socket\\n"+send+"' >send.py; "+python+" send.py", "UDP")
	if os.Geteuid() == 0 {
		b.blocks("touch file; chown 1000 file", "another user")
	}
}

func TestSandboxLetsTarUnpackAnotherUsersFiles(t *testing.T) {
	if version, _ := exec.Command("tar", "--version").Output(); !strings.Contains(string(version), "GNU") {
		t.Skip("needs GNU tar")
	}
	confined(t, sandbox.Options{}).must("touch file && tar --owner=1000 --group=1000 -cf a.tar file && tar -C $TMPDIR -xf a.tar")
}

func TestSandboxAdvisesNoFlagForAFolderThatHoldsAClosedOne(t *testing.T) {
	state, other := t.TempDir(), t.TempDir()
	if !strings.HasPrefix(state, "/tmp/") {
		t.Skip("needs its folders in /tmp")
	}
	place := sandbox.Place{Dir: t.TempDir(), Closed: []string{state}}
	const create, cause = "mktemp -p /tmp", "no flag allows a new file directly in /tmp, since it holds"
	confinedOn(t, landlockVersion(t), place, sandbox.Options{AllowWrite: []string{"/tmp"}}).blocks(create, cause)
	b := confinedOn(t, landlockVersion(t), place, sandbox.Options{AllowWrite: []string{other}})
	if !b.HasNamespaces() {
		b.blocks(create, cause)
	}
	b.must("mktemp && mktemp -p " + other)
}

func TestSandboxNamesTheFlagForALinkedPackage(t *testing.T) {
	library := tree{"index.js": ""}.Create(t, t.TempDir())
	for _, link := range []string{"node_modules/lib", "node_modules/@scope/lib", "web/node_modules/lib", "vendor/maker/lib"} {
		dir := tree{path.Dir(link) + "/other": ""}.Create(t, t.TempDir())
		tooltest.Must(t, os.Symlink(library, dir+"/"+link))
		load := "cat " + link + "/index.js 2>/dev/null || { echo Cannot find module; false; }"
		confinedAt(t, dir, sandbox.Options{}).blocks(load, link+" is a link, and reading "+library+" needs")
		confinedAt(t, dir, sandbox.Options{AllowRead: []string{library}}).must(load)
	}
}
