package agent

import (
	"slices"
	"strconv"

	"agentctl/pkg/llm"
	"agentctl/pkg/secret"
)

// A replyStream turns the deltas of a model call into events.
type replyStream struct {
	// silent is for the calls that compaction makes. Such a stream only counts, and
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
	received int      // bytes of the current model call
	pieces   int      // how many deltas those bytes came in
	ids      []string // of the reply's tool calls, by index
	stray    bool     // a delta named a call that had not started
}

// reset prepares for a retry.
func (s *replyStream) reset() {
	s.held = ""
	s.received = 0
	s.pieces = 0
	s.ids = nil
	s.stray = false
}

// tokens estimates what was received. No piece is less than a token.
func (s *replyStream) tokens() int { return max(llm.EstimateTokens(s.received), s.pieces) }

func (s *replyStream) delta(delta llm.Delta) {
	s.received += len(delta.Text)
	s.pieces += min(len(delta.Text), 1)
	marksCall := delta.Kind == llm.DeltaCallStart || delta.Kind == llm.DeltaCallEnd
	isEmpty := delta.Text == "" && !marksCall
	if s.silent || isEmpty {
		return
	}
	continuesCall := delta.Kind == llm.DeltaCallArguments || delta.Kind == llm.DeltaCallEnd
	if continuesCall && (delta.Call < 0 || delta.Call >= len(s.ids)) {
		s.stray = true
		return
	}
	s.step.noteOutput()
	switch delta.Kind {
	case llm.DeltaText:
		s.textSent = true
		s.held += delta.Text
		s.release(s.vault.Settled(s.held))
	case llm.DeltaReasoning:
		s.events.emit(&Reasoning{Token: delta.Text})
		if s.rawDeltas {
			s.send(StreamEvent{Type: StreamReasoning, Content: delta.Text})
		}
	case llm.DeltaCallStart:
		id := s.callIDs.claim(delta.ID)
		s.ids = append(s.ids, id)
		s.send(StreamEvent{Type: StreamCallStart, ID: id, Name: delta.Name})
	case llm.DeltaCallArguments:
		s.send(StreamEvent{Type: StreamCallArguments, ID: s.ids[delta.Call], Content: delta.Text})
	case llm.DeltaCallEnd:
		s.send(StreamEvent{Type: StreamCallEnd, ID: s.ids[delta.Call]})
	}
}

// release sends the first bytes of the text that is held.
func (s *replyStream) release(length int) {
	if length == 0 {
		return
	}
	text := s.vault.Restore(s.held[:length], s.isJSON)
	s.held = s.held[length:]
	s.events.emit(&Token{Token: text})
	if s.rawDeltas {
		s.send(StreamEvent{Type: StreamText, Content: text})
	}
}

func (s *replyStream) send(event StreamEvent) {
	if !s.silent {
		s.events.emit(&ModelStream{Event: event})
	}
}

// complete sends what the provider did not stream, and returns the reply as the
// history keeps it: a message of our own, with unique call ids.
func (s *replyStream) complete(reply llm.Reply) (llm.Reply, error) {
	given := reply.Message
	if given == nil || reply.Stop == llm.StopError {
		return reply, llm.Errorf(llm.CodeProtocol, "the provider gave neither a reply nor an error")
	}
	if s.stray {
		return reply, llm.Errorf(llm.CodeProtocol, "the provider sent part of a tool call before its start")
	}
	if s.silent {
		return reply, nil
	}
	if !s.textSent {
		s.delta(llm.Delta{Kind: llm.DeltaText, Text: given.Text})
	}
	s.release(len(s.held))
	calls := slices.Clone(given.Calls)
	for i, call := range calls {
		if i == len(s.ids) {
			s.delta(llm.Delta{Kind: llm.DeltaCallStart, Call: i, ID: call.ID, Name: call.Name})
			s.delta(llm.Delta{Kind: llm.DeltaCallArguments, Call: i, Text: call.Arguments})
			s.delta(llm.Delta{Kind: llm.DeltaCallEnd, Call: i})
		}
		calls[i].ID = s.ids[i]
	}
	reply.Message = &llm.Message{Role: llm.RoleAssistant, Text: given.Text, Calls: calls, Native: given.Native}

	if reply.Stop != llm.StopLength && reply.Stop != llm.StopRefusal {
		reply.Stop = llm.StopEnd
		if len(calls) > 0 {
			reply.Stop = llm.StopToolCalls
		}
	}
	if reply.Usage != nil {
		s.send(StreamEvent{Type: StreamUsage, Usage: reply.Usage})
	}
	s.send(StreamEvent{Type: StreamDone, StopReason: reply.Stop})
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
