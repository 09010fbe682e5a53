package openai

import (
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

type chatDecoder struct {
	reply    *wire.Builder
	calls    callAssembler
	usage    gjson.Result
	streamed bool // a delta has come, so a whole message would only repeat the deltas
	echo     EchoStyle

	// What the vendor needs back.
	reasoningContent wire.Span
	otherReasoning   wire.Span
	details          reasoningDetails
	extraContent     string
}

func (d Dialect) newChatDecoder(reply *wire.Builder) wire.Decoder {
	return &chatDecoder{reply: reply, echo: d.Echo, calls: callAssembler{reply: reply}}
}

func (d *chatDecoder) Decode(chunk gjson.Result) error {
	var choices gjson.Result
	failed := false
	for key, value := range chunk.ForEach {
		switch key.Str {
		case "choices":
			choices = value
		case "x_groq":
			value = value.Get("usage")
			fallthrough
		case "usage":
			if strings.Contains(value.Raw, "_tokens") {
				d.usage = value
			}
		case "error":
			failed = failed || wire.IsError(value)
		case "object":
			failed = failed || value.Str == "error"
		}
	}
	if failed {
		return wire.PayloadError(chunk)
	}
	for _, choice := range choices.ForEach {
		if err := d.choice(choice); err != nil {
			return err
		}
	}
	return nil
}

func (d *chatDecoder) choice(choice gjson.Result) error {
	var delta, message gjson.Result
	var finish string
	for key, value := range choice.ForEach {
		switch key.Str {
		case "index":
			if value.Num > 0 {
				return nil // an alternative answer
			}
		case "delta":
			delta = value
		case "message":
			message = value
		case "finish_reason":
			finish = value.Str
		case "error":
			if wire.IsError(value) {
				return wire.PayloadError(choice)
			}
		}
	}
	if delta.Type == gjson.JSON {
		if !d.streamed && finish == "stop" {
			d.reply.DistrustFinish() // some gateways put it on every chunk
		}
		d.streamed = true
		d.delta(delta, false)
	} else if message.IsObject() && !d.streamed {
		d.delta(message, true)
		if d.reply.IsPlainJSON() {
			d.reply.Finish(llm.StopEnd)
		}
	}
	return d.reply.FinishWith(finish)
}

// delta takes a piece of the message, or the whole of it.
func (d *chatDecoder) delta(delta gjson.Result, whole bool) {
	var content, refusal, reasoningContent, reasoning, details, calls gjson.Result
	for key, value := range delta.ForEach {
		switch key.Str {
		case "content":
			content = value
		case "refusal":
			refusal = value
		case "reasoning_content":
			reasoningContent = value
		case "reasoning":
			reasoning = value
		case "reasoning_details":
			details = value
		case "tool_calls":
			calls = value
		case "extra_content":
			if value.IsObject() {
				d.extraContent = value.Raw
			}
		}
	}
	// The three forms of reasoning repeat each other, so only one is shown.
	if reasoningContent.Str != "" {
		d.reply.Reasoning(reasoningContent, &d.reasoningContent)
	} else if reasoning.Str != "" {
		d.reasoning(reasoning)
	}
	if details.IsArray() {
		for _, detail := range details.ForEach {
			text := d.details.add(d.reply, detail)
			if reasoningContent.Str == "" && reasoning.Str == "" {
				d.reply.Reasoning(text, nil)
			}
		}
	}
	d.content(content)
	if refusal.Str != "" {
		d.reply.Refuse()
		d.reply.Text(refusal, nil)
	}
	if calls.IsArray() {
		for _, piece := range calls.ForEach {
			d.calls.add(piece, whole)
		}
	}
}

// reasoning takes a piece, and keeps it if the vendor wants such reasoning back.
func (d *chatDecoder) reasoning(piece gjson.Result) {
	if d.echo == EchoReasoning || d.echo == EchoThinkingPart {
		d.reply.Reasoning(piece, &d.otherReasoning)
	} else {
		d.reply.Reasoning(piece, nil)
	}
}

// content takes a string or a list of parts.
func (d *chatDecoder) content(content gjson.Result) {
	if !content.IsArray() {
		d.reply.Text(content, nil)
		return
	}
	for _, part := range content.ForEach {
		if thinking := part.Get("thinking"); thinking.IsArray() {
			for _, thought := range thinking.ForEach {
				d.reasoning(thought.Get("text"))
			}
		} else if thinking.Exists() {
			d.reasoning(thinking)
		} else {
			d.reply.Text(part.Get("text"), nil)
		}
	}
}

func (d *chatDecoder) Usage() *llm.Usage {
	return readUsage(d.usage, "prompt_tokens", "completion_tokens")
}

// Close returns members for the assistant's message, and under "calls" for
// each of its calls.
func (d *chatDecoder) Close() wire.JSON {
	var state wire.JSON
	if !d.reasoningContent.Empty() {
		state.Add(`"reasoning_content":?`, d.reasoningContent.String())
	}
	if !d.otherReasoning.Empty() && d.echo == EchoReasoning {
		state.Add(`"reasoning":?`, d.otherReasoning.String())
	} else if !d.otherReasoning.Empty() {
		state.Add(`"thinking":?`, d.otherReasoning.String())
	}
	if len(d.details) > 0 {
		state.Add(`"reasoning_details":[?]`, d.details.encode())
	}
	if d.extraContent != "" {
		state.Add(`"extra_content":?`, wire.Raw(d.extraContent))
	}
	if extras := d.calls.close(); extras != nil {
		state.Add(`"calls":[?]`, extras)
	}
	if state == nil {
		return nil
	}
	return wire.Format(`{?}`, state)
}
