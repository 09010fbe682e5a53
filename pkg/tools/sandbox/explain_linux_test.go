package sandbox_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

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
	if note := current.Explain(t.Context(), "Invalid cross-device link"); note != "" {
		t.Errorf("a kernel that allows renames was blamed: %q", note)
	}
	confinedOn(t, 1, sandbox.Place{Dir: dir}, sandbox.Options{}).blocks("ln file folder/link", "before Linux 5.19")
}
