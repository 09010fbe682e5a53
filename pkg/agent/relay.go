package agent

import (
	"slices"
	"strconv"

	"agentctl/pkg/llm"
	"agentctl/pkg/secret"
)

// A relay turns the deltas of a model call into events.
type relay struct {
	// silent is for the calls that compaction makes. Such a relay only counts, and
	// needs no other field.
	silent bool

	events    *emitter
	step      *activeStep
	callIDs   callIDs
	rawDeltas bool
	vault     *secret.Vault // whose secrets go back into the text
	isJSON    bool

	textSent bool
	held     string   // text that may be the start of a mask
	received int      // bytes in this try
	pieces   int      // that they came in
	ids      []string // of this try's tool calls, by index
	stray    bool     // a delta named a call that had not started
}

// reset prepares for another try.
func (o *relay) reset() {
	o.held = ""
	o.received = 0
	o.pieces = 0
	o.ids = nil
	o.stray = false
}

// tokens estimates what was received. No piece is less than a token.
func (o *relay) tokens() int { return max(llm.EstimateTokens(o.received), o.pieces) }

func (o *relay) delta(delta llm.Delta) {
	o.received += len(delta.Text)
	o.pieces += min(len(delta.Text), 1)
	marksCall := delta.Kind == llm.DeltaCallStart || delta.Kind == llm.DeltaCallEnd
	if o.silent || delta.Text == "" && !marksCall {
		return
	}
	if (delta.Kind == llm.DeltaCallArguments || delta.Kind == llm.DeltaCallEnd) && (delta.Call < 0 || delta.Call >= len(o.ids)) {
		o.stray = true
		return
	}
	o.step.noteOutput()
	switch delta.Kind {
	case llm.DeltaText:
		o.textSent = true
		o.held += delta.Text
		o.release(o.vault.Settled(o.held))
	case llm.DeltaReasoning:
		o.events.emit(&Reasoning{Token: delta.Text})
		if o.rawDeltas {
			o.send(StreamEvent{Type: StreamReasoning, Content: delta.Text})
		}
	case llm.DeltaCallStart:
		id := o.callIDs.claim(delta.ID)
		o.ids = append(o.ids, id)
		o.send(StreamEvent{Type: StreamCallStart, ID: id, Name: delta.Name})
	case llm.DeltaCallArguments:
		o.send(StreamEvent{Type: StreamCallArguments, ID: o.ids[delta.Call], Content: delta.Text})
	case llm.DeltaCallEnd:
		o.send(StreamEvent{Type: StreamCallEnd, ID: o.ids[delta.Call]})
	}
}

// release sends the first bytes of the text that is held.
func (o *relay) release(length int) {
	if length == 0 {
		return
	}
	text := o.vault.Restore(o.held[:length], o.isJSON)
	o.held = o.held[length:]
	o.events.emit(&Token{Token: text})
	if o.rawDeltas {
		o.send(StreamEvent{Type: StreamText, Content: text})
	}
}

func (o *relay) send(event StreamEvent) {
	if !o.silent {
		o.events.emit(&ModelStream{Event: event})
	}
}

// complete sends what the provider did not stream, and returns the reply as the
// history keeps it: a message of our own, with unique call ids.
func (o *relay) complete(reply llm.Reply) (llm.Reply, error) {
	given := reply.Message
	if given == nil || reply.Stop == llm.StopError {
		return reply, llm.Errorf(llm.CodeProtocol, "the provider gave neither a reply nor an error")
	}
	if o.stray {
		return reply, llm.Errorf(llm.CodeProtocol, "the provider sent part of a tool call before its start")
	}
	if o.silent {
		return reply, nil
	}
	if !o.textSent {
		o.delta(llm.Delta{Kind: llm.DeltaText, Text: given.Text})
	}
	o.release(len(o.held))
	calls := slices.Clone(given.Calls)
	for i, call := range calls {
		if i == len(o.ids) {
			o.delta(llm.Delta{Kind: llm.DeltaCallStart, Call: i, ID: call.ID, Name: call.Name})
			o.delta(llm.Delta{Kind: llm.DeltaCallArguments, Call: i, Text: call.Arguments})
			o.delta(llm.Delta{Kind: llm.DeltaCallEnd, Call: i})
		}
		calls[i].ID = o.ids[i]
	}
	reply.Message = &llm.Message{Role: llm.RoleAssistant, Text: given.Text, Calls: calls, Native: given.Native}

	if reply.Stop != llm.StopLength && reply.Stop != llm.StopRefusal {
		reply.Stop = llm.StopEnd
		if len(calls) > 0 {
			reply.Stop = llm.StopToolCalls
		}
	}
	if reply.Usage != nil {
		o.send(StreamEvent{Type: StreamUsage, Usage: reply.Usage})
	}
	o.send(StreamEvent{Type: StreamDone, StopReason: reply.Stop})
	return reply, nil
}

// callIDs holds the ids that a conversation has used.
type callIDs map[string]bool

func callIDsIn(messages []*llm.Message) callIDs {
	used := callIDs{}
	for _, message := range messages {
		for _, call := range message.Calls {
			used[call.ID] = true
		}
	}
	return used
}

// claim returns id, or a new one if id is empty or has been used.
func (used callIDs) claim(id string) string {
	for n := len(used); id == "" || used[id]; n++ {
		id = "call_" + strconv.Itoa(n)
	}
	used[id] = true
	return id
}
