package files

import (
	"context"
	"os/exec"
	"strings"

	"agentctl/pkg/secret"
	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
)

// viewOf returns a file as the model may see it.
func viewOf(ctx context.Context, call *tools.Call, name string) secret.View {
	return call.Workspace.Secrets().File(name, func() bool { return isTracked(ctx, call.Workspace, name) })
}

// isTracked is false in doubt, which hides more.
func isTracked(ctx context.Context, w *workspace.Workspace, name string) bool {
	// Of the programs that a repository's settings can name, ls-files runs only the monitor.
	git := exec.CommandContext(ctx, "git", "-c", "core.fsmonitor=false", "--literal-pathspecs", "ls-files", "--error-unmatch", "--", name)
	git.Dir = w.Dir()
	return git.Run() == nil
}

// insideMask reports whether offset lies within a mask, and not at either end.
func insideMask(text string, offset int) bool {
	const opening, longest = "[secret:", 200
	from := max(0, offset-longest)
	start := strings.LastIndex(text[from:min(len(text), offset+len(opening)-1)], opening)
	return start >= 0 && !strings.ContainsAny(text[from+start:offset], "]\n")
}
