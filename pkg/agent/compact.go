package agent

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
	"agentctl/pkg/x/clip"
)

const (
	// compactAtShare of the context window leaves room for the reply.
	compactAtShare = 0.8
	// A transcript this short that still does not fit will not fit in halves.
	minTranscriptBytes = 1024
)

// nearlyFull reports whether to compact before the next call.
func (c *conversation) nearlyFull() bool {
	window := c.caller.model().ContextWindow
	if window == 0 || !c.session.Compactable() {
		return false
	}
	tokens := c.nextInputTokens()
	if float64(tokens) <= compactAtShare*float64(window) {
		return false
	}
	// A summary gains little if the task, which is kept whole, is nearly all that there is.
	return tokens-c.fixedTokens() > window/10
}

// fixedTokens is the part of a request that compaction cannot shorten.
func (c *conversation) fixedTokens() int {
	return c.base.EstimateTokens() + llm.EstimateTokens(len(c.facts)) + c.session.Task().EstimateTokens()
}

// compact replaces all history but the task with a summary. The latest step is
// quoted whole if it is small. It is quoted rather than kept because vendors
// sign a reply together with what came before it.
func (c *conversation) compact(ctx context.Context, step *activeStep, window int) error {
	before := c.nextInputTokens()
	older := c.session.Messages()
	latest := ""
	if n := len(older); n > 3 && older[n-1].Role == llm.RoleTool {
		text := c.transcript(older[n-2:])
		if llm.EstimateTokens(len(text)) < (window-c.fixedTokens())/4 {
			older = older[:n-2]
			latest = text
		}
	}
	summary, err := c.summarize(ctx, step, "", c.transcript(older))
	if err != nil {
		return err
	}
	summary += c.reminders(window)
	if err := c.session.Compact(summaryMessage(summary, latest)); err != nil {
		return err
	}
	c.caller.resetEstimate()
	c.events.emit(&Compaction{TokensBefore: before, TokensAfter: c.nextInputTokens()})
	c.events.failIfListed(CodeCompaction, "the history outgrew the context window")
	return interruption(ctx)
}

// reminders returns the notes that tools want repeated after a summary: the latest ones,
// as far as they fit in a quarter of the room that the window has left.
func (c *conversation) reminders(window int) (text string) {
	room := (window - c.fixedTokens()) / 4
	for _, reminder := range slices.Backward(c.session.Recall(tools.Reminder)) {
		fits := llm.EstimateTokens(len(text)+len(reminder.Value)) < room
		if fits && !strings.Contains(text, reminder.Value) {
			text = "\n\n" + reminder.Value + text
		}
	}
	return text
}

// summarize folds transcript into notes, half by half if it does not fit at once.
func (c *conversation) summarize(ctx context.Context, step *activeStep, notes, transcript string) (string, error) {
	prompt := &llm.Message{Role: llm.RoleUser, Text: summaryPrompt(c.session.Task().Text, notes, transcript)}
	request := llm.Request{Messages: []*llm.Message{prompt}, Options: c.base.Options}
	request.MaxTokens = 0 // that limit is meant for answers

	reply, err := c.askForSummary(ctx, step, request)
	cutShort := err == nil && reply.Stop == llm.StopLength
	tooLong := failedWith(err, llm.CodeContextOverflow) || cutShort
	if tooLong && len(transcript) > minTranscriptBytes {
		middle := len(clip.Whole(transcript[:len(transcript)/2]))
		notes, err = c.summarize(ctx, step, notes, transcript[:middle])
		if err != nil {
			return "", err
		}
		return c.summarize(ctx, step, notes, transcript[middle:])
	}
	if err != nil {
		return "", err
	}
	if cutShort || reply.Stop == llm.StopRefusal || strings.TrimSpace(reply.Message.Text) == "" {
		return "", Errorf(Code(llm.CodeContextOverflow),
			"the history outgrew the context window, and the model gave no summary of it; use a model with a larger window")
	}
	return reply.Message.Text, nil
}

// askForSummary asks again after an empty reply, as far as the run's retries go.
func (c *conversation) askForSummary(ctx context.Context, step *activeStep, request llm.Request) (llm.Reply, error) {
	for retries := 0; ; retries++ {
		reply, err := c.caller.generate(ctx, step, request, &replyStream{silent: true})
		if err != nil {
			return reply, err
		}
		isEmpty := reply.Stop != llm.StopLength && strings.TrimSpace(reply.Message.Text) == ""
		if !isEmpty || retries >= c.caller.maxRetries {
			return reply, nil
		}
	}
}

func (c *conversation) transcript(messages []*llm.Message) string {
	var text strings.Builder
	for _, message := range messages {
		if message == c.session.Task() {
			continue
		}
		if message.Text != "" {
			fmt.Fprintf(&text, "[%s] %s\n", message.Role, message.Text)
		}
		for _, file := range message.Files {
			fmt.Fprintf(&text, "[attachment] %s\n", file.Name)
		}
		for _, call := range message.Calls {
			fmt.Fprintf(&text, "[call] %s %s\n", call.Name, call.Arguments)
		}
		for _, result := range message.Results {
			fmt.Fprintf(&text, "[result of %s] %s\n", result.Name, result.Text)
		}
	}
	return text.String()
}
