package mcp

import (
	"context"
	"encoding/json"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/toolname"
)

func (s *Servers) adapt(c *connection, listed *sdk.Tool) tools.Tool {
	tool := tools.Tool{
		Name:        toolname.Fit(c.name+"__"+listed.Name, toolname.MaxLength),
		Description: listed.Description,
		ReadOnly:    listed.Annotations != nil && listed.Annotations.ReadOnlyHint,
		Server:      c.listing.server,
		Mounted:     func(*workspace.Workspace) bool { return c.isRemote() },
		Prepare: func(ctx context.Context, w *workspace.Workspace) error {
			c.server.learnSecrets(w.Secrets())
			_, err := s.in(ctx, w, c)
			return err
		},
		Run: func(ctx context.Context, call *tools.Call) (tools.Output, error) {
			own, err := s.in(ctx, call.Workspace, c)
			if err != nil {
				return tools.Output{}, err
			}
			if own != c {
				call.Input = movedInput(call.Input, call.Workspace)
			}
			return own.call(ctx, listed.Name, call)
		},
	}
	if listed.InputSchema != nil {
		tool.Input, _ = json.Marshal(mended(listed.InputSchema)) // it was decoded from JSON
	}
	return tool
}
