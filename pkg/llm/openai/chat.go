package openai

import (
	"context"
	"encoding/json"
	"strings"

	goopenai "github.com/sashabaranov/go-openai"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

const (
	streamOptions wire.Feature = "stream_options"
	// thinkingOff is refused by models that always think.
	thinkingOff wire.Feature = "thinking"
)

// noted stands between tool results and a user message, where a vendor demands it.
const noted = `{"role":"assistant","content":"Noted."}`

// Chat is an llm.Provider for the chat completions API.
type Chat struct {
	client  *wire.Client
	dialect Dialect
}

// NewChat returns a Chat. The endpoint's BaseURL includes the version, as in
// https://api.openai.com/v1.
func NewChat(endpoint llm.Endpoint, dialect Dialect) *Chat {
	return &Chat{dialect: dialect, client: wire.NewClient(endpoint, wire.Protocol{
		Name:         "openai-chat",
		KeyHeader:    dialect.KeyHeader,
		HistoryKey:   "messages",
		StaleState:   "signature",
		EndsWithDone: true,
		NewDecoder:   newChatDecoder,
	})}
}

// Generate implements llm.Provider.
func (c *Chat) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	return c.client.Generate(ctx, req, c.encode, emit)
}

// Models returns the names of the server's models.
func (c *Chat) Models(ctx context.Context) ([]string, error) { return listModels(ctx, c.client) }

func (c *Chat) encode(req *wire.Request) (wire.Body, error) {
	body := wire.Body{Path: "/chat/completions", Settings: c.settings(req)}
	if req.System != "" {
		body.Add(wire.Format(`{"role":"system","content":?}`, req.System))
	}
	var previous llm.Role
	for turn := range req.Turns() {
		message, err := turn.Encode(c.message)
		if err != nil {
			return body, err
		}
		if len(message) == 0 {
			continue
		}
		if c.dialect.NoUserAfterTool && previous == llm.RoleTool && turn.Role == llm.RoleUser {
			body.Add(wire.JSON(noted))
		}
		body.Add(message)
		previous = turn.Role
	}
	return body, nil
}

func (c *Chat) settings(req *wire.Request) wire.JSON {
	out := wire.Format(`"model":?,"stream":true`, req.Model)
	if req.Try(streamOptions) {
		out.Add(`"stream_options":{"include_usage":true}`)
	}
	if req.Temperature != nil {
		out.Add(`"temperature":?`, *req.Temperature)
	}
	if req.MaxTokens > 0 && c.dialect.MaxCompletionTokens {
		out.Add(`"max_completion_tokens":?`, req.MaxTokens)
	} else if req.MaxTokens > 0 {
		out.Add(`"max_tokens":?`, req.MaxTokens)
	}
	if req.Reasoning != "" {
		c.dialect.Reasoning.add(&out, req)
	}
	if len(req.Tools) > 0 {
		tools := make([]goopenai.Tool, len(req.Tools))
		for i, tool := range req.Tools {
			tools[i] = goopenai.Tool{Type: goopenai.ToolTypeFunction, Function: &goopenai.FunctionDefinition{
				Name: wire.ToolName(tool.Name), Description: tool.Description, Parameters: json.RawMessage(wire.ToolSchema(tool.Input)),
			}}
		}
		out.Add(`"tools":?`, tools)
	}
	if c.dialect.sendsSchema(req) {
		out.Add(`"response_format":?`, goopenai.ChatCompletionResponseFormat{
			Type:       goopenai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &goopenai.ChatCompletionResponseFormatJSONSchema{Name: schemaName, Schema: req.Schema, Strict: isStrict(req.Schema)},
		})
	}
	return out
}

func (s ReasoningStyle) add(out *wire.JSON, req *wire.Request) {
	switch on := req.Reasoning != llm.EffortOff; {
	case s == ReasoningEffort:
		if level := effort(req); level != "" {
			out.Add(`"reasoning_effort":?`, level)
		}
	case s == ReasoningObject:
		if level := effort(req); level != "" {
			out.Add(`"reasoning":{"effort":?}`, level)
		}
	case s == ReasoningThinking && strings.HasPrefix(req.Model, "kimi-k3"):
		// Unlike Moonshot's older models it always thinks, and has no medium level.
		if on && req.Reasoning != llm.EffortLow {
			out.Add(`"reasoning_effort":"high"`)
		} else {
			out.Add(`"reasoning_effort":"low"`)
		}
	case !on && !req.Try(thinkingOff):
	case s == ReasoningEnableThinking:
		out.Add(`"enable_thinking":?`, on)
	case on:
		out.Add(`"thinking":{"type":"enabled"}`)
	default:
		out.Add(`"thinking":{"type":"disabled"}`)
	}
}

func (c *Chat) message(turn wire.Turn) (wire.JSON, error) {
	switch turn.Role {
	case llm.RoleAssistant:
		return c.assistantMessage(turn), nil
	case llm.RoleTool:
		return c.toolMessages(turn), nil
	}
	return c.parts().userMessage(turn)
}

func (c *Chat) parts() partForms {
	return partForms{
		text:  `{"type":"text","text":?}`,
		image: `{"type":"image_url","image_url":{"url":?}}`,
		pdf:   `{"type":"file","file":{"filename":?,"file_data":?}}`,
	}
}

// toolMessages hold only text, so the results' files follow in a user message.
func (c *Chat) toolMessages(turn wire.Turn) (out wire.JSON) {
	var files wire.JSON
	for i := range turn.Results {
		result := turn.Result(i, wire.AnyFile)
		out.Add(`{"role":"tool","tool_call_id":?,"content":?}`, c.callID(turn, i), result.Text)
		if len(result.Files) > 0 {
			c.parts().addParts(&files, wire.FilesCaption(i, result), result.Files)
		}
	}
	if files != nil {
		if c.dialect.NoUserAfterTool {
			out.Add(noted)
		}
		out.Add(`{"role":"user","content":[?]}`, files)
	}
	return out
}

func (c *Chat) assistantMessage(turn wire.Turn) wire.JSON {
	state := turn.State()
	out := wire.Format(`{"role":"assistant"`)
	if turn.Text != "" {
		out.Add(`"content":?`, turn.Text)
	} else {
		out.Add(`"content":null`)
	}
	out.AddMembers(state, "calls")
	if len(turn.Calls) > 0 {
		if c.dialect.Reasoning == ReasoningThinking && !state.Get("reasoning_content").Exists() {
			out.Add(`"reasoning_content":""`) // these vendors refuse calls that come without
		}
		extras := state.Get("calls").Array()
		out.Add(`"tool_calls":[`)
		for i, call := range turn.Calls {
			out.Add(`{"id":?,"type":"function","function":{"name":?,"arguments":?}`,
				c.callID(turn, i), wire.ToolName(call.Name), string(wire.Arguments(call)))
			if i < len(extras) {
				out.AddMembers(extras[i])
			} else if i == 0 && !turn.SameModel && strings.HasPrefix(turn.Model, "gemini-") {
				out.Add(`"extra_content":{"google":{"thought_signature":?}}`, wire.ForeignSignature)
			}
			out.Add(`}`)
		}
		out.Add(`]`)
	}
	out.Add(`}`)
	return out
}

func (c *Chat) callID(turn wire.Turn, i int) string {
	if c.dialect.NineCharIDs {
		return wire.NineCharID(turn.CallID(i))
	}
	return turn.CallID(i)
}
