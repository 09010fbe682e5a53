package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"math"
	"slices"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
)

// A SubAgent is a tool that takes a task, and answers it with a run of its own.
// Only the answer enters its parent's history. It has its parent's workspace,
// rules, hooks and budget, and so no right that its parent lacks.
type SubAgent struct {
	Name        string
	Description string
	// Tools names some of its parent's. With read-only ones alone, its calls run
	// side by side.
	Tools []string

	Model    *llm.Model // nil for its parent's, with the fallbacks
	System   string
	Schema   json.RawMessage
	MaxSteps int // 0 for its parent's
}

// configIn returns the sub-agent's Config. It starts from all of parent, so that a rule or a
// limit that is added to Config later holds for sub-agents too.
func (s SubAgent) configIn(parent Config) (Config, error) {
	c := parent.forChild()
	c.SubAgents = nil
	c.Tools = nil
	c.System = s.System
	c.Policy = parent.Policy.Inherited()
	c.Checks = Checks{Schema: s.Schema, FailOn: parent.FailOn}
	c.Apply = ""
	c.MaxSteps = cmp.Or(s.MaxSteps, parent.MaxSteps)
	if s.Model != nil {
		c.Model = *s.Model
		c.Fallbacks = nil
	}
	for _, name := range s.Tools {
		if !slices.ContainsFunc(parent.Tools, func(t tools.Tool) bool { return t.Name == name }) {
			return c, Errorf(CodeUsage, "it asks for %s, which its parent lacks; grant that to the parent too", name)
		}
	}
	for _, tool := range parent.Tools {
		if slices.Contains(s.Tools, tool.Name) {
			c.Tools = append(c.Tools, tool)
		}
	}
	return c, nil
}

// AllTools returns Tools, and a tool for each of SubAgents.
func (c Config) AllTools() ([]tools.Tool, error) {
	all := slices.Clip(c.Tools)
	for _, s := range c.SubAgents {
		tool, err := s.tool(c)
		if err != nil {
			return nil, Errorf(CodeUsage, "the sub-agent %q: %w", s.Name, err)
		}
		all = append(all, tool)
	}
	return all, nil
}

func (s SubAgent) tool(parent Config) (tools.Tool, error) {
	config, err := s.configIn(parent)
	if err != nil {
		return tools.Tool{}, err
	}
	child, err := New(config)
	if err != nil {
		return tools.Tool{}, err
	}
	return tools.Tool{
		Name:        s.Name,
		Description: s.Description,
		Input: json.RawMessage(`{"type":"object","properties":{"task":{"type":"string",` +
			`"description":"All that it needs to know: it does not see this conversation"}},"required":["task"]}`),
		MainArgument: "task",
		ReadOnly:     !slices.ContainsFunc(config.Tools, func(t tools.Tool) bool { return !t.ReadOnly }),
		Timeout:      math.MaxInt64, // none: each of its own tool calls has a timeout
		Run:          tools.Typed(child.answerCall),
	}, nil
}

// answerCall is the tool of a sub-agent: it runs the task of one call.
func (a *Agent) answerCall(ctx context.Context, call *tools.Call, in struct{ Task string }) (tools.Output, error) {
	if strings.TrimSpace(in.Task) == "" {
		return tools.Output{}, tools.Errorf(tools.CodeInvalidInput, "the task is empty; say what it should do")
	}
	result := a.watch(ctx, Task{Text: in.Task}, func(event Event) { call.Child(call.Name, event) })
	return tools.Text(result.Output.Text), result.Err()
}
