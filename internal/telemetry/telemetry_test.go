package telemetry

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

func TestBusyCollectorIsTriedAgainAndTheQueueIsBounded(t *testing.T) {
	var busy atomic.Bool
	var received atomic.Int64
	refused := make(chan struct{}, 1)
	busy.Store(true)
	collector := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !busy.Load() {
			received.Add(int64(bytes.Count(body, []byte("span"))))
			return
		}
		w.WriteHeader(http.StatusServiceUnavailable)
		select {
		case refused <- struct{}{}:
		default:
		}
	}))
	defer collector.Close()

	s, span := startSender(settings{url: collector.URL, header: http.Header{}}), make(message, requestBytes)
	copy(span, "span")
	const fit = queueBytes / requestBytes
	for range fit + 3 {
		s.add(span)
	}
	<-refused
	busy.Store(false)
	s.giveUp = func() {} // however slow the machine is
	if err := s.close(); received.Load() != fit || err == nil || !strings.HasPrefix(err.Error(), "3 spans were not exported") {
		t.Errorf("%d spans arrived; %v", received.Load(), err)
	}
}

func FuzzTraceparent(f *testing.F) {
	f.Add("00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")
	f.Add("00-00000000000000000000000000000000-b7ad6b7169203331-00")
	f.Add("00-0af7-")
	f.Fuzz(func(t *testing.T, text string) {
		parent, sampled := parseTraceparent(text)
		written := strings.Contains(strings.ToLower(text), fmt.Sprintf("-%x-%x-", parent.trace, parent.span))
		if isNew := parent == (spanContext{}); isNew && !sampled || !isNew && !written {
			t.Errorf("got %x, sampled %v", parent, sampled)
		}
	})
}
