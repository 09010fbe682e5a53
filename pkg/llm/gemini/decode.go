package gemini

import (
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

type decoder struct {
	reply *wire.Builder
	usage gjson.Result

	parts wire.JSON // those to send back
	text  wire.Span // unsigned text since the last of parts
	// serverAtWork means that the last part belongs to a tool that the server
	// runs, after which the model goes on.
	serverAtWork bool
}

func newDecoder(reply *wire.Builder) wire.Decoder {
	// STOP may come in mid-reply, and there is no end marker: only the end of the body tells.
	reply.DistrustFinish()
	return &decoder{reply: reply}
}

func (d *decoder) Decode(chunk gjson.Result) error {
	var candidates gjson.Result
	for key, value := range chunk.ForEach {
		switch key.Str {
		case "candidates":
			candidates = value
		case "usageMetadata":
			if strings.Contains(value.Raw, "TokenCount") {
				d.usage = value
			}
		case "promptFeedback":
			if value.Get("blockReason").Str != "" {
				d.reply.Finish(llm.StopRefusal)
			}
		case "error":
			if wire.IsError(value) {
				return wire.PayloadError(chunk)
			}
		}
	}
	for _, candidate := range candidates.ForEach {
		if err := d.candidate(candidate); err != nil {
			return err
		}
	}
	return nil
}

func (d *decoder) candidate(candidate gjson.Result) error {
	var content gjson.Result
	var finish string
	for key, value := range candidate.ForEach {
		switch key.Str {
		case "index":
			if value.Num > 0 {
				return nil // an alternative answer
			}
		case "content":
			content = value
		case "finishReason":
			finish = value.Str
		}
	}
	for _, part := range content.Get("parts").ForEach {
		if part.IsObject() {
			d.part(part)
		}
	}
	err := d.reply.FinishWith(finish)
	if finish == "STOP" && d.serverAtWork {
		d.reply.UndoFinish()
	}
	return err
}

func (d *decoder) part(part gjson.Result) {
	var text, call gjson.Result
	var thought, signed, server bool
	for key, value := range part.ForEach {
		switch key.Str {
		case "text":
			text = value
		case "thought":
			thought = value.Bool()
		case "thoughtSignature":
			signed = value.Str != ""
		case "functionCall":
			call = value
		case "executableCode", "toolCall":
			server = true
			d.reply.NoteServerTool()
		case "codeExecutionResult", "toolResponse":
			d.reply.NoteServerTool()
		}
	}
	if text.Str != "" || !text.Exists() {
		d.serverAtWork = server
	}
	if call.IsObject() {
		d.call(part, call)
		return
	}
	switch {
	case thought:
		d.reply.Reasoning(text, nil)
	case signed:
		d.reply.Text(text, nil)
	default:
		d.reply.Text(text, &d.text)
	}
	isOtherKind := !text.Exists() && !thought && len(part.Map()) > 0
	if signed || isOtherKind {
		d.keep(part, wire.Format(`?`, wire.Raw(part.Raw)))
	}
}

func (d *decoder) call(part, function gjson.Result) {
	id := function.Get("id").Str
	call := d.reply.StartCall(id, function.Get("name").Str)
	call.Add(function.Get("args"))
	call.End()
	var members wire.JSON
	if signature := part.Get("thoughtSignature").Str; signature != "" {
		members.Add(`"thoughtSignature":?`, signature)
	}
	if id != "" {
		members.Add(`"hasID":true`)
	}
	d.keep(part, wire.CallPlaceholder(members))
}

// keep adds a part to the state in the given form, after the text that came before it.
func (d *decoder) keep(part gjson.Result, form wire.JSON) {
	d.reply.CountItem(part)
	d.keepText()
	d.parts.Add(`?`, form)
}

func (d *decoder) keepText() {
	if !d.text.Empty() {
		d.parts.Add(`{"text":?}`, d.text.String())
		d.text = wire.Span{}
	}
}

func (d *decoder) Usage() *llm.Usage {
	if !d.usage.Exists() {
		return nil
	}
	return &llm.Usage{
		InputTokens:  wire.Int(d.usage, "promptTokenCount") + wire.Int(d.usage, "toolUsePromptTokenCount"),
		OutputTokens: wire.Int(d.usage, "candidatesTokenCount") + wire.Int(d.usage, "thoughtsTokenCount"),
		CachedTokens: wire.Int(d.usage, "cachedContentTokenCount"),
	}
}

// Close returns the list of parts, or nil if all are plain text, which the
// message holds already.
func (d *decoder) Close() wire.JSON {
	if d.parts == nil {
		return nil
	}
	d.keepText()
	return wire.Format(`[?]`, d.parts)
}
