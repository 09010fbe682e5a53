package telemetry

import (
	"cmp"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/x/clip"
	"agentctl/pkg/x/jsontext"
)

// A run holds the open spans of one run. Any text that a user, model or tool may
// have written goes through content.
type run struct {
	sender          *sender
	provider, model string

	root  *span
	chat  *span       // nil between steps
	said  clip.Buffer // the model's text in this step, if content is exported
	calls map[string]*span
}

func startRun(start *agent.RunStart, from origin, sender *sender) *run {
	r := &run{sender: sender, provider: providerName(start.Provider), model: start.Model, calls: map[string]*span{}}
	r.root = startSpan(from.parent, kindInternal, "invoke_agent", from.agent)
	a := &r.root.attributes
	a.text("gen_ai.agent.name", from.agent)
	a.text("gen_ai.provider.name", r.provider)
	a.text("gen_ai.request.model", r.model)
	a.text("agentctl.run.id", start.RunID)
	a.text("agentctl.task.id", from.taskID)
	a.texts("agentctl.label.", start.Labels)
	a.text("gen_ai.input.messages", r.message("user", start.Task, ""))
	return r
}

// providerName gives the conventions' name for a vendor, where that is not ours.
func providerName(vendor string) string {
	names := map[string]string{
		"azure": "azure.ai.openai", "bedrock": "aws.bedrock", "gemini": "gcp.gemini", "vertex": "gcp.vertex_ai",
		"mistral": "mistral_ai", "xai": "x_ai",
	}
	return cmp.Or(names[vendor], vendor)
}

func (r *run) observe(event agent.Event) {
	var with attributes
	switch event := event.(type) {
	case *agent.StepStart:
		r.chat = startSpan(r.root.spanContext, kindClient, "chat", "")
		r.said = clip.Buffer{}
	case *agent.Token:
		if r.sender.content {
			_, _ = r.said.Write([]byte(event.Token))
		}
	case *agent.ModelStream:
		if event.Event.Type == agent.StreamDone && r.chat != nil {
			r.chat.stop() // the rest of the step is tools and checks
		}
	case *agent.StepEnd:
		r.endChat(event.Step)
	case *agent.ToolStart:
		r.startCall(event)
	case *agent.ToolEnd:
		r.endCall(event)
	case *agent.Retry:
		with.text("error.type", string(event.Code))
		with.count("agentctl.attempt", event.Attempt)
	case *agent.Check:
		with.text("agentctl.check.kind", string(event.Kind))
		with.boolean("agentctl.check.passed", event.Passed)
	case *agent.Warning:
		with.text("agentctl.code", string(event.Code))
		with.text("agentctl.warning", r.content(event.Warning))
	case *agent.Compaction:
		with.count("agentctl.tokens_before", event.TokensBefore)
		with.count("agentctl.tokens_after", event.TokensAfter)
	}
	if with != nil {
		r.root.addEvent(event.Type(), with)
	}
}

func (r *run) endChat(step agent.Step) {
	chat := r.chat
	if chat == nil {
		return
	}
	r.chat = nil
	chat.name += " " + step.Model
	a := &chat.attributes
	if step.Model == r.model { // events do not name a fallback's provider
		a.text("gen_ai.provider.name", r.provider)
	}
	a.text("gen_ai.request.model", step.Model)
	a.listOfOne("gen_ai.response.finish_reasons", string(step.StopReason))
	if step.FirstToken != nil {
		a.number("gen_ai.response.time_to_first_chunk", float64(*step.FirstToken)/1000)
	}
	a.spend(step.Spend)
	a.text("gen_ai.output.messages", r.message("assistant", r.said.String(), string(step.StopReason)))
	if step.StopReason == llm.StopError {
		chat.fail("_OTHER", "the model gave no whole reply")
	}
	r.send(chat)
}

func (r *run) startCall(start *agent.ToolStart) {
	call := startSpan(r.root.spanContext, kindInternal, "execute_tool", start.ToolName)
	call.attributes.text("gen_ai.tool.name", start.ToolName)
	call.attributes.text("gen_ai.tool.call.id", start.CallID)
	call.attributes.text("gen_ai.tool.type", "function")
	call.attributes.text("gen_ai.tool.call.arguments", r.content(string(start.Input)))
	r.calls[start.CallID] = call
}

func (r *run) endCall(end *agent.ToolEnd) {
	call := r.calls[end.CallID]
	if call == nil {
		return
	}
	delete(r.calls, end.CallID)
	if end.IsError {
		call.fail(string(end.Code), r.content(end.Result))
	} else {
		call.attributes.text("gen_ai.tool.call.result", r.content(end.Result))
	}
	r.send(call)
}

// spanOfCall returns the parent of a child's span: the call of a sub-agent, or
// the run itself for an attempt.
func (r *run) spanOfCall(callID string) spanContext {
	return cmp.Or(r.calls[callID], r.root).spanContext
}

func (r *run) end(result *agent.Result) {
	a := &r.root.attributes
	a.text("agentctl.status", string(result.Status))
	a.spend(result.Spend)
	a.text("gen_ai.output.messages", r.message("assistant", result.Output.Text, "stop"))
	if result.Status != agent.StatusCompleted {
		r.root.fail(string(result.Code), r.content(string(result.Error)))
	}
	r.send(r.root)
}

func (r *run) send(s *span) {
	s.stop()
	r.sender.add(s.encode())
}

// content returns text cut to size, or nothing unless the user has asked for it.
func (r *run) content(text string) string {
	if !r.sender.content {
		return ""
	}
	return clip.String(text)
}

// message is content in the conventions' JSON form of a conversation.
func (r *run) message(role, text, finishReason string) string {
	text = r.content(text)
	if text == "" {
		return ""
	}
	encoded := []byte(`[{"role":"` + role + `","parts":[{"type":"text","content":`)
	encoded = jsontext.AppendString(encoded, text)
	encoded = append(encoded, "}]"...)
	if finishReason != "" {
		encoded = jsontext.AppendString(append(encoded, `,"finish_reason":`...), finishReason)
	}
	return string(encoded) + "}]"
}

func (a *attributes) spend(spend agent.Spend) {
	if usage := spend.Usage; usage != nil {
		a.count("gen_ai.usage.input_tokens", usage.InputTokens)
		a.count("gen_ai.usage.output_tokens", usage.OutputTokens)
		a.count("gen_ai.usage.cache_read.input_tokens", usage.CachedTokens)
		if usage.CacheWriteTokens > 0 {
			a.count("gen_ai.usage.cache_creation.input_tokens", usage.CacheWriteTokens)
		}
	}
	if spend.Cost != nil {
		a.number("agentctl.cost", *spend.Cost)
	}
}
