package ollama

import (
	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

func (s setup) encode(req *wire.Request) (wire.Body, error) {
	body := wire.Body{Path: "/api/chat", Settings: settings(req, s.numCtx)}
	if req.System != "" {
		body.Add(wire.Format(`{"role":"system","content":?}`, req.System))
	}
	for turn := range req.Turns() {
		message, err := turn.Encode(func(turn wire.Turn) (wire.JSON, error) { return encodeMessage(turn, s.vision) })
		if err != nil {
			return body, err
		}
		body.Add(message)
	}
	return body, nil
}

func settings(req *wire.Request, numCtx int) wire.JSON {
	// Without "truncate" and "shift", the server drops the start of what does not fit.
	out := wire.Format(`"model":?,"stream":true,"truncate":false,"shift":false`, req.Model)
	out.Add(`"options":{"num_ctx":?`, numCtx)
	req.AddTemperature(&out)
	if req.MaxTokens > 0 {
		out.Add(`"num_predict":?`, req.MaxTokens)
	}
	out.Add(`}`)
	switch {
	case req.Reasoning == llm.EffortOff:
		out.Add(`"think":false`)
	case req.Reasoning == "":
	case req.Try(wire.ThinkingLevels):
		out.Add(`"think":?`, req.EffortUpToHigh())
	default:
		out.Add(`"think":true`) // a model that cannot is refused by the server, in clear words
	}
	if len(req.Tools) > 0 {
		out.Add(`"tools":[`)
		for _, tool := range req.Tools {
			out.Add(`{"type":"function","function":{"name":?,"description":?,"parameters":?}}`,
				wire.ToolName(tool.Name), tool.Description, inlineSchema(wire.ToolSchema(tool.Input)))
		}
		out.Add(`]`)
	} else if gjson.ParseBytes(req.Schema).IsObject() && req.Try(wire.Schema) {
		out.Add(`"format":?`, wire.JSON(req.Schema))
	}
	return out
}

func encodeMessage(turn wire.Turn, vision bool) (wire.JSON, error) {
	var out wire.JSON
	switch turn.Role {
	case llm.RoleTool:
		for i := range turn.Results {
			result := turn.Result(i, func(file llm.File) bool { return vision && wire.IsImage(file) })
			out.Add(`{"role":"tool","tool_name":?,"tool_call_id":?,"content":?`,
				wire.ToolName(result.Name), turn.CallID(i), result.Text)
			addImages(&out, result.Files)
			out.Add(`}`)
		}
		return out, nil
	case llm.RoleAssistant:
		out.Add(`{"role":"assistant","content":?`, turn.Text)
		out.AddMembers(turn.State())
	default:
		out.Add(`{"role":"user","content":?`, turn.Text)
	}
	if len(turn.Calls) > 0 {
		out.Add(`"tool_calls":[`)
		for i, call := range turn.Calls {
			out.Add(`{"id":?,"function":{"index":?,"name":?,"arguments":?}}`,
				turn.CallID(i), i, wire.ToolName(call.Name), wire.Arguments(call))
		}
		out.Add(`]`)
	}
	if err := turn.CheckFiles(wire.IsImage); err != nil {
		return nil, err
	}
	addImages(&out, turn.Files)
	out.Add(`}`)
	return out, nil
}

func addImages(out *wire.JSON, images []llm.File) {
	if len(images) > 0 {
		out.Add(`"images":[`)
		for _, image := range images {
			out.Add(`?`, image.Data)
		}
		out.Add(`]`)
	}
}
