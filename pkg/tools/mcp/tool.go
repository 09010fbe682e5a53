package mcp

import (
	"context"
	"encoding/json"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentctl/pkg/tools"
	"agentctl/pkg/x/toolname"
)

func (c *connection) adapt(listed *sdk.Tool) tools.Tool {
	tool := tools.Tool{
		Name:        toolname.Fit(c.name+"__"+listed.Name, toolname.MaxLength),
		Description: listed.Description,
		ReadOnly:    listed.Annotations != nil && listed.Annotations.ReadOnlyHint,
		Server:      c.listing.server,
		Run: func(ctx context.Context, call *tools.Call) (tools.Output, error) {
			return c.call(ctx, listed.Name, call)
		},
	}
	if listed.InputSchema != nil {
		tool.Input, _ = json.Marshal(mended(listed.InputSchema)) // it was decoded from JSON
	}
	return tool
}
