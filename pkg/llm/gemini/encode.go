package gemini

import (
	"cmp"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

func (p *Provider) encode(req *wire.Request) (wire.Body, error) {
	body := wire.Body{Path: "/models/" + bareName(req.Model) + ":streamGenerateContent?alt=sse", Settings: settings(req)}
	if req.ServiceTier != "" && p.vertex {
		body.Header = http.Header{"X-Vertex-Ai-Llm-Shared-Request-Type": {string(req.ServiceTier)}}
	} else if req.ServiceTier != "" {
		body.Settings.Add(`"serviceTier":?`, string(req.ServiceTier))
	}
	user := wire.JSON(`{"role":"user","parts":[`)
	model := wire.JSON(`{"role":"model","parts":[`)
	end := wire.JSON(`]}`)
	var open llm.Role // the role of the entry of "contents" that is open; its turns in a row share it
	for turn := range req.Turns() {
		parts, err := turn.Encode(encodeParts)
		if err != nil {
			return body, err
		}
		if len(parts) > 0 && turn.Role != open {
			if open != "" {
				body.Add(end)
			}
			open = turn.Role
			if open == llm.RoleAssistant {
				body.Add(model)
			} else {
				body.Add(user)
			}
		}
		body.Add(parts)
	}
	if open != "" {
		body.Add(end)
	}
	return body, nil
}

func settings(req *wire.Request) wire.JSON {
	out := wire.Format(`"generationConfig":{`)
	req.AddTemperature(&out)
	if req.MaxTokens > 0 {
		out.Add(`"maxOutputTokens":?`, req.MaxTokens)
	}
	switch {
	case req.Reasoning == "":
	case req.Reasoning == llm.EffortOff:
		least := `"thinkingLevel":"LOW"`
		if beforeGemini3(req.Model) {
			least = `"thinkingBudget":128`
		}
		if config := req.Form(wire.ReasoningOff, `"thinkingBudget":0`, least, ""); config != "" {
			out.Add(`"thinkingConfig":{?}`, wire.Raw(config))
		}
	case !beforeGemini3(req.Model) && req.Try(wire.ThinkingLevels):
		out.Add(`"thinkingConfig":{"includeThoughts":true,"thinkingLevel":?}`, strings.ToUpper(req.EffortUpToHigh()))
	default:
		out.Add(`"thinkingConfig":{"includeThoughts":true,"thinkingBudget":?}`, req.ThinkingBudget())
	}
	takesSchema := len(req.Tools) == 0 || !beforeGemini3(req.Model)
	if len(req.Schema) > 0 && takesSchema && req.Try(wire.Schema) {
		out.Add(`"responseMimeType":"application/json","responseJsonSchema":?`, wire.JSON(req.Schema))
	}
	out.Add(`}`)
	if len(req.Tools) > 0 {
		out.Add(`"tools":[{"functionDeclarations":[`)
		for _, tool := range req.Tools {
			out.Add(`{"name":?,"description":?,"parametersJsonSchema":?}`,
				wire.ToolName(tool.Name), tool.Description, wire.ToolSchema(tool.Input))
		}
		out.Add(`]}]`)
	}
	if req.System != "" {
		out.Add(`"systemInstruction":{"role":"user","parts":[{"text":?}]}`, req.System)
	}
	return out
}

// beforeGemini3 reports whether model takes no thinking level, no schema
// together with tools, and no file in a function's response.
func beforeGemini3(model string) bool {
	return strings.Contains(model, "gemini-1.") || strings.Contains(model, "gemini-2.")
}

func encodeParts(turn wire.Turn) (wire.JSON, error) {
	switch turn.Role {
	case llm.RoleAssistant:
		return modelParts(turn), nil
	case llm.RoleTool:
		return responseParts(turn), nil
	}
	var out wire.JSON
	shared, own := turn.Parts()
	addFiles(&out, shared.Files)
	if shared.Text != "" {
		out.Add(`{"text":?}`, shared.Text)
	}
	addFiles(&out, own.Files)
	if own.Text != "" || out == nil {
		out.Add(`{"text":?}`, cmp.Or(own.Text, wire.NoText))
	}
	return out, nil
}

func addFiles(out *wire.JSON, files []llm.File) {
	for _, file := range files {
		out.Add(`{"inlineData":{"mimeType":?,"data":?}}`, file.MediaType, file.Data)
	}
}

func modelParts(turn wire.Turn) (out wire.JSON) {
	parts := turn.State().Array()
	if len(parts) == 0 && turn.Text != "" {
		out.Add(`{"text":?}`, turn.Text)
	}
	turn.AddItems(&out, parts, func(i int, members gjson.Result) {
		out.Add(`{"functionCall":{`)
		addID(&out, turn, i, members)
		out.Add(`"name":?,"args":?}`, wire.ToolName(turn.Calls[i].Name), wire.Arguments(turn.Calls[i]))
		out.AddMembers(members, "hasID")
		if i == 0 && !turn.SameModel {
			out.Add(`"thoughtSignature":?`, wire.ForeignSignature)
		}
		out.Add(`}`)
	})
	return out
}

func responseParts(turn wire.Turn) (out wire.JSON) {
	placeholders := slices.DeleteFunc(turn.State().Array(), func(part gjson.Result) bool {
		return !wire.IsCallPlaceholder(part)
	})
	var after wire.JSON // files that a response cannot hold
	for i := range turn.Results {
		result := turn.Result(i, takesInResult)
		out.Add(`{"functionResponse":{`)
		if i < len(placeholders) {
			addID(&out, turn, i, wire.CallMembers(placeholders[i]))
		}
		key := "output"
		if result.IsError {
			key = "error"
		}
		out.Add(`"name":?,"response":{?:?}`, wire.ToolName(result.Name), key, result.Text)
		if len(result.Files) > 0 && beforeGemini3(turn.Model) {
			after.Add(`{"text":?}`, wire.FilesCaption(i, result))
			addFiles(&after, result.Files)
		} else if len(result.Files) > 0 {
			out.Add(`"parts":[`)
			addFiles(&out, result.Files)
			out.Add(`]`)
		}
		out.Add(`}}`)
	}
	if after != nil {
		// The files need an entry of their own: the responses' must have one part for each call.
		out.Add(`]},{"role":"user","parts":[?`, after)
	}
	return out
}

func takesInResult(file llm.File) bool {
	return wire.IsImageOrPDF(file) && file.MediaType != "image/gif"
}

// addID sends an id only for a call that came with one: Vertex AI refuses others.
func addID(out *wire.JSON, turn wire.Turn, i int, members gjson.Result) {
	if members.Get("hasID").Bool() {
		out.Add(`"id":?`, turn.CallID(i))
	}
}
