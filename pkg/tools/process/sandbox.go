package process

import (
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/x/option"
)

// SandboxOptions say what a confined child may reach besides the system and the
// installed toolchains, which it may read.
type SandboxOptions struct {
	Workspace string
	// Temp is its $TMPDIR; if empty, it gets one of its own.
	Temp                  string
	AllowRead, AllowWrite []string
	AllowNet              bool
}

// A Sandbox confines the children of a Runner. They share its private temporary
// and cache folders.
type Sandbox struct {
	private  string   // holds those folders
	env      []string // points programs to them
	plan     []string // the warden's own variables
	allowNet bool
	// namespaces are the clone flags that this system allows; 0 if none.
	namespaces uintptr
}

// Close removes the private folders.
func (s *Sandbox) Close() error { return fsutil.RemoveAll(s.private) }

// Explain returns a line that names the option for what the sandbox seems to have
// blocked, or "". The kernel does not tell, so it goes by a child's output.
// A nil Sandbox blocks nothing.
func (s *Sandbox) Explain(output string) string {
	if s == nil {
		return ""
	}
	read := "reading elsewhere needs " + option.Name("AllowRead") + " DIR"
	write := "writing outside the workspace and $TMPDIR needs " + option.Name("AllowWrite") + " DIR"
	net := "the network needs " + option.Name("AllowNet")
	output = strings.ToLower(output)

	var notes []string
	if containsAny(output, "permission denied", "eacces", "operation not permitted") {
		notes = append(notes, write, read)
	} else if containsAny(output, "read-only file system", "erofs") {
		notes = append(notes, write)
	}
	if !s.allowNet && containsAny(output, "network is unreachable", "enetunreach", "eai_again", "enotfound",
		"name resolution", "could not resolve", "unable to resolve", "unknownhost", "connection refused", "econnrefused",
		"failed to connect", "couldn't connect", "could not connect") {
		notes = append(notes, net)
	}
	if len(notes) == 0 {
		return ""
	}
	return "[sandbox: if it blocked this, " + strings.Join(notes, "; ") + ". Only the user can add a flag.]"
}
