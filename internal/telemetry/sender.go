package telemetry

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"sync"
	"time"

	"agentctl/pkg/llm/transport"
)

const (
	sendEvery      = time.Second
	requestTimeout = 10 * time.Second
	// exitDelay is all the time that a collector gets once the work is done.
	exitDelay = 1500 * time.Millisecond

	requestBytes = 1 << 20 // collectors refuse 4 MiB by default
	queueBytes   = 16 << 20
)

// A sender posts spans in the background. It drops them rather than hold up a run.
type sender struct {
	settings
	due     chan struct{} // a whole request is waiting
	closing chan struct{}
	closed  chan struct{}
	giveUp  context.CancelFunc

	mu     sync.Mutex
	queue  []message
	queued int // bytes
	lost   int
	cause  error // of the last failure
}

func startSender(to settings) *sender {
	ctx, cancel := context.WithCancel(context.Background())
	s := &sender{
		settings: to,
		due:      make(chan struct{}, 1),
		closing:  make(chan struct{}),
		closed:   make(chan struct{}),
		giveUp:   cancel,
	}
	go s.loop(ctx)
	return s
}

// loop sends the queue at each tick, whenever it fills a request, and a last time on close.
func (s *sender) loop(ctx context.Context) {
	defer close(s.closed)
	tick := time.Tick(sendEvery)
	due := s.due
	for {
		select {
		case <-tick:
		case <-due:
		case <-s.closing:
			s.flush(ctx)
			return
		}
		if s.flush(ctx) {
			due = s.due
		} else {
			due = nil // a collector in trouble is left alone until the next tick
		}
	}
}

// add queues an encoded span, or drops it if the queue is full.
func (s *sender) add(span message) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.queued+len(span) > queueBytes {
		s.lost++
		return
	}
	s.queue = append(s.queue, span)
	s.queued += len(span)
	if s.queued >= requestBytes {
		select {
		case s.due <- struct{}{}:
		default:
		}
	}
}

// flush sends the queue. After a failure that may pass, it keeps the rest and returns false.
func (s *sender) flush(ctx context.Context) bool {
	for {
		spans, size := s.next()
		if len(spans) == 0 {
			return true
		}
		temporary, err := s.post(ctx, exportRequest(s.resource, spans))
		s.mu.Lock()
		s.cause = cmp.Or(err, s.cause)
		if !temporary {
			if err != nil {
				s.lost += len(spans)
			}
			s.queue = s.queue[len(spans):]
			s.queued -= size
		}
		s.mu.Unlock()
		if temporary {
			return false
		}
	}
}

// next returns the spans of one request, and leaves them in the queue.
func (s *sender) next() (spans []message, size int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	count := 0
	for ; count < len(s.queue) && size < requestBytes; count++ {
		size += len(s.queue[count])
	}
	return s.queue[:count], size
}

func (s *sender) post(ctx context.Context, body []byte) (temporary bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	request.Header = s.header.Clone()
	client := http.Client{
		Transport: transport.Shared(),
		// A redirect would take the headers, and the key in them, to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		if ctx.Err() != nil {
			return true, errors.New("the collector did not answer in time")
		}
		return true, failure.Err // without the URL, which may hold a key too
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		temporary = true
	}
	if response.StatusCode/100 != 2 {
		return temporary, fmt.Errorf("the collector answered with status %d", response.StatusCode)
	}
	return false, nil
}

// close sends what it can within exitDelay, and reports what was lost.
func (s *sender) close() error {
	defer time.AfterFunc(exitDelay, s.giveUp).Stop()
	close(s.closing)
	<-s.closed
	s.giveUp()
	s.mu.Lock()
	defer s.mu.Unlock()
	if lost := s.lost + len(s.queue); lost > 0 {
		return fmt.Errorf("%d spans were not exported: %w; check the collector and OTEL_EXPORTER_OTLP_ENDPOINT",
			lost, cmp.Or(s.cause, errors.New("the collector is too slow")))
	}
	return nil
}
