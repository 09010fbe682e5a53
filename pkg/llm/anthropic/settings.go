package anthropic

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
	"agentctl/pkg/x/option"
)

const (
	// defaultMaxTokens is within the limit of every model since Claude 4.
	defaultMaxTokens = 32000
	// safeMaxTokens is within the limit of every model.
	safeMaxTokens = 4096
	// smallestBudget is the fewest tokens of thinking that the API takes.
	smallestBudget = 1024
)

func (p *Provider) settings(req *wire.Request) (wire.JSON, error) {
	out := wire.Format(`"model":?`, req.Model)
	if p.vertex {
		out = wire.Format(`"anthropic_version":"vertex-2023-10-16"`)
	}
	maxTokens := p.maxTokens(req)
	out.Add(`"stream":true,"max_tokens":?`, maxTokens)
	req.AddTemperature(&out)
	var output wire.JSON // the members of output_config
	if err := addThinking(&out, &output, req, maxTokens); err != nil {
		return nil, err
	}
	if schema, ok := wire.Enforceable(req.Schema, enforceable); ok && req.Try(wire.Schema) {
		output.Add(`"format":{"type":"json_schema","schema":?}`, schema)
	}
	if output != nil {
		out.Add(`"output_config":{?}`, output)
	}
	addTools(&out, req)
	if !wire.Blank(req.System) {
		out.Add(`"system":[{"type":"text","text":?`, req.System)
		if !marksShared(req) && req.Try(wire.CacheHints) {
			out.Add(cacheMark)
		}
		out.Add(`}]`)
	}
	return out, nil
}

// addThinking adds "thinking" to out, and any effort to output.
func addThinking(out, output *wire.JSON, req *wire.Request, maxTokens int) error {
	// Asked first, so that a refused level is lowered before adaptive thinking is given up.
	effort := req.Form(wire.Effort, req.Efforts()...)
	off := req.Reasoning == llm.EffortOff
	switch {
	case req.Reasoning == "":
	case off && req.Try(wire.ReasoningOff):
		out.Add(`"thinking":{"type":"disabled"}`)
	case !needsBudget(req.Model) && req.Try(wire.AdaptiveThinking):
		if off { // which the server has refused
			effort = string(llm.EffortLow)
		}
		out.Add(`"thinking":{"type":"adaptive","display":"summarized"}`)
		output.Add(`"effort":?`, effort)
	case off, turnBeganWithoutThinking(req):
		// A model that needs a budget does not think without one.
	case maxTokens <= smallestBudget:
		return llm.Errorf(llm.CodeBadRequest,
			"%q needs at least %d tokens to reason in, and the reply is limited to %d; raise %s above %d, or use %s",
			req.Model, smallestBudget, maxTokens, option.MaxTokens, smallestBudget, option.Reasoning.With("off"))
	default:
		budget := min(req.ThinkingBudget(), maxTokens/2)
		out.Add(`"thinking":{"type":"enabled","budget_tokens":?}`, max(budget, smallestBudget))
	}
	return nil
}

// maxTokens returns the limit on the reply, which the API demands.
func (p *Provider) maxTokens(req *wire.Request) int {
	if req.MaxTokens > 0 {
		return req.MaxTokens
	}
	if p.options.MaxOutputTokens != nil {
		if most := p.options.MaxOutputTokens(req.Model); most > 0 {
			return most
		}
	}
	if req.Try(wire.GuessedMaxTokens) {
		return defaultMaxTokens
	}
	return safeMaxTokens
}

// needsBudget reports whether model is older than adaptive thinking, which
// came with Claude 4.6.
func needsBudget(model string) bool {
	// Gateways write claude-sonnet-4-5 as claude-sonnet-4.5, and Vertex AI adds @DATE.
	dashed := strings.NewReplacer(".", "-", "@", "-").Replace(model) + "-"
	_, name, _ := strings.Cut(dashed, "claude-")
	if strings.HasPrefix(name, "3-") {
		return true
	}
	_, version, _ := strings.Cut(name, "-")
	minor, isFour := strings.CutPrefix(version, "4-")
	return isFour && minor < "6" // a date or nothing in the minor's place means 4.0
}

// turnBeganWithoutThinking reports whether a tool loop is under way that has
// no thinking at its start, as when another model began it. Such a loop cannot
// go on with a thinking budget.
func turnBeganWithoutThinking(req *wire.Request) bool {
	var first wire.Turn
	for turn := range req.Turns() {
		if turn.Role == llm.RoleUser {
			first = wire.Turn{}
		} else if first.Message == nil {
			first = turn
		}
	}
	return first.Message != nil && !strings.HasSuffix(first.State().Get("0.type").Str, "thinking")
}

// enforceable reports whether structured output takes schema.
func enforceable(schema gjson.Result) bool {
	return wire.EverySchema(schema, func(schema gjson.Result) bool {
		return schema.Get("minItems").Num <= 1 && wire.Closed(schema, "minimum", "maximum", "exclusiveMinimum",
			"exclusiveMaximum", "multipleOf", "minLength", "maxLength", "maxItems", "uniqueItems", "oneOf", "not", "if")
	})
}

func addTools(out *wire.JSON, req *wire.Request) {
	tools := req.Tools
	if len(tools) == 0 {
		// History may only hold calls to tools if the request defines some.
		for _, message := range req.Messages {
			for _, call := range message.Calls {
				if !slices.ContainsFunc(tools, func(tool llm.Tool) bool { return tool.Name == call.Name }) {
					tools = append(slices.Clip(tools), llm.Tool{Name: call.Name, Description: "No longer available."})
				}
			}
		}
		if len(tools) == 0 {
			return
		}
		out.Add(`"tool_choice":{"type":"none"}`)
	}
	out.Add(`"tools":[`)
	for i, tool := range tools {
		out.Add(`{"name":?,"description":?,"input_schema":?`,
			wire.ToolName(tool.Name), tool.Description, wire.ToolSchema(tool.Input))
		if i == len(tools)-1 && req.Try(wire.CacheHints) {
			out.Add(cacheMark)
		}
		out.Add(`}`)
	}
	out.Add(`]`)
}
