package agent

import (
	"context"

	"agentctl/pkg/agent/session"
	"agentctl/pkg/llm"
	"agentctl/pkg/secret"
)

// A conversation asks the model for the replies to a session, and keeps the
// session's history within the context window.
type conversation struct {
	session *session.Session
	caller  *modelCaller
	events  *emitter

	base      llm.Request // what all its requests have in common
	facts     string      // the end of the system prompt
	callIDs   callIDs
	rawDeltas bool
	vault     *secret.Vault
}

// nextReply asks for the next reply, compacting the history if it does not fit.
func (c *conversation) nextReply(ctx context.Context, step *activeStep) (llm.Reply, error) {
	if c.nearlyFull() {
		if err := c.compact(ctx, step, c.caller.model().ContextWindow); err != nil {
			return llm.Reply{}, err
		}
	}
	for {
		out := &relay{events: c.events, step: step, callIDs: c.callIDs, rawDeltas: c.rawDeltas, vault: c.vault, isJSON: c.base.Schema != nil}
		reply, err := c.caller.generate(ctx, step, c.nextRequest(), out)
		if !failedWith(err, llm.CodeContextOverflow) || out.textSent || !c.session.Compactable() {
			return reply, err
		}
		if err := c.compact(ctx, step, c.nextInputTokens()); err != nil {
			return llm.Reply{}, err
		}
	}
}

func (c *conversation) nextRequest() llm.Request {
	request := c.base
	request.System += c.facts
	request.Facts = c.facts
	request.Messages = c.session.Messages()
	return request
}

func (c *conversation) nextInputTokens() int { return c.caller.inputTokens(c.nextRequest()) }
