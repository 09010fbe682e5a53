package ollama

import (
	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

type decoder struct {
	reply    *wire.Builder
	thinking wire.Span
	last     gjson.Result // the line that says "done"
}

func newDecoder(reply *wire.Builder) wire.Decoder { return &decoder{reply: reply} }

func (d *decoder) Decode(line gjson.Result) error {
	done := false
	for key, value := range line.ForEach {
		switch key.Str {
		case "message":
			d.message(value)
		case "done":
			done = value.Type == gjson.True
		case "error":
			if wire.IsError(value) {
				return wire.PayloadError(line)
			}
		}
	}
	if !done {
		return nil
	}
	d.last = line
	d.reply.End()
	return d.reply.FinishWith(line.Get("done_reason").Str)
}

func (d *decoder) message(message gjson.Result) {
	var content, calls gjson.Result
	for key, value := range message.ForEach {
		switch key.Str {
		case "thinking":
			d.reply.Reasoning(value, &d.thinking)
		case "content":
			content = value
		case "tool_calls":
			calls = value
		}
	}
	d.reply.Text(content, nil)
	if calls.IsArray() {
		for _, whole := range calls.ForEach {
			call := d.reply.StartCall(whole.Get("id").Str, whole.Get("function.name").Str)
			call.Add(whole.Get("function.arguments"))
			call.End()
		}
	}
}

func (d *decoder) Usage() *llm.Usage {
	usage := llm.Usage{
		InputTokens:  wire.Int(d.last, "prompt_eval_count"),
		OutputTokens: wire.Int(d.last, "eval_count"),
		CachedTokens: wire.Int(d.last, "prompt_eval_cached_count"),
	}
	if usage == (llm.Usage{}) {
		return nil
	}
	return &usage
}

// Close returns members for the assistant's message.
func (d *decoder) Close() wire.JSON {
	if d.thinking.Empty() {
		return nil
	}
	return wire.Format(`{"thinking":?}`, d.thinking.String())
}
