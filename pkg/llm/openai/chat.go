package openai

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"

	goopenai "github.com/sashabaranov/go-openai"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
	"agentctl/pkg/x/option"
)

// noted stands between tool results and a user message, where a vendor demands it.
const noted = `{"role":"assistant","content":"Noted."}`

// Chat is an llm.Provider for the chat completions API.
type Chat struct {
	client  *wire.Client
	dialect Dialect

	responses *Responses
	moved     sync.Map // the models that are asked through responses
}

// errUseResponses ends the encoding of a request that only Responses takes.
var errUseResponses error = &llm.Error{Code: llm.CodeBadRequest, Message: "the server wants the Responses API for this model"}

// NewChat returns a Chat. The endpoint's BaseURL includes the version, as in
// https://api.openai.com/v1.
func NewChat(endpoint llm.Endpoint, dialect Dialect) *Chat {
	client := wire.NewClient(endpoint, wire.Protocol{
		Name:         "openai-chat",
		Root:         root,
		KeyHeader:    dialect.KeyHeader,
		HistoryKey:   "messages",
		SignsState:   true,
		EndsWithDone: true,
		NewDecoder:   dialect.newChatDecoder,
	})
	return &Chat{client: client, dialect: dialect, responses: &Responses{client.Speaking(responsesProtocol(dialect)), dialect}}
}

// Generate implements llm.Provider. If the server says that a model needs the
// Responses API, this call and later ones go there.
func (c *Chat) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	if _, moved := c.moved.Load(req.Model); moved {
		return c.responses.Generate(ctx, req, emit)
	}
	reply, err := c.client.Generate(ctx, req, c.encode, emit)
	if !errors.Is(err, errUseResponses) {
		return reply, err
	}
	reply, err = c.responses.Generate(ctx, req, emit)
	if failure, ok := errors.AsType[*llm.Error](err); ok && failure.Code == llm.CodeBadRequest {
		return reply, llm.Errorf(failure.Code, "%v, but there %w, or try %s", errUseResponses, err, option.Reasoning.With("off"))
	}
	c.moved.Store(req.Model, true)
	return reply, err
}

// Models returns the names of the server's models.
func (c *Chat) Models(ctx context.Context) ([]string, error) { return listModels(ctx, c.client) }

func (c *Chat) encode(req *wire.Request) (wire.Body, error) {
	if !req.Try(wire.ChatAPI) {
		return wire.Body{}, errUseResponses
	}
	body := wire.Body{Path: "/chat/completions", Settings: c.settings(req)}
	history := newChatHistory(c.dialect, req)
	if req.System != "" {
		body.Add(history.systemMessage(req))
	}
	var previous llm.Role
	for turn := range req.Turns() {
		message, err := turn.Encode(history.message)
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
	if req.Try(wire.StreamOptions) {
		out.Add(`"stream_options":{"include_usage":true}`)
	}
	req.AddTemperature(&out)
	if req.MaxTokens > 0 {
		fields := []string{"max_tokens", "max_completion_tokens"}
		if c.dialect.MaxCompletionTokens {
			slices.Reverse(fields)
		}
		out.Add(`?:?`, req.Form(wire.MaxTokensField, fields...), req.MaxTokens)
	}
	c.dialect.addService(&out, req)
	if req.Reasoning != "" {
		c.dialect.addReasoning(&out, req)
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
		schema, strict := wire.Enforceable(req.Schema, isStrict)
		out.Add(`"response_format":?`, goopenai.ChatCompletionResponseFormat{
			Type:       goopenai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &goopenai.ChatCompletionResponseFormatJSONSchema{Name: schemaName, Schema: json.RawMessage(schema), Strict: strict},
		})
	}
	return out
}

func (d Dialect) addReasoning(out *wire.JSON, req *wire.Request) {
	addEffort := func(template string) {
		if level := d.effort(req); level != "" {
			out.Add(template, level)
		}
	}
	switch style, on := d.Reasoning, req.Reasoning != llm.EffortOff; {
	case style == ReasoningEffort:
		addEffort(`"reasoning_effort":?`)
	case style == ReasoningObject:
		addEffort(`"reasoning":{"effort":?}`)
	case style == ReasoningThinking && strings.HasPrefix(req.Model, "kimi-k3"):
		// Unlike Moonshot's older models it always thinks, and has no medium level.
		if on && req.Reasoning != llm.EffortLow {
			out.Add(`"reasoning_effort":"high"`)
		} else {
			out.Add(`"reasoning_effort":"low"`)
		}
	case !on && !req.Try(wire.ReasoningOff):
	case style == ReasoningEnableThinking:
		out.Add(`"enable_thinking":?`, on)
	case on:
		out.Add(`"thinking":{"type":"enabled"}`)
		if d.Efforts[0] != "" {
			addEffort(`"reasoning_effort":?`)
		}
	default:
		out.Add(`"thinking":{"type":"disabled"}`)
	}
}
