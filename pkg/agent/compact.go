package agent

import (
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/clip"
)

const (
	// compactAtShare of the context window leaves room for the reply.
	compactAtShare = 0.8
	// A transcript this short that still does not fit will not fit in halves.
	minTranscriptBytes = 1024
)

// nearlyFull reports whether to compact before the next call. It is not worth
// it when the task, which is kept whole, is nearly all that there is.
func (r *run) nearlyFull() bool {
	window := r.model().ContextWindow
	if window == 0 || !r.session.compactable() {
		return false
	}
	tokens := r.inputTokens(r.nextRequest())
	return float64(tokens) > compactAtShare*float64(window) && tokens-r.fixedTokens() > window/10
}

// fixedTokens is the part of a request that compaction cannot shorten.
func (r *run) fixedTokens() int {
	return r.request.EstimateTokens() + llm.EstimateTokens(len(r.facts)) + r.session.task.EstimateTokens()
}

// compact replaces all history but the task with a summary. The latest step is
// quoted whole if it is small. It is quoted rather than kept because vendors
// sign a reply together with what came before it.
func (r *run) compact(window int) error {
	before := r.inputTokens(r.nextRequest())
	older, latest := r.session.history(), ""
	if n := len(older); n > 3 && older[n-1].Role == llm.RoleTool {
		if text := r.transcript(older[n-2:]); llm.EstimateTokens(len(text)) < (window-r.fixedTokens())/4 {
			older, latest = older[:n-2], text
		}
	}
	summary, err := r.summarize("", r.transcript(older))
	if err != nil {
		return err
	}
	message := &llm.Message{Role: llm.RoleUser, Text: summaryMessage(summary+r.reminders(window), latest)}
	if err := r.session.store(record{Kind: recordSummary, Message: message}); err != nil {
		return err
	}
	r.undercount = 0
	r.emit(&Compaction{TokensBefore: before, TokensAfter: r.inputTokens(r.nextRequest())})
	r.failOn(CodeCompaction, "the history outgrew the context window")
	return interruption(r.ctx)
}

// summarize folds transcript into notes, half by half if it does not fit at once.
func (r *run) summarize(notes, transcript string) (string, error) {
	prompt := &llm.Message{Role: llm.RoleUser, Text: summaryPrompt(r.session.task.Text, notes, transcript)}
	request := llm.Request{Messages: []*llm.Message{prompt}, Options: r.config.Options}
	request.MaxTokens = 0 // that limit is meant for answers

	reply, err := r.generate(request, &relay{run: r, silent: true})
	cutShort := err == nil && reply.Stop == llm.StopLength
	if (failedWith(err, llm.CodeContextOverflow) || cutShort) && len(transcript) > minTranscriptBytes {
		middle := len(clip.Whole(transcript[:len(transcript)/2]))
		if notes, err = r.summarize(notes, transcript[:middle]); err != nil {
			return "", err
		}
		return r.summarize(notes, transcript[middle:])
	}
	if err != nil {
		return "", err
	}
	if cutShort || reply.Stop == llm.StopRefusal || strings.TrimSpace(reply.Message.Text) == "" {
		return "", Errorf(Code(llm.CodeContextOverflow), "the history outgrew the context window, and the model gave no summary of it; use a model with a larger window")
	}
	return reply.Message.Text, nil
}

func (r *run) transcript(messages []*llm.Message) string {
	var text strings.Builder
	for _, message := range slices.DeleteFunc(slices.Clone(messages), func(m *llm.Message) bool { return m == r.session.task }) {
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
