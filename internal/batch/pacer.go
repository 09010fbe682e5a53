package batch

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
)

const (
	defaultPause = 500 * time.Millisecond
	// Like a single run, a batch does not sit out a longer wait than this.
	longestPause = 2 * time.Minute
	// shortestBan is how long a fallback stands in before the model is tried again.
	shortestBan = 10 * time.Second

	// After a 429 requests go out one by one, with a gap that doubles with each
	// further 429 and shrinks with each success.
	firstGap   = 20 * time.Millisecond
	longestGap = time.Second
)

// A pacer spaces the calls that all runs make to one model.
type pacer struct {
	llm.Provider
	interval  time.Duration // the least time between two calls
	turnstile chan struct{} // full while a call waits for its time
	// maxRefusals is how many 429s in a row are sat out. Without a limit, each run
	// would use up its retries in turn before it reached a fallback.
	maxRefusals int

	mu       sync.Mutex
	next     time.Time
	gap      time.Duration
	slowedAt time.Time
	refusals int        // the number of 429s in a row
	banErr   *llm.Error // what calls get until banEnd
	banEnd   time.Time
}

func newPacer(provider llm.Provider, perMinute float64, maxRefusals int) *pacer {
	p := &pacer{Provider: provider, turnstile: make(chan struct{}, 1), maxRefusals: maxRefusals}
	if perMinute > 0 {
		p.interval = time.Duration(min(float64(time.Minute)/perMinute, 1<<62))
	}
	return p
}

// A ticket is a turn that was waited for before a run began, so that the queue
// does not eat into the run's timeout. It travels in the run's context.
// Attempts share it, and only one of them may use it.
type ticket struct{ used atomic.Bool }

type ticketKey struct{ *pacer }

// reserve waits for a turn, and returns a context whose first call has it.
func (p *pacer) reserve(wait, run context.Context) context.Context {
	if p.wait(wait) != nil {
		return run
	}
	return context.WithValue(run, ticketKey{p}, new(ticket))
}

func (p *pacer) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	if ticket, ok := ctx.Value(ticketKey{p}).(*ticket); !ok || ticket.used.Swap(true) {
		if err := p.wait(ctx); err != nil {
			return llm.Reply{}, err
		}
	}
	sent := time.Now()
	reply, err := p.Provider.Generate(ctx, req, emit)
	p.adapt(sent, err)
	return reply, err
}

// wait blocks until the next call may go out. It fails at once while the model is banned.
func (p *pacer) wait(ctx context.Context) error {
	select {
	case p.turnstile <- struct{}{}:
		defer func() { <-p.turnstile }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for {
		delay, err := p.claim()
		if delay <= 0 {
			return err
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// claim takes the turn that is due, or says how long to wait for the next.
func (p *pacer) claim() (time.Duration, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	if now.Before(p.banEnd) {
		return 0, p.banErr
	}
	if now.Before(p.next) {
		return p.next.Sub(now), nil
	}
	p.next = now.Add(max(p.interval, p.gap))
	return 0, nil
}

// adapt speeds up after a success, and slows down after a 429.
func (p *pacer) adapt(sent time.Time, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if err == nil {
		p.gap = (p.gap * 9 / 10).Truncate(100 * time.Microsecond)
		p.refusals = 0
		return
	}
	failure, ok := errors.AsType[*llm.Error](err)
	if !ok || failure.Code != llm.CodeRateLimit {
		return
	}
	now := time.Now()
	if failure.RetryAfter > longestPause {
		p.banErr = failure
		p.banEnd = now.Add(failure.RetryAfter)
		return
	}
	if resume := now.Add(max(failure.RetryAfter, defaultPause)); resume.After(p.next) {
		p.next = resume
	}
	if sent.After(p.slowedAt) { // calls that were refused together count once
		p.gap = min(max(2*p.gap, firstGap), longestGap)
		p.slowedAt = now
		p.refusals++
	}
	if p.refusals > p.maxRefusals {
		final := *failure
		final.RetryAfter = 2 * longestPause // no run waits that long, so each goes to its fallback
		p.banErr = &final
		p.banEnd = now.Add(max(failure.RetryAfter, shortestBan))
	}
}

// modelsOf returns pointers to all models of config: the main one, its fallbacks, then the rest.
// It first copies the lists that hold them, so the caller may change the models.
func modelsOf(config *agent.Config) []*llm.Model {
	config.Fallbacks = slices.Clone(config.Fallbacks)
	config.SubAgents = slices.Clone(config.SubAgents)
	models := []*llm.Model{&config.Model}
	for i := range config.Fallbacks {
		models = append(models, &config.Fallbacks[i])
	}
	for i, sub := range config.SubAgents {
		if sub.Model != nil {
			config.SubAgents[i].Model = new(*sub.Model)
			models = append(models, config.SubAgents[i].Model)
		}
	}
	config.Escalate = slices.Clone(config.Escalate)
	for i := range config.Escalate {
		models = append(models, &config.Escalate[i])
	}
	if config.Reviewer != nil {
		config.Reviewer = new(*config.Reviewer)
		models = append(models, config.Reviewer)
	}
	return models
}
