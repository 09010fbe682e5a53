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
	// One backlog may take a quarter of that, so that it leaves room for the others.
	backlogShares = 4

	// What a run and an event take in memory, beside their text.
	runOverhead   = 2 << 10
	eventOverhead = 48
)

// A run is the server's record of one run of the agent.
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
func (reg *registry) beginReading() *httpError {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	if reg.running+reg.reading >= reg.maxRuns {
		return reg.full()
	}
	reg.reading++
	return nil
}

func (reg *registry) endReading() {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	reg.reading--
}

func (reg *registry) full() *httpError {
	return refuse(http.StatusTooManyRequests, "%d runs are under way, which is --max-runs; try again soon", reg.maxRuns)
}

// admit gives a run a slot, and a conversation: a new one, or a copy of that of
// an earlier run.
func (reg *registry) admit(r *run, earlierID *string) *httpError {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	r.session = new(agent.Session)
	if earlierID != nil {
		earlier, refused := reg.lookUp(*earlierID)
		if refused != nil {
			return refused
		}
		if earlier.finishedAt.IsZero() {
			return refuse(http.StatusConflict, "that run is still under way; wait for its done event, or cancel it")
		}
		r.session = earlier.session.Fork()
	}
	if reg.closed {
		return refuse(http.StatusServiceUnavailable, "the server is stopping; try again when it is back")
	}
	if reg.running >= reg.maxRuns {
		return reg.full()
	}
	reg.running++
	reg.active.Add(1)
	return nil
}

// close admits no more runs.
func (reg *registry) close() {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	reg.closed = true
}

// cancel ends a run. It leaves a finished one alone, because its last hooks may still be running.
func (reg *registry) cancel(r *run, why string) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	if r.finishedAt.IsZero() {
		r.cancel(agent.Errorf(agent.CodeCancelled, "%s", why))
	}
}

func (reg *registry) find(id string) (*run, *httpError) {
	reg.mu.Lock()
	defer reg.mu.Unlock()
	return reg.lookUp(id)
}

// lookUp is find for a caller that holds the lock.
func (reg *registry) lookUp(id string) (*run, *httpError) {
	reg.prune()
	if r, ok := reg.byID[id]; ok {
		return r, nil
	}
	return nil, refuse(http.StatusNotFound, "there is no run %.40q, or it is no longer kept; start a new one", id)
}

// record takes in an event of a run. The first makes the run known by its id, the last frees
// its slot, and each goes to the backlog of a detached run.
func (reg *registry) record(r *run, event agent.Event) {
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

	reg.mu.Lock()
	defer reg.mu.Unlock()
	if first {
		r.id = event.Head().RunID
		reg.byID[r.id] = r
	}
	if last {
		grown += r.session.Size() + runOverhead
		r.finishedAt = time.Now()
		reg.finished = append(reg.finished, r)
		reg.running--
	}
	r.bytes += grown
	reg.bytes += grown
	reg.prune()
	if r.backlog == nil {
		return
	}
	r.backlog.add(line, last)
	// An event is never dropped. The run ends instead, and its last events say why.
	switch {
	case last: // to cancel now would only cut its hooks short
	case r.bytes > reg.maxBytes/backlogShares:
		r.cancel(agent.Errorf(agent.CodeIO, `the run's events outgrew what is kept of one detached run; stream it without "detach"`))
	case reg.bytes > reg.maxBytes:
		r.cancel(agent.Errorf(agent.CodeIO,
			`the events of all detached runs outgrew what is kept; start fewer at once, or stream without "detach"`))
	}
}

// prune forgets the finished runs that are too old, or for which there is no room.
func (reg *registry) prune() {
	for len(reg.finished) > 0 && (reg.bytes > reg.maxBytes || time.Since(reg.finished[0].finishedAt) > keepFinished) {
		oldest := reg.finished[0]
		reg.finished[0] = nil // so that it can be collected
		reg.finished = reg.finished[1:]
		reg.bytes -= oldest.bytes
		delete(reg.byID, oldest.id)
	}
}
