package openai

import (
	"context"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

// Responses is an llm.Provider for the Responses API. It stores nothing on the
// server.
type Responses struct {
	client  *wire.Client
	dialect Dialect
}

// NewResponses returns a Responses. The endpoint's BaseURL includes the
// version, as in https://api.openai.com/v1.
func NewResponses(endpoint llm.Endpoint, dialect Dialect) *Responses {
	return &Responses{dialect: dialect, client: wire.NewClient(endpoint, responsesProtocol(dialect))}
}

func responsesProtocol(dialect Dialect) wire.Protocol {
	return wire.Protocol{
		Root:            root,
		Name:            "openai-responses",
		KeyHeader:       dialect.KeyHeader,
		HistoryKey:      "input",
		SignsState:      true,
		SendsStateAlone: true,
		NewDecoder:      newResponsesDecoder,
	}
}

// Generate implements llm.Provider.
func (r *Responses) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	return r.client.Generate(ctx, req, r.encode, emit)
}

// Models returns the names of the server's models.
func (r *Responses) Models(ctx context.Context) ([]string, error) { return listModels(ctx, r.client) }

func (r *Responses) encode(req *wire.Request) (wire.Body, error) {
	body := wire.Body{Path: "/responses", Settings: r.settings(req)}
	for turn := range req.Turns() {
		items, err := turn.Encode(encodeItems)
		if err != nil {
			return body, err
		}
		body.Add(items)
	}
	return body, nil
}

func (r *Responses) settings(req *wire.Request) wire.JSON {
	out := wire.Format(`"model":?,"stream":true,"store":false`, req.Model)
	if req.Try(wire.EncryptedReasoning) {
		out.Add(`"include":["reasoning.encrypted_content"]`)
	}
	req.AddTemperature(&out)
	if req.MaxTokens > 0 {
		out.Add(`"max_output_tokens":?`, req.MaxTokens)
	}
	if level := r.dialect.effort(req); level != "" {
		out.Add(`"reasoning":{"effort":?`, level)
		if req.Reasoning != llm.EffortOff && req.Try(wire.ReasoningSummary) {
			out.Add(`"summary":"auto"`)
		}
		out.Add(`}`)
	}
	addServiceTier(&out, req)
	r.dialect.addCacheHint(&out, req)
	if r.dialect.sendsSchema(req) {
		schema, strict := wire.Enforceable(req.Schema, isStrict)
		out.Add(`"text":{"format":{"type":"json_schema","name":?,"schema":?,"strict":?}}`, schemaName, schema, strict)
	}
	if len(req.Tools) > 0 {
		out.Add(`"tools":[`)
		for _, tool := range req.Tools {
			// Strict mode, the default here, would make every argument required.
			out.Add(`{"type":"function","name":?,"description":?,"parameters":?,"strict":false}`,
				wire.ToolName(tool.Name), tool.Description, wire.ToolSchema(tool.Input))
		}
		out.Add(`]`)
	}
	if req.System != "" {
		out.Add(`"instructions":?`, req.System)
	}
	return out
}

func encodeItems(turn wire.Turn) (wire.JSON, error) {
	parts := partForms{
		text:  `{"type":"input_text","text":?}`,
		image: `{"type":"input_image","detail":"auto","image_url":?}`,
		pdf:   `{"type":"input_file","filename":?,"file_data":?}`,
	}
	switch turn.Role {
	case llm.RoleAssistant:
		return assistantItems(turn), nil
	case llm.RoleTool:
		var out wire.JSON
		for i := range turn.Results {
			result := turn.Result(i, wire.IsImageOrPDF)
			out.Add(`{"type":"function_call_output","call_id":?,"output":`, turn.CallID(i))
			parts.addContent(&out, result.Text, result.Files)
			out.Add(`}`)
		}
		return out, nil
	}
	return parts.userMessage(turn)
}

func assistantItems(turn wire.Turn) (out wire.JSON) {
	items := turn.State().Array()
	// The server refuses reasoning that nothing follows.
	for len(items) > 0 {
		last := items[len(items)-1]
		isDroppedCall := len(turn.Calls) == 0 && wire.IsCallPlaceholder(last)
		if last.Get("type").Str != "reasoning" && !isDroppedCall {
			break
		}
		items = items[:len(items)-1]
	}
	if len(items) == 0 && !wire.Blank(turn.Text) {
		out.Add(`{"role":"assistant","content":?}`, turn.Text)
	}
	turn.AddItems(&out, items, func(i int, members gjson.Result) {
		call := turn.Calls[i]
		out.Add(`{"type":"function_call","call_id":?,"name":?,"arguments":?`,
			turn.CallID(i), wire.ToolName(call.Name), string(wire.Arguments(call)))
		out.AddMembers(members)
		out.Add(`}`)
	})
	return out
}
