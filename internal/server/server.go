// Package server offers an agent's runs over HTTP, as Server-Sent Events, as
// NDJSON or as one result. Call [New] and then [Server.Serve].
//
// A new endpoint is a row in Server.routes. The handlers are in runs.go, tokens and origins are
// checked in access.go, and registry.go keeps the runs in memory; nothing outlasts a restart.
//
// A run that streams to its client goes at that client's pace, and is cancelled if the client
// leaves. A detached run never waits: its events go to a backlog that any number of clients read.
package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"log"
	"net"
	"net/http"
	"time"

	"agentctl/pkg/agent"
	"agentctl/pkg/workspace"
)

// DefaultMaxRuns is what the zero value of Options.MaxRuns stands for.
const DefaultMaxRuns = 256

const (
	headerTimeout  = 10 * time.Second
	requestTimeout = 30 * time.Second
	writeTimeout   = 30 * time.Second
	idleTimeout    = 2 * time.Minute
	// stopGrace is how long clients have to take their last events.
	stopGrace = 5 * time.Second

	maxHeaderBytes = 32 << 10
)

// Options describe a server. The functions are optional, and called concurrently.
type Options struct {
	Token   string // required
	MaxRuns int
	// AllowOrigins lists the origins whose pages may call, or "*" for all.
	AllowOrigins []string

	// Attached follows the task that begins a conversation.
	Attached agent.Task
	// Workspace is where the runs work; it may be nil.
	Workspace *workspace.Workspace
	// Budget is shared by all runs; it may be nil.
	Budget *agent.Budget
	// Observe sees every event of every run before its client does.
	Observe func(agent.Event)
	// ErrorLog takes the faults of connections.
	ErrorLog *log.Logger

	keptBytes int // for tests; 0 means maxKeptBytes
}

// A Server serves the runs of one agent.
type Server struct {
	agent   *agent.Agent
	options Options
	origins []string
	secret  []byte // signs the URLs of events
	runs    *registry
}

// New returns a Server, or an *agent.Error with agent.CodeUsage.
func New(a *agent.Agent, options Options) (*Server, error) {
	if err := checkToken(options.Token); err != nil {
		return nil, err
	}
	origins, err := parseOrigins(options.AllowOrigins)
	if err != nil {
		return nil, err
	}
	return &Server{
		agent: a, options: options, origins: origins, secret: []byte(rand.Text()),
		runs: newRegistry(cmp.Or(options.MaxRuns, DefaultMaxRuns), cmp.Or(options.keptBytes, maxKeptBytes)),
	}, nil
}

// Serve answers requests until ctx ends. Then it cancels every run with the
// cause of ctx, gives each open stream its last events, and returns nil.
func (s *Server) Serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	web := &http.Server{
		Handler:           s.routes(ctx),
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       requestTimeout,
		WriteTimeout:      requestTimeout + writeTimeout, // until a response sets its own
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		ErrorLog:          s.options.ErrorLog,
	}
	failed := make(chan error, 1)
	go func() { failed <- web.Serve(listener) }()

	var err error
	select {
	case cause := <-failed:
		err = agent.Errorf(agent.CodeIO, "cannot accept connections: %v", cause)
		stop()
	case <-ctx.Done():
	}
	s.runs.close()
	grace, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopGrace)
	defer cancel()
	if web.Shutdown(grace) != nil {
		web.Close()
	}
	s.runs.active.Wait()
	return err
}

// routes returns the handler of all requests. Runs end when ctx does.
func (s *Server) routes(ctx context.Context) http.Handler {
	mux := http.NewServeMux()
	route := func(method, path string, handle handler) {
		mux.Handle(method+" "+path, handle)
		mux.Handle(path, handler(func(w http.ResponseWriter, _ *http.Request) *httpError {
			w.Header().Set("Allow", method)
			return refuse(http.StatusMethodNotAllowed, "this path does not take that method; use %s", method)
		}))
	}
	route("GET", "/healthz", health)
	route("POST", "/runs", s.withToken(func(w http.ResponseWriter, r *http.Request) *httpError { return s.postRun(ctx, w, r) }))
	route("DELETE", "/runs/{id}", s.withToken(s.deleteRun))
	route("GET", "/runs/{id}/events", s.withTokenOrSecret(s.getEvents))
	mux.Handle("/", handler(func(http.ResponseWriter, *http.Request) *httpError {
		return refuse(http.StatusNotFound, "there is no such path; start a run with POST /runs")
	}))
	return s.withOriginRule(mux)
}

func health(w http.ResponseWriter, _ *http.Request) *httpError {
	respond(w, http.StatusOK, []byte(`{"status":"ok"}`))
	return nil
}
