package server

import (
	"mime"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"
)

const (
	sseType    = "text/event-stream"
	ndjsonType = "application/x-ndjson"
	jsonType   = "application/json"

	// heartbeatEvery keeps proxies from closing a quiet stream.
	heartbeatEvery = 15 * time.Second
)

// negotiate returns the type of ours that the request likes best, else JSON.
func negotiate(r *http.Request) string {
	best, bestQuality := jsonType, 0.0
	for entry := range strings.SplitSeq(strings.Join(r.Header.Values("Accept"), ","), ",") {
		name, params, _ := mime.ParseMediaType(entry)
		quality, err := strconv.ParseFloat(params["q"], 64)
		if err != nil {
			quality = 1
		}
		isOurs := name == sseType || name == ndjsonType || name == jsonType
		if isOurs && quality > bestQuality {
			best, bestQuality = name, quality
		}
	}
	return best
}

// A stream is a response that carries events, as SSE or as NDJSON.
type stream struct {
	mu        sync.Mutex
	w         http.ResponseWriter // nil once closed
	heartbeat *time.Timer         // nil for NDJSON, which has no comments
	frames    []byte
	lastID    int
}

// openStream starts a response whose first event is the one after lastID.
func openStream(w http.ResponseWriter, mediaType string, lastID int) *stream {
	w.Header().Set("Content-Type", mediaType)
	w.Header().Set("X-Accel-Buffering", "no") // nginx would hold events back
	s := &stream{w: w, lastID: lastID}
	if mediaType == sseType {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.heartbeat = time.AfterFunc(heartbeatEvery, s.beat)
	}
	return s
}

// send writes events, which are JSON objects, and flushes them.
func (s *stream) send(events ...[]byte) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	isSSE := s.heartbeat != nil
	s.frames = s.frames[:0]
	for _, event := range events {
		s.lastID++
		if isSSE {
			s.frames = strconv.AppendInt(append(s.frames, "id: "...), int64(s.lastID), 10)
			s.frames = append(append(append(s.frames, "\ndata: "...), event...), "\n\n"...)
		} else {
			s.frames = append(append(s.frames, event...), '\n')
		}
	}
	if isSSE {
		defer s.heartbeat.Reset(heartbeatEvery)
	}
	return write(s.w, s.frames)
}

// beat sends a comment. If that fails, net/http cancels the request.
func (s *stream) beat() {
	if !s.mu.TryLock() {
		return // a send is under way, and sets the timer again
	}
	defer s.mu.Unlock()
	if s.w != nil && write(s.w, []byte(": keep-alive\n\n")) == nil {
		s.heartbeat.Reset(heartbeatEvery)
	}
}

// close must be called before the handler returns.
func (s *stream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	// net/http has yet to write the end of the response, and a slow hook may have outlasted the deadline.
	_ = http.NewResponseController(s.w).SetWriteDeadline(time.Now().Add(writeTimeout))
	s.w = nil
	if s.heartbeat != nil {
		s.heartbeat.Stop()
	}
}
