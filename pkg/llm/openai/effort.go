package openai

import (
	"cmp"
	"slices"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

// effort returns the level to ask for, or "" to ask for none.
func (d Dialect) effort(req *wire.Request) string {
	index := slices.Index([]llm.Effort{llm.EffortLow, llm.EffortMedium, llm.EffortHigh}, req.Reasoning)
	switch {
	case req.Reasoning == llm.EffortOff:
		return req.Form(wire.ReasoningOff, "none", "minimal", "low", "")
	case req.Reasoning == llm.EffortXHigh, req.Reasoning == llm.EffortMax:
		return req.Form(wire.Effort, append(req.Efforts(), "")...)
	case index < 0:
		return string(req.Reasoning)
	}
	level := cmp.Or(d.Efforts[index], string(req.Reasoning))
	forms := slices.Compact([]string{level, "high", ""})
	return req.Form(wire.Effort, forms...)
}

// addReasoning adds the request's level of reasoning as the chat wire spells it.
func (d Dialect) addReasoning(out *wire.JSON, req *wire.Request) {
	addEffort := func(template string) {
		if level := d.effort(req); level != "" {
			out.Add(template, level)
		}
	}
	on := req.Reasoning != llm.EffortOff
	switch {
	case d.Reasoning == ReasoningEffort:
		addEffort(`"reasoning_effort":?`)
	case d.Reasoning == ReasoningObject:
		addEffort(`"reasoning":{"effort":?}`)
	case d.Reasoning == ReasoningThinking && strings.HasPrefix(req.Model, "kimi-k3"):
		// Unlike Moonshot's older models it always thinks, and has no medium level.
		if on && req.Reasoning != llm.EffortLow {
			out.Add(`"reasoning_effort":"high"`)
		} else {
			out.Add(`"reasoning_effort":"low"`)
		}
	case !on && !req.Try(wire.ReasoningOff):
		// The server has refused to switch it off, so nothing is sent.
	case d.Reasoning == ReasoningEnableThinking:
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
