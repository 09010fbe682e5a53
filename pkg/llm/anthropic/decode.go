package anthropic

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

type decoder struct {
	reply   *wire.Builder
	blocks  []*block
	byIndex map[int]*block

	// Each report of usage may leave out counts that an earlier one gave.
	reported                             bool
	input, output, cacheRead, cacheWrite int
}

// A block is a content block, as it started and as its deltas have extended it.
type block struct {
	start gjson.Result
	kind  string
	call  *wire.Call // for tool_use

	text, thinking wire.Span
	strings        map[string]*strings.Builder // other streamed members, such as the signature, by name
	input          strings.Builder             // of a tool that the server runs
	citations      wire.JSON
}

func newDecoder(reply *wire.Builder) wire.Decoder {
	return &decoder{reply: reply, byIndex: map[int]*block{}}
}

func (d *decoder) Decode(event gjson.Result) error {
	var kind string
	var index int
	var delta gjson.Result
	for key, value := range event.ForEach {
		switch key.Str {
		case "type":
			kind = value.Str
		case "index":
			index = int(value.Num)
		case "delta":
			delta = value
		case "error":
			if wire.IsError(value) {
				return wire.PayloadError(event)
			}
		}
	}
	switch kind {
	case "content_block_delta":
		d.extend(index, delta)
	case "content_block_start":
		d.start(index, event.Get("content_block"))
	case "content_block_stop":
		d.stop(index)
	case "message_start":
		d.reply.NoteProgress()
		d.message(event.Get("message"))
	case "message_delta":
		d.countUsage(event.Get("usage"))
		return d.finish(delta.Get("stop_reason").Str)
	case "message":
		d.message(event)
		d.reply.End()
		return d.finish(event.Get("stop_reason").Str)
	case "message_stop":
		d.reply.End()
	case "error":
		return wire.PayloadError(event)
	}
	return nil
}

func (d *decoder) message(message gjson.Result) {
	d.countUsage(message.Get("usage"))
	for i, content := range message.Get("content").Array() {
		d.start(i, content)
		d.stop(i)
	}
}

func (d *decoder) start(index int, start gjson.Result) *block {
	d.reply.CountItem(start)
	b := &block{start: start, kind: start.Get("type").Str, strings: map[string]*strings.Builder{}}
	d.blocks = append(d.blocks, b)
	d.byIndex[index] = b
	switch b.kind {
	case "text":
		d.reply.Text(start.Get("text"), &b.text)
	case "thinking":
		d.reply.Reasoning(start.Get("thinking"), &b.thinking)
	case "tool_use":
		b.call = d.reply.StartCall(start.Get("id").Str, start.Get("name").Str)
	}
	return b
}

func (d *decoder) extend(index int, delta gjson.Result) {
	b := d.byIndex[index]
	if b == nil {
		b = d.start(index, gjson.Parse(`{"type":"text"}`))
	}
	for key, value := range delta.ForEach {
		switch key.Str {
		case "text":
			d.reply.Text(value, &b.text)
		case "thinking":
			d.reply.Reasoning(value, &b.thinking)
		case "partial_json":
			if b.call != nil {
				b.call.Add(value)
			} else {
				d.reply.CountBytes(len(value.Str))
				b.input.WriteString(value.Str)
			}
		case "citation":
			d.reply.CountItem(value)
			b.citations.Add(`?`, wire.Raw(value.Raw))
		case "signature", "content", "encrypted_content":
			d.reply.CountBytes(len(value.Str))
			b.write(key.Str, value.Str)
		}
	}
}

func (b *block) write(member, text string) {
	builder := b.strings[member]
	if builder == nil {
		builder = &strings.Builder{}
		b.strings[member] = builder
	}
	wire.Write(builder, text)
}

func (d *decoder) stop(index int) {
	if b := d.byIndex[index]; b != nil {
		b.endCall()
	}
}

// endCall falls back on the input that the block started with, which is all of
// it where a server sends no deltas.
func (b *block) endCall() {
	if b.call == nil {
		return
	}
	if input := b.start.Get("input"); b.call.Arguments() == "" && len(input.Map()) > 0 {
		b.call.Add(input)
	}
	b.call.End()
}

func (d *decoder) finish(reason string) error {
	if reason == "pause_turn" || reason == "compaction" {
		d.reply.Pause()
		reason = "end_turn"
	}
	return d.reply.FinishWith(reason)
}

func (d *decoder) countUsage(report gjson.Result) {
	// Some servers write zeros for the counts that they mean to leave out.
	full := wire.Int(report, "input_tokens") > 0
	update := func(count *int, name string) {
		n := wire.Int(report, name)
		isTrueZero := full && report.Get(name).Type == gjson.Number
		if n > 0 || isTrueZero {
			*count = n
			d.reported = true
		}
	}
	update(&d.input, "input_tokens")
	update(&d.output, "output_tokens")
	update(&d.cacheRead, "cache_read_input_tokens")
	update(&d.cacheWrite, "cache_creation_input_tokens")
}

func (d *decoder) Usage() *llm.Usage {
	if !d.reported {
		return nil
	}
	return &llm.Usage{
		InputTokens:      d.input + d.cacheRead + d.cacheWrite,
		OutputTokens:     d.output,
		CachedTokens:     d.cacheRead,
		CacheWriteTokens: d.cacheWrite,
	}
}

// Close returns the list of blocks, or nil if all are text and calls, which the
// message holds already.
func (d *decoder) Close() wire.JSON {
	plain := true
	for _, b := range d.blocks {
		b.endCall()
		plain = plain && (b.kind == "text" || b.kind == "tool_use")
	}
	if plain {
		return nil
	}
	state := wire.Format(`[`)
	for _, b := range d.blocks {
		b.addTo(&state)
	}
	state.Add(`]`)
	return state
}

// addTo writes the block as a reply that was not streamed would have held it.
func (b *block) addTo(state *wire.JSON) {
	if b.call != nil {
		state.Add(`?`, wire.CallPlaceholder(nil))
		return
	}
	if b.kind == "" || b.kind == "text" && wire.Blank(b.text.String()) {
		return
	}
	members := map[string]fmt.Stringer{}
	for member, builder := range b.strings {
		members[member] = builder
	}
	for member, span := range map[string]*wire.Span{"text": &b.text, "thinking": &b.thinking} {
		if b.kind == member || !span.Empty() {
			members[member] = span
		}
	}
	replaced := slices.Sorted(maps.Keys(members))
	state.Add(`{`)
	for _, member := range replaced {
		state.Add(`?:?`, member, members[member].String())
	}
	if b.input.Len() > 0 {
		state.Add(`"input":?`, wire.Arguments(llm.ToolCall{Arguments: b.input.String()}))
		replaced = append(replaced, "input")
	}
	if b.citations != nil {
		state.Add(`"citations":[?]`, b.citations)
		replaced = append(replaced, "citations")
	}
	state.AddMembers(b.start, replaced...)
	state.Add(`}`)
}
