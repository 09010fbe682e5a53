package server

import (
	"cmp"
	"context"
	"encoding/json"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"agentctl/internal/output"
	"agentctl/pkg/agent"
)

// postRun starts a run, which lasts no longer than the serving context.
func (s *Server) postRun(serving context.Context, w http.ResponseWriter, r *http.Request) *httpError {
	if refused := s.runs.beginReading(); refused != nil {
		return refused
	}
	request, refused := readRequest(w, r)
	s.runs.endReading()
	if refused != nil {
		return refused
	}
	if s.options.Budget != nil {
		if err := s.options.Budget.Admit(); err != nil {
			return refuse(http.StatusPaymentRequired, "%v", err)
		}
	}
	ctx, cancel := context.WithCancelCause(serving)
	run := &run{cancel: cancel}
	if request.Detach {
		run.backlog = new(backlog)
	}
	if refused := s.runs.admit(run, request.Continue); refused != nil {
		cancel(nil)
		return refused
	}
	task := agent.Task{
		Text:      request.Task,
		Title:     request.Task,
		Session:   run.session,
		Workspace: s.options.Workspace,
		Budget:    s.options.Budget,
	}
	if run.session.IsEmpty() {
		task = task.Plus(s.options.Attached)
	}
	events := s.execute(ctx, run, task)
	if request.Detach {
		s.detach(w, r, events)
		return nil
	}

	defer context.AfterFunc(r.Context(), func() { s.runs.cancel(run, "the client has left") })()
	if mediaType := negotiate(r); mediaType != jsonType {
		relay(openStream(w, mediaType, 0), events)
		return nil
	}
	for event := range events {
		if done, ok := event.(*agent.Done); ok {
			respond(w, statusOf(done.Result), output.AppendResult(nil, done.Result))
		}
	}
	return nil
}

// execute returns the events of an admitted run, which must be read. Each has
// been recorded in the registry, so a client can act on what it sees at once.
// A reader that leaves cancels the run, whose last events are still recorded.
func (s *Server) execute(ctx context.Context, run *run, task agent.Task) iter.Seq[agent.Event] {
	return func(yield func(agent.Event) bool) {
		defer s.runs.active.Done()
		defer run.cancel(nil)
		reading := true
		for event := range s.agent.Stream(ctx, task) {
			if s.options.Observe != nil {
				s.options.Observe(event)
			}
			s.runs.record(run, event)
			if reading && !yield(event) {
				reading = false
				s.runs.cancel(run, "the client has stopped reading")
			}
		}
	}
}

// relay sends events at the client's pace.
func relay(out *stream, events iter.Seq[agent.Event]) {
	defer out.close()
	var line []byte
	for event := range events {
		line = output.AppendEvent(line[:0], event)
		if err := out.send(line); err != nil {
			return
		}
	}
}

// detach lets a run go on by itself, and tells the client where to follow it.
func (s *Server) detach(w http.ResponseWriter, r *http.Request, events iter.Seq[agent.Event]) {
	started := make(chan string, 1)
	go func() {
		for event := range events {
			if start, ok := event.(*agent.RunStart); ok {
				started <- start.RunID
			}
		}
	}()
	id := <-started
	address := url.URL{
		Scheme: "http", Host: cmp.Or(forwarded(r, "Host"), r.Host),
		Path: "/runs/" + id + "/events", RawQuery: "secret=" + s.secretOf(id),
	}
	if forwarded(r, "Proto") == "https" {
		address.Scheme = "https"
	}
	body, _ := json.Marshal(struct { // strings always encode
		RunID  string `json:"runId"`
		Events string `json:"events"`
	}{id, address.String()})
	respond(w, http.StatusAccepted, body)
}

// forwarded returns the first value of an X-Forwarded header, which is what the proxy nearest
// to the client saw.
func forwarded(r *http.Request, what string) string {
	first, _, _ := strings.Cut(r.Header.Get("X-Forwarded-"+what), ",")
	return strings.TrimSpace(first)
}

func (s *Server) deleteRun(w http.ResponseWriter, r *http.Request) *httpError {
	run, refused := s.runs.find(r.PathValue("id"))
	if refused != nil {
		return refused
	}
	s.runs.cancel(run, "the run was cancelled by a DELETE request")
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (s *Server) getEvents(w http.ResponseWriter, r *http.Request) *httpError {
	run, refused := s.runs.find(r.PathValue("id"))
	if refused != nil {
		return refused
	}
	if run.backlog == nil {
		return refuse(http.StatusNotFound, `that run's events were not kept; start a run with "detach": true`)
	}
	lastID, err := strconv.Atoi(cmp.Or(r.Header.Get("Last-Event-ID"), "0"))
	count, ended := run.backlog.extent()
	if err != nil || lastID < 0 || lastID > count {
		return refuse(http.StatusBadRequest, "Last-Event-ID is no id of this run; send one from 1 to %d, or none", count)
	}
	if ended && lastID == count {
		w.WriteHeader(http.StatusNoContent) // which tells an EventSource not to come back
		return nil
	}

	mediaType := sseType
	if negotiate(r) == ndjsonType {
		mediaType = ndjsonType
	}
	out := openStream(w, mediaType, lastID)
	defer out.close()
	for events := range run.backlog.follow(r.Context(), lastID) {
		if out.send(events...) != nil || r.Method == http.MethodHead {
			break
		}
	}
	return nil
}
