package llm

import (
	"context"
	"net/http"
	"time"
)

// DefaultIdleTimeout is the IdleTimeout of an Endpoint that sets none.
const DefaultIdleTimeout = 5 * time.Minute

// An Endpoint is a server that speaks one of the wires.
type Endpoint struct {
	BaseURL string
	Header  http.Header // sent with every request, replacing the wire's own

	Key string // may be empty
	// RenewKey, if set, is asked for a key when there is none yet, and once
	// more after a 401, or a 403 which says that the key has expired.
	RenewKey func(context.Context) (string, error)
	// Sign, if set, is given each request last, to add a signature.
	Sign func(*http.Request) error

	// IdleTimeout is the longest wait for model data. Keep-alives do not count
	// as data, and time spent in emit does not count as waiting.
	IdleTimeout time.Duration

	// Transport carries the requests; nil means one shared by the process.
	Transport http.RoundTripper
}
