package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentctl/pkg/tools"
	"agentctl/pkg/x/toolname"
)

func (c *connection) adapt(listed *sdk.Tool) (tools.Tool, error) {
	tool := tools.Tool{
		Name:        toolname.Fit(c.name+"__"+listed.Name, toolname.MaxLength),
		Description: listed.Description,
		ReadOnly:    listed.Annotations != nil && listed.Annotations.ReadOnlyHint,
		Run: func(ctx context.Context, call *tools.Call) (tools.Output, error) {
			text, err := c.call(ctx, listed.Name, call.Input, call.Progress)
			return tools.Text(text), err
		},
	}
	var err error
	if listed.InputSchema != nil {
		tool.Input, err = json.Marshal(listed.InputSchema)
	}
	return tool, err
}

func (c *connection) call(ctx context.Context, name string, input json.RawMessage, live io.Writer) (string, error) {
	token, unsubscribe := c.progress.subscribe(live)
	defer unsubscribe()
	params := &sdk.CallToolParams{Name: name, Arguments: input}
	params.SetProgressToken(token)

	// A write to a server that has stopped reading does not heed ctx.
	var (
		result *sdk.CallToolResult
		err    error
	)
	answered := make(chan struct{})
	go func() {
		defer close(answered)
		result, err = c.session.CallTool(ctx, params)
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case <-answered:
	}

	switch {
	case ctx.Err() != nil && err != nil:
		return "", ctx.Err()
	case err != nil:
		return "", fmt.Errorf("MCP server %q failed: %w", c.name, c.link.explain(err))
	case result.IsError:
		return "", errors.New(resultText(result))
	}
	return resultText(result), nil
}

func resultText(result *sdk.CallToolResult) string {
	if len(result.Content) == 0 && result.StructuredContent != nil {
		encoded, _ := json.Marshal(result.StructuredContent) // it was decoded from JSON
		return string(encoded)
	}
	parts := make([]string, len(result.Content))
	for i, content := range result.Content {
		parts[i] = contentText(content)
	}
	return strings.Join(parts, "\n")
}

func contentText(content sdk.Content) string {
	switch content := content.(type) {
	case *sdk.TextContent:
		return content.Text
	case *sdk.ImageContent:
		return notShown("image", content.MIMEType, content.Data)
	case *sdk.AudioContent:
		return notShown("audio", content.MIMEType, content.Data)
	case *sdk.ResourceLink:
		return fmt.Sprintf("[link to %s: %s]", content.Name, content.URI)
	case *sdk.EmbeddedResource:
		if resource := content.Resource; resource != nil && resource.Blob != nil {
			return notShown(resource.URI, resource.MIMEType, resource.Blob)
		} else if resource != nil {
			return resource.Text
		}
	}
	return "[content that is not text, not shown]"
}

func notShown(what, mediaType string, data []byte) string {
	return fmt.Sprintf("[%s, %s, %d bytes, not shown]", what, mediaType, len(data))
}
