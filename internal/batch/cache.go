package batch

import (
	"context"
	"strings"
	"sync"
	"time"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
)

const (
	// fewestCachedTokens is the shortest prompt that any vendor caches.
	fewestCachedTokens = 512
	// longestWarmUp keeps a first run that is slow to call its model from holding up the rest.
	longestWarmUp = 15 * time.Second
)

// sharedStart returns how much of its start every task has in common once it is put
// after the attachments, or nil if that is too little to cache.
func sharedStart(options Options, p parser, system string) *llm.Prefix {
	start := agent.Task{Text: p.commonText()}.After(options.Attached)
	// A cut inside a line could change how the model reads it.
	start.Text = start.Text[:strings.LastIndexByte(start.Text, '\n')+1]
	request := llm.Request{System: system, Messages: []*llm.Message{{Text: start.Text, Files: start.Files}}}
	if request.EstimateTokens() < fewestCachedTokens {
		return nil
	}
	return &llm.Prefix{Bytes: len(start.Text), Files: len(start.Files)}
}

// commonText returns what the text of every task starts with.
func (p parser) commonText() (text string) {
	if p.instruction != "" {
		text = p.instruction + "\n\n"
	}
	if p.template != nil {
		text += p.template[0]
	}
	return text
}

// A warmUp lets the first request fill the vendor's cache before others are sent. They
// would each pay to fill it too.
type warmUp struct {
	llm.Provider
	done chan struct{}
	end  func()
}

func newWarmUp(provider llm.Provider) *warmUp {
	done := make(chan struct{})
	return &warmUp{Provider: provider, done: done, end: sync.OnceFunc(func() { close(done) })}
}

// Generate ends the warm-up as soon as a reply begins, since its prompt is cached by then.
func (w *warmUp) Generate(ctx context.Context, request llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	defer w.end()
	return w.Provider.Generate(ctx, request, func(delta llm.Delta) {
		w.end()
		emit(delta)
	})
}

// wait blocks, after a run has started, until the next run may start. ended is closed when the
// first is over. A nil warmUp never blocks.
func (w *warmUp) wait(ctx context.Context, ended <-chan struct{}) {
	if w == nil {
		return
	}
	select {
	case <-w.done:
	case <-ended: // it called no model, so the next run takes its place
	case <-ctx.Done():
	case <-time.After(longestWarmUp):
		w.end()
	}
}
