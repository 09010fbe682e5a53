package mcp

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
)

// maxFile is the largest image that every provider takes: 5 MB in base64.
const maxFile = 3_750_000

// output returns what the model gets of a result, of which raw is the JSON.
func output(result *sdk.CallToolResult, raw []byte) (tools.Output, error) {
	var out tools.Output
	var parts []string
	attach := func(name, declared string, data []byte) {
		// A provider refuses a file whose bytes are not of the type that it claims.
		mediaType := llm.MediaTypeOf(data)
		if result.IsError || len(data) > maxFile || mediaType == "" {
			parts = append(parts, fmt.Sprintf("[%s, %s, %d bytes, not shown]", name, declared, len(data)))
			return
		}
		parts = append(parts, fmt.Sprintf("[%s, %s, %d bytes]", name, mediaType, len(data)))
		out.Files = append(out.Files, llm.File{Name: name, MediaType: mediaType, Data: data})
	}
	for _, content := range result.Content {
		switch content := content.(type) {
		case *sdk.TextContent:
			parts = append(parts, content.Text)
		case *sdk.ImageContent:
			attach("image", content.MIMEType, content.Data)
		case *sdk.AudioContent:
			attach("audio", content.MIMEType, content.Data)
		case *sdk.ResourceLink:
			parts = append(parts, fmt.Sprintf("[link to %s: %s]", content.Name, content.URI))
		case *sdk.EmbeddedResource:
			if resource := content.Resource; resource != nil && resource.Blob != nil {
				attach(resource.URI, resource.MIMEType, resource.Blob)
			} else if resource != nil {
				parts = append(parts, resource.Text)
			}
		}
	}
	if data := gjson.GetBytes(raw, "structuredContent"); data.Type != gjson.Null && !repeats(data, parts) {
		parts = append(parts, data.Get("@ugly").Raw)
	}
	out.Text = strings.Join(parts, "\n")
	if result.IsError {
		return tools.Output{}, errors.New(out.Text)
	}
	return out, nil
}

// repeats reports whether structured data says only what the texts do. Servers
// should send both, and wrap a value that is no object in one, as {"result": …}.
func repeats(data gjson.Result, texts []string) bool {
	said := map[string]bool{}
	for _, text := range texts {
		said[text] = true
		said[canonical(text)] = true
	}
	isSaid := func(value gjson.Result) bool {
		return value.Type == gjson.String && said[value.Str] || said[canonical(value.Raw)]
	}
	if isSaid(data) {
		return true
	}
	members := data.Get("@values").Array()
	if len(members) != 1 {
		return false
	}
	items := members[0].Array()
	isNew := func(item gjson.Result) bool { return !isSaid(item) }
	return isSaid(members[0]) || len(items) > 0 && !slices.ContainsFunc(items, isNew)
}

// canonical returns one spelling for equal JSON values, and other text as it is.
func canonical(text string) string {
	var value any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if !json.Valid([]byte(text)) || decoder.Decode(&value) != nil {
		return text
	}
	encoded, _ := json.Marshal(value) // it was decoded from JSON
	return string(encoded)
}
