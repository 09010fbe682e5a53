package openai

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	goopenai "github.com/sashabaranov/go-openai"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
	"agentctl/pkg/x/option"
)

// fillerMessage goes between tool results and a user message, for [Dialect.NoUserAfterTool].
const fillerMessage = `{"role":"assistant","content":"Noted."}`

// Chat is an llm.Provider for the chat completions API.
type Chat struct {
	client  *wire.Client
	dialect Dialect

	responses      *Responses
	needsResponses sync.Map // the names of the models that the server has sent to that API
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
	responses := &Responses{client: client.WithProtocol(responsesProtocol(dialect)), dialect: dialect}
	return &Chat{client: client, dialect: dialect, responses: responses}
}

// Generate implements llm.Provider. If the server says that a model needs the
// Responses API, this call and later ones go there.
func (c *Chat) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	if _, ok := c.needsResponses.Load(req.Model); ok {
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
	c.needsResponses.Store(req.Model, true)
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
			body.Add(wire.JSON(fillerMessage))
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
	addServiceTier(&out, req)
	c.dialect.addCacheHint(&out, req)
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
			Type: goopenai.ChatCompletionResponseFormatTypeJSONSchema,
			JSONSchema: &goopenai.ChatCompletionResponseFormatJSONSchema{
				Name: schemaName, Schema: json.RawMessage(schema), Strict: strict,
			},
		})
	}
	return out
}

// addServiceTier serves both wires.
func addServiceTier(out *wire.JSON, req *wire.Request) {
	if req.ServiceTier != "" {
		out.Add(`"service_tier":?`, string(req.ServiceTier))
	}
}
