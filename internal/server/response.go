package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"agentctl/pkg/agent"
)

// writePiece is how much a client must take within each writeTimeout.
const writePiece = 32 << 10

// A handler answers a request, or returns why it will not.
type handler func(http.ResponseWriter, *http.Request) *httpError

// An httpError is the answer to a request that started no run.
type httpError struct {
	status int
	Error  string `json:"error"`
	Code   string `json:"code"`
}

func refuse(status int, format string, args ...any) *httpError {
	code := strings.ReplaceAll(strings.ToLower(http.StatusText(status)), " ", "_")
	return &httpError{status, fmt.Sprintf(format, args...), code}
}

func (h handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	refused := h(w, r)
	if refused == nil {
		return
	}
	if refused.status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	body, _ := json.Marshal(refused) // strings always encode
	respond(w, refused.status, body)
}

func respond(w http.ResponseWriter, status int, object []byte) {
	body := append(object, '\n') //nolint:gocritic // object is not used again
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("Content-Length", fmt.Sprint(len(body)))
	w.WriteHeader(status)
	_ = write(w, body) // a client that has left needs no answer
}

// write sends data at once, and gives up on a client that stops taking it.
func write(w http.ResponseWriter, data []byte) error {
	control := http.NewResponseController(w)
	for piece := range slices.Chunk(data, writePiece) {
		if err := control.SetWriteDeadline(time.Now().Add(writeTimeout)); err != nil {
			return err
		}
		if _, err := w.Write(piece); err != nil {
			return err
		}
	}
	return control.Flush()
}

// statusOf is 200 only for a whole answer, so that `curl --fail` can be trusted.
func statusOf(result *agent.Result) int {
	switch {
	case result.Status == agent.StatusCompleted:
		return http.StatusOK
	case result.Code.Temporary(), result.Code == agent.CodeSignal:
		return http.StatusServiceUnavailable
	case result.Status == agent.StatusTimedOut:
		return http.StatusGatewayTimeout
	case result.Status == agent.StatusFailed:
		return http.StatusBadGateway
	}
	return http.StatusUnprocessableEntity
}
