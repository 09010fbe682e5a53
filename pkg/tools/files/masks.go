package files

import (
	"context"
	"strings"

	"agentctl/pkg/secret"
	"agentctl/pkg/tools"
)

// viewOf returns a file as the model may see it.
func viewOf(ctx context.Context, call *tools.Call, name string) secret.View {
	return call.Workspace.Secrets().File(name, func() bool { return call.Workspace.Tracks(ctx, name) })
}

// insideMask reports whether offset lies within a mask, and not at either end.
func insideMask(text string, offset int) bool {
	const opening, longest = "[secret:", 200
	from := max(0, offset-longest)
	start := strings.LastIndex(text[from:min(len(text), offset+len(opening)-1)], opening)
	return start >= 0 && !strings.ContainsAny(text[from+start:offset], "]\n")
}
