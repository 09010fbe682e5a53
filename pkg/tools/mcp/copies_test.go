//go:build unix

package mcp_test

import (
	"fmt"
	"strconv"
	"syscall"
	"testing"

	"agentctl/pkg/change"
	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/command"
	"agentctl/pkg/tools/mcp"
	"agentctl/pkg/workspace"
)

func TestEachCopyHasItsOwnPrograms(t *testing.T) {
	w, err := workspace.Open(t.TempDir(), workspace.Options{StateDir: t.TempDir()})
	tooltest.Must(t, err)
	defer w.Close()
	server := stdioServer()
	server.Env["PLACES"] = fmt.Sprintf("%[1]s:%[1]s/a:%[1]s2:/old%[1]s", w.Dir())
	servers, err := mcp.ConnectForCopies(t.Context(), mcp.Config{"s": server}, w, new(command.Launcher).Runner)
	tooltest.Must(t, err)
	defer servers.Close()

	pids := map[int]bool{}
	for range 2 {
		c, err := change.Begin(t.Context(), w, change.Options{})
		tooltest.Must(t, err)
		private, err := c.Checkout(t.Context())
		tooltest.Must(t, err)
		set, dir := tooltest.NewSet(t, private, tools.Policy{}, servers.Tools()...), private.Dir()
		tooltest.ExpectText(t, tooltest.Call(t, set, "s__places"), fmt.Sprintf("%[1]s:%[1]s/a:%[2]s2:/old%[2]s", dir, w.Dir()))
		tooltest.ExpectText(t, tooltest.Call(t, set, "s__echo", "paths", []string{w.Dir(), w.Dir() + "/a", w.Dir() + "2", `say "` + w.Dir() + `/"`}),
			fmt.Sprintf(`{"paths":["%[1]s","%[1]s/a","%[2]s2","say \"%[2]s/\""]}`, dir, w.Dir()))

		pid, err := strconv.Atoi(tooltest.Call(t, set, "s__pid").Text)
		tooltest.Must(t, err)
		tooltest.Must(t, c.Close())
		if pids[pid] || syscall.Kill(pid, 0) == nil {
			t.Errorf("the program %d outlived its copy", pid)
		}
		pids[pid] = true
	}
}
