package server

import (
	"context"
	"net/http"
	"sync"
	"time"

	"agentctl/internal/output"
	"agentctl/pkg/agent"
)

const (
	keepFinished = 10 * time.Minute
	// maxKeptBytes covers all backlogs and the conversations of finished runs.
	maxKeptBytes = 128 << 20
	// One run gets a share of that, so as not to take the room of all others.
	backlogShares = 4

	// What a run and an event take in memory, beside their text.
	runOverhead   = 2 << 10
	eventOverhead = 48
)

type run struct {
	cancel  context.CancelCauseFunc
	session *agent.Session // the run's own until it has finished
	backlog *backlog       // nil unless detached

	// The registry's lock guards these.
	id         string
	bytes      int
	finishedAt time.Time
}

// A registry knows the runs under way, and those that finished not long ago.
type registry struct {
	maxRuns, maxBytes int
	// active counts a run until its hooks have returned, too.
	active sync.WaitGroup

	mu       sync.Mutex
	byID     map[string]*run
	finished []*run // oldest first
	running  int
	reading  int // requests whose bodies are on their way
	bytes    int
	closed   bool
}

func newRegistry(maxRuns, maxBytes int) *registry {
	return &registry{maxRuns: maxRuns, maxBytes: maxBytes, byID: map[string]*run{}}
}

// beginReading refuses a request that would find no slot, before its body takes memory.
func (g *registry) beginReading() *refusal {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.running+g.reading >= g.maxRuns {
		return g.full()
	}
	g.reading++
	return nil
}

func (g *registry) endReading() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.reading--
}

func (g *registry) full() *refusal {
	return refuse(http.StatusTooManyRequests, "%d runs are under way, which is --max-runs; try again soon", g.maxRuns)
}

// admit gives a run a slot, and a conversation: a new one, or a copy of that of
// an earlier run.
func (g *registry) admit(r *run, earlierID *string) *refusal {
	g.mu.Lock()
	defer g.mu.Unlock()
	r.session = new(agent.Session)
	if earlierID != nil {
		earlier, refused := g.lookUp(*earlierID)
		if refused != nil {
			return refused
		}
		if earlier.finishedAt.IsZero() {
			return refuse(http.StatusConflict, "that run is still under way; wait for its done event, or cancel it")
		}
		r.session = earlier.session.Fork()
	}
	if g.closed {
		return refuse(http.StatusServiceUnavailable, "the server is stopping; try again when it is back")
	}
	if g.running >= g.maxRuns {
		return g.full()
	}
	g.running++
	g.active.Add(1)
	return nil
}

// close admits no more runs.
func (g *registry) close() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
}

// cancel leaves a finished run alone, whose last hooks may still be at work.
func (g *registry) cancel(r *run, why string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if r.finishedAt.IsZero() {
		r.cancel(agent.Errorf(agent.CodeCancelled, "%s", why))
	}
}

func (g *registry) find(id string) (*run, *refusal) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.lookUp(id)
}

func (g *registry) lookUp(id string) (*run, *refusal) {
	g.prune()
	if r, ok := g.byID[id]; ok {
		return r, nil
	}
	return nil, refuse(http.StatusNotFound, "there is no run %.40q, or it is no longer kept; start a new one", id)
}

// enter takes note of one of a run's events.
func (g *registry) enter(r *run, event agent.Event) {
	_, first := event.(*agent.RunStart)
	_, last := event.(*agent.Done)
	if r.backlog == nil && !first && !last {
		return
	}
	var line []byte
	grown := 0
	if r.backlog != nil {
		line = output.AppendEvent(nil, event)
		grown = cap(line) + eventOverhead
	}

	g.mu.Lock()
	defer g.mu.Unlock()
	if first {
		r.id = event.Head().RunID
		g.byID[r.id] = r
	}
	if last {
		grown += r.session.Size() + runOverhead
		r.finishedAt, g.finished = time.Now(), append(g.finished, r)
		g.running--
	}
	r.bytes += grown
	g.bytes += grown
	g.prune()
	if r.backlog == nil {
		return
	}
	// An event is never dropped. The run ends instead, and its last events say why.
	switch r.backlog.add(line, last); {
	case last: // to cancel now would only cut its hooks short
	case r.bytes > g.maxBytes/backlogShares:
		r.cancel(agent.Errorf(agent.CodeIO, `the run's events outgrew what is kept of one detached run; stream it without "detach"`))
	case g.bytes > g.maxBytes:
		r.cancel(agent.Errorf(agent.CodeIO, `the events of all detached runs outgrew what is kept; start fewer at once, or stream without "detach"`))
	}
}

// prune forgets the finished runs that are too old, or for which there is no room.
func (g *registry) prune() {
	for len(g.finished) > 0 && (g.bytes > g.maxBytes || time.Since(g.finished[0].finishedAt) > keepFinished) {
		oldest := g.finished[0]
		g.finished[0], g.finished = nil, g.finished[1:]
		g.bytes -= oldest.bytes
		delete(g.byID, oldest.id)
	}
}
