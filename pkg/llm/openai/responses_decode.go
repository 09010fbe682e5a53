package openai

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

type responsesDecoder struct {
	reply   *wire.Builder
	usage   gjson.Result
	items   []*item
	byIndex map[int]*item
	// What has come in deltas is not taken from the items again.
	textStreamed, reasoningStreamed bool
}

// An item is one entry of a response's output.
type item struct {
	kind string
	done gjson.Result // its last form
	call *wire.Call
}

// cutShort reports whether the item is a part of the answer, and not whole.
func (it *item) cutShort() bool {
	return (it.kind == "message" || it.call != nil) && it.done.Get("status").Str == "incomplete"
}

func newResponsesDecoder(reply *wire.Builder) wire.Decoder {
	return &responsesDecoder{reply: reply, byIndex: map[int]*item{}}
}

func (d *responsesDecoder) Decode(event gjson.Result) error {
	var kind string
	var index int
	var delta gjson.Result
	for key, value := range event.ForEach {
		switch key.Str {
		case "type":
			kind = value.Str
		case "output_index":
			index = int(value.Num)
		case "delta":
			delta = value
		}
	}
	switch kind {
	case "response.refusal.delta":
		d.reply.Refuse()
		fallthrough
	case "response.output_text.delta":
		d.textStreamed = true
		d.reply.Text(delta, nil)
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta", "response.reasoning.delta":
		d.reasoningStreamed = true
		d.reply.Reasoning(delta, nil)
	case "response.function_call_arguments.delta":
		if call := d.at(index).call; call != nil {
			call.Add(delta)
		}
	case "response.function_call_arguments.done":
		if call := d.at(index).call; call != nil && call.Arguments() == "" {
			call.Add(event.Get("arguments"))
		}
	case "response.output_item.added":
		d.added(index, event.Get("item"))
	case "response.output_item.done":
		d.done(d.at(index), event.Get("item"))
	case "response.completed", "response.done", "response.incomplete", "response.failed", "response.cancelled":
		return d.end(event.Get("response"), strings.TrimPrefix(kind, "response."))
	case "error", "response.error":
		return wire.PayloadError(event)
	case "response.in_progress", "response.queued":
	default:
		return d.other(kind, event)
	}
	return nil
}

// other takes a payload of no known type. One with no type may be a whole response.
func (d *responsesDecoder) other(kind string, event gjson.Result) error {
	switch {
	case kind == "" && event.Get("output").IsArray():
		return d.end(event, "completed")
	case wire.IsError(event.Get("error")):
		return wire.PayloadError(event)
	case strings.HasPrefix(kind, "response."):
		d.reply.NoteProgress()
	}
	return nil
}

// at returns the item with this index, and adds it if no event has announced it.
func (d *responsesDecoder) at(index int) *item {
	if d.byIndex[index] == nil {
		d.byIndex[index] = d.add()
	}
	return d.byIndex[index]
}

func (d *responsesDecoder) add() *item {
	d.reply.CountItem(gjson.Result{}) // an item takes memory before it has content
	d.items = append(d.items, &item{})
	return d.items[len(d.items)-1]
}

func (d *responsesDecoder) added(index int, raw gjson.Result) {
	it := d.add()
	d.byIndex[index] = it
	it.kind = raw.Get("type").Str
	if raw.Get("name").Str != "" {
		d.startCall(it, raw)
	}
}

func (d *responsesDecoder) startCall(it *item, raw gjson.Result) {
	if it.call == nil && it.kind == "function_call" {
		it.call = d.reply.StartCall(raw.Get("call_id").Str, raw.Get("name").Str)
	}
}

// done takes an item's last form, and from it whatever did not come in deltas.
func (d *responsesDecoder) done(it *item, raw gjson.Result) {
	if !raw.IsObject() {
		return
	}
	if it.done.Exists() { // from a server that numbers no items
		it = d.add()
	}
	d.reply.CountItem(raw)
	it.done = raw
	it.kind = raw.Get("type").Str
	d.startCall(it, raw)
	if it.call != nil {
		if it.call.Arguments() == "" {
			it.call.Add(raw.Get("arguments"))
		}
		it.call.End()
	}
	switch {
	case it.kind == "message" && !d.textStreamed:
		for _, part := range raw.Get("content").Array() {
			if refusal := part.Get("refusal"); refusal.Str != "" {
				d.reply.Refuse()
				d.reply.Text(refusal, nil)
			}
			d.reply.Text(part.Get("text"), nil)
		}
	case it.kind == "reasoning" && !d.reasoningStreamed:
		for _, part := range append(raw.Get("summary").Array(), raw.Get("content").Array()...) {
			d.reply.Reasoning(part.Get("text"), nil)
		}
	}
}

// end takes the final response. implied is the status that its event's type stands for.
func (d *responsesDecoder) end(response gjson.Result, implied string) error {
	members := response.Map() // in one pass, since it repeats the whole answer
	d.usage = members["usage"]
	status := cmp.Or(members["status"].Str, implied)
	incomplete := status == "incomplete" || implied == "incomplete"
	switch {
	case wire.IsError(members["error"]):
		return wire.PayloadError(response)
	case !incomplete && status != "completed":
		return wire.FinishError("the status " + status)
	}
	d.complete(members["output"])
	if incomplete || slices.ContainsFunc(d.items, (*item).cutShort) {
		stop, err := wire.StopFor(response.Get("incomplete_details.reason").Str)
		if err != nil {
			return err
		}
		if stop != llm.StopRefusal {
			stop = llm.StopLength
		}
		d.reply.Finish(stop)
	}
	d.reply.End()
	return nil
}

// complete takes from the final output the items that the stream left
// unfinished or left out. They are matched by kind: ids and indexes can differ.
func (d *responsesDecoder) complete(output gjson.Result) {
	seen := map[string][]*item{}
	for _, it := range d.items {
		seen[it.kind] = append(seen[it.kind], it)
	}
	for _, raw := range output.Array() {
		kind := raw.Get("type").Str
		if len(seen[kind]) == 0 {
			d.done(d.add(), raw)
			continue
		}
		if it := seen[kind][0]; !it.done.Exists() {
			d.done(it, raw)
		}
		seen[kind] = seen[kind][1:]
	}
}

func (d *responsesDecoder) Usage() *llm.Usage {
	return readUsage(d.usage, "input_tokens", "output_tokens")
}

// Close returns the list of items, unless a part of the answer is in none.
func (d *responsesDecoder) Close() wire.JSON {
	var items wire.JSON
	textInItems := false
	for _, it := range d.items {
		switch {
		case it.call != nil:
			var members wire.JSON
			members.AddMembers(it.done, "type", "call_id", "name", "arguments")
			items.Add(`?`, wire.CallPlaceholder(members))
		case it.done.Exists():
			items.Add(`?`, wire.Raw(it.done.Raw))
			textInItems = textInItems || it.kind == "message"
		}
	}
	if items == nil || d.textStreamed && !textInItems {
		return nil
	}
	return wire.Format(`[?]`, items)
}
