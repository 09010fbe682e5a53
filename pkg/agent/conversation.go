package agent

import (
	"context"
	"slices"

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
	facts     string
	callIDs   callIDs
	rawDeltas bool
	vault     *secret.Vault

	// taskWithFacts is made once for each task, since a provider caches each message's encoding.
	task, taskWithFacts *llm.Message
}

// nextReply asks for the next reply, compacting the history if it does not fit.
func (c *conversation) nextReply(ctx context.Context, step *activeStep) (llm.Reply, error) {
	if c.nearlyFull() {
		if err := c.compact(ctx, step, c.caller.model().ContextWindow); err != nil {
			return llm.Reply{}, err
		}
	}
	for {
		out := &replyStream{
			events:    c.events,
			step:      step,
			callIDs:   c.callIDs,
			rawDeltas: c.rawDeltas,
			vault:     c.vault,
			isJSON:    c.base.Schema != nil,
		}
		reply, err := c.caller.generate(ctx, step, c.nextRequest(), out)
		mayCompact := !out.textSent && c.session.Compactable()
		if !failedWith(err, llm.CodeContextOverflow) || !mayCompact {
			return reply, err
		}
		if err := c.compact(ctx, step, c.nextInputTokens()); err != nil {
			return llm.Reply{}, err
		}
	}
}

func (c *conversation) nextRequest() llm.Request {
	request := c.base
	request.Messages = c.session.Messages()
	if c.facts == "" {
		return request
	}
	return c.withFacts(request)
}

// withFacts adds the facts where they do not spoil the provider's cache, after all that other
// runs have in common: at the end of the system prompt, or of a task that has a shared start.
// The session keeps the task without them.
func (c *conversation) withFacts(request llm.Request) llm.Request {
	request.Facts = "\n\n" + c.facts
	task := request.Messages[0]
	if task.Shared == nil {
		if request.System == "" {
			request.Facts = c.facts
		}
		request.System += request.Facts
		return request
	}
	if c.task != task {
		c.task = task
		c.taskWithFacts = &llm.Message{Role: task.Role, Text: task.Text + request.Facts, Files: task.Files, Shared: task.Shared}
	}
	request.Messages = slices.Concat([]*llm.Message{c.taskWithFacts}, request.Messages[1:])
	return request
}

func (c *conversation) nextInputTokens() int { return c.caller.inputTokens(c.nextRequest()) }
