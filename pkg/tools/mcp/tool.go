package mcp

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"agentctl/pkg/tools"
)

func (c *connection) adapt(listed *sdk.Tool) (tools.Tool, error) {
	tool := tools.Tool{
		Name:        toolName(c.name, listed.Name),
		Description: listed.Description,
		ReadOnly:    listed.Annotations != nil && listed.Annotations.ReadOnlyHint,
		Run: func(ctx context.Context, input json.RawMessage, live io.Writer) (string, error) {
			return c.call(ctx, listed.Name, input, live)
		},
	}
	var err error
	if listed.InputSchema != nil {
		tool.Input, err = json.Marshal(listed.InputSchema)
	}
	return tool, err
}

// toolName fits what every provider accepts: 64 letters, digits, _ and -. A name
// that had to change ends in a digest, which keeps it apart from its neighbours.
func toolName(server, tool string) string {
	const maxLength, digestLength = 64, 3
	plain := func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}
	full := server + "__" + tool
	name := strings.Map(plain, full)
	if name == full && len(name) <= maxLength {
		return name
	}
	digest := sha256.Sum256([]byte(full))
	return fmt.Sprintf("%.*s_%x", maxLength-1-2*digestLength, name, digest[:digestLength])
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
