package transport_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"agentctl/pkg/llm/transport"
)

// The variables are read once in a process, so they are set before any test.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "transport")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	sample := httptest.NewTLSServer(nil) // all test servers have the same certificate
	sample.Close()
	roots := filepath.Join(dir, "roots.pem")
	if err := os.WriteFile(roots, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: sample.Certificate().Raw}), 0o600); err != nil {
		log.Panic(err)
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "proxied ", r.URL)
	}))
	defer proxy.Close()
	for name, value := range map[string]string{"SSL_CERT_FILE": roots, "HTTP_PROXY": proxy.URL, "NO_PROXY": "127.0.0.1"} {
		os.Setenv(name, value)
	}
	m.Run()
}

type server struct {
	*httptest.Server
	conns, requests atomic.Int32
	accepted        chan net.Conn
}

func newServer(t *testing.T) *server {
	s := &server{accepted: make(chan net.Conn, 100)}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.requests.Add(1)
		fmt.Fprint(w, r.Proto)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.ConnState = func(conn net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.conns.Add(1)
			s.accepted <- conn
		}
	}
	t.Cleanup(s.Close)
	return s
}

func post(ctx context.Context, url string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader("{}"))
	if err != nil {
		return "", err
	}
	resp, err := transport.Shared().RoundTrip(req)
	if err != nil {
		return "", err
	}
	defer resp.Body.Close()
	body, err := io.ReadAll(resp.Body)
	return string(body), err
}

func expect(t *testing.T, url, want string) {
	t.Helper()
	if got, err := post(t.Context(), url); err != nil || got != want {
		t.Errorf("POST %s = %q, %v; want %q", url, got, err, want)
	}
}

func TestARunUsesTheEarlyConnection(t *testing.T) {
	for _, tt := range []struct {
		name, proto string
		start       func(*server)
	}{
		{"plain", "HTTP/1.1", func(s *server) { s.Start() }},
		{"TLS", "HTTP/1.1", func(s *server) { s.StartTLS() }},
		{"HTTP2", "HTTP/2.0", func(s *server) { s.EnableHTTP2 = true; s.StartTLS() }},
	} {
		for _, wait := range []bool{false, true} {
			t.Run(fmt.Sprint(tt.name, " connected=", wait), func(t *testing.T) {
				s := newServer(t)
				tt.start(s)
				transport.Preconnect(t.Context(), s.URL+"/v1")
				transport.Preconnect(t.Context(), s.URL+"/v2")
				if wait {
					<-s.accepted
				}
				for range 3 {
					expect(t, s.URL+"/v1/chat", tt.proto)
				}
				if conns, requests := s.conns.Load(), s.requests.Load(); conns != 1 || requests != 3 {
					t.Errorf("the server saw %d connections and %d requests, want 1 and 3", conns, requests)
				}
			})
		}
	}
}

func TestEarlyConnectionClosedByServer(t *testing.T) {
	s := newServer(t)
	transport.Preconnect(t.Context(), "http://"+s.Listener.Addr().String())
	conn, err := s.Listener.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	if err := conn.(*net.TCPConn).CloseWrite(); err != nil {
		t.Fatal(err)
	}
	if _, err := bufio.NewReader(conn).ReadByte(); !errors.Is(err, io.EOF) {
		t.Fatalf("reading the early connection gave %v, want EOF and no request", err)
	}
	s.Start()
	expect(t, s.URL, "HTTP/1.1")
}

func TestBusyEarlyConnectionHoldsUpNobody(t *testing.T) {
	const runs = 20
	var arrived, done sync.WaitGroup
	arrived.Add(runs)
	s := newServer(t)
	s.Config.Handler = http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		arrived.Done()
		arrived.Wait()
	})
	s.Start()
	transport.Preconnect(t.Context(), s.URL)
	for range runs {
		done.Go(func() { expect(t, s.URL, "") })
	}
	done.Wait()
}

func TestCancelWhileDialing(t *testing.T) {
	s := newServer(t)
	release := make(chan struct{})
	defer close(release)
	s.TLS = &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		<-release
		return nil, nil
	}}
	s.StartTLS()
	transport.Preconnect(t.Context(), s.URL)
	<-s.accepted
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := post(ctx, s.URL); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want the context's error", err)
	}
}

func TestFailedPreconnectIsHarmless(t *testing.T) {
	s := newServer(t)
	s.Start()
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, url := range []string{"", "::", "no-scheme", s.URL} {
		transport.Preconnect(ctx, url)
	}
	expect(t, s.URL, "HTTP/1.1")
}

func TestProxy(t *testing.T) {
	expect(t, "http://pooled.invalid/v1", "proxied http://pooled.invalid/v1")
	transport.Preconnect(t.Context(), "http://early.invalid")
	expect(t, "http://early.invalid/v1", "proxied http://early.invalid/v1")
}
