package sandbox_test

import (
	"strings"
	"testing"

	"agentctl/pkg/tools/sandbox"
)

func TestSandboxOwnsUpToARefusedUnixSocket(t *testing.T) {
	const cause = "can have no Unix socket"
	b := confinedOn(t, 3, sandbox.Place{Dir: withProbe(t)}, sandbox.Options{})
	b.blocks("TEST_ROLE=dial-self ./probe unix own-socket", cause)

	for output, isCause := range map[string]bool{
		"/usr/lib/python3/socket.py:232: PermissionError: [Errno 13] Permission denied":                  true,
		"    _socket.socket.__init__(self, family, type)\nPermissionError: [Errno 13] Permission denied": true,
		"Error: listen EACCES: permission denied /usr/tsx-0/1.pipe":                                      true,
		"Error: listen EACCES: permission denied 0.0.0.0:80":                                             false,
		"  File \"/usr/lib/python3/socket.py\", line 706, in readinto\nTimeoutError: timed out":          false,
	} {
		note := b.Explain(t.Context(), output)
		if strings.Contains(note, cause) != isCause || strings.Contains(note, "AllowWrite") {
			t.Errorf("%q: got %q", output, note)
		}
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
	if !current.HasNamespaces() {
		t.Skip("the first Landlock is used only with namespaces")
	}
	confinedOn(t, 1, sandbox.Place{Dir: dir}, sandbox.Options{}).blocks("ln file folder/link", "before Linux 5.19")
}
