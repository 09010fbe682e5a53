package main

import (
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"sync"

	"github.com/rogpeppe/go-internal/testscript"
)

// `collector [STATUS]` starts an OTLP collector, and points agentctl at it. It adds
// each request's body to the file spans, and its path and headers to spans.head.
// With the status 0 it never answers.
func startCollector(ts *testscript.TestScript, _ bool, args []string) {
	status, err := strconv.Atoi(append(args, "200")[0])
	ts.Check(err)
	spans, err := os.Create(ts.MkAbs("spans"))
	ts.Check(err)
	heads, err := os.Create(ts.MkAbs("spans.head"))
	ts.Check(err)
	var mu sync.Mutex
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		_, _ = io.Copy(spans, r.Body) // the script finds what is missing
		_, _ = io.WriteString(heads, r.URL.Path+"\n")
		_ = r.Header.Write(heads)
		mu.Unlock()
		if status == 0 {
			<-r.Context().Done()
			return
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
	}))
	ts.Defer(func() {
		server.Close()
		spans.Close()
		heads.Close()
	})
	ts.Setenv("COLLECTOR", server.URL)
	ts.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", server.URL)
}
