// Package telemetry exports runs as OpenTelemetry spans over OTLP/HTTP. It is one
// more reader of the events, and follows the conventions for generative AI.
//
// Call [Start], give each event to [Tracer.Observe], and end with [Tracer.Close]. A new attribute
// goes in run.go, and a new variable in settings.go. A run's usage and cost include those of its
// children, so add up either the chat spans or the top runs, and not both.
package telemetry

import (
	"sync"

	"agentctl/pkg/agent"
)

// A Tracer turns events into spans. It is safe for concurrent use.
type Tracer struct {
	sender *sender

	mu   sync.Mutex
	runs map[string]*run // those under way, children too
}

// Start returns a Tracer, or nil unless the standard variables ask for one.
// An error that comes with a Tracer is only a warning.
func Start(getenv func(string) string, version string) (*Tracer, error) {
	settings, err := readSettings(getenv, version)
	if err != nil || settings.url == "" {
		return nil, err
	}
	return &Tracer{sender: startSender(settings), runs: map[string]*run{}}, settings.caveat
}

// Observe takes the next event of a run. taskID is its id in a batch, or empty.
// It never waits for the collector.
func (t *Tracer) Observe(taskID string, event agent.Event) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.observe(event, origin{parent: t.sender.parent, agent: "agentctl", taskID: taskID})
}

// An origin holds the facts for a run's span that its own events lack.
type origin struct {
	parent        spanContext
	agent, taskID string
}

func (t *Tracer) observe(event agent.Event, from origin) {
	id := event.Head().RunID
	if start, ok := event.(*agent.RunStart); ok {
		t.runs[id] = startRun(start, from, t.sender)
	}
	r := t.runs[id]
	if r == nil {
		return
	}
	switch event := event.(type) {
	case *agent.Child:
		t.observe(event.Event, origin{parent: r.spanOfCall(event.CallID), agent: event.Name})
	case *agent.Done:
		r.end(event.Result)
		delete(t.runs, id)
	default:
		r.observe(event)
	}
}

// Close sends the spans that are left, for 1.5 seconds at most. Its error says
// what was lost.
func (t *Tracer) Close() error { return t.sender.close() }
