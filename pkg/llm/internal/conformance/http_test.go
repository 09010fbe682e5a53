package conformance_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/openai"
)

func TestErrorClasses(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		for _, c := range []struct {
			status int
			body   string
			code   llm.Code
			phrase string
		}{
			{429, `{"error":{"message":"Slow down, or see /settings/billing"}}`, llm.CodeRateLimit, "Slow down"},
			{429, `{"error":{"message":"No more","code":"insufficient_quota"}}`, llm.CodeQuota, "add credit"},
			{429, `{"error":{"message":"You exceeded your current quota","details":[{"quotaId":"RequestsPerMinute"}]}}`, llm.CodeRateLimit, "later"},
			{429, `[{"error":{"message":"You exceeded your current quota","details":[{"quotaId":"RequestsPerDay"},{"retryDelay":"9s"}]}}]`, llm.CodeQuota, "quota; "},
			{429, `{"error":{"message":"You exceeded your current quota, see /error-code#token-limit","code":"insufficient_quota"}}`, llm.CodeRateLimit, "later"},
			{429, `{"error":{"message":"Request too large for m on tokens per min"}}`, llm.CodeContextOverflow, `Tools "read"`},
			{400, `{"error":{"message":"prompt is too long: 9 tokens > 8 maximum"}}`, llm.CodeContextOverflow, "9 tokens"},
			{400, `{"error":{"message":"Your credit balance is too low"}}`, llm.CodeQuota, "too low"},
			{400, `{"error":{"message":"API key not valid."}}`, llm.CodeAuth, "check the API key"},
			{400, "data: {\"error\":{\"message\":\"in\\u001b[0m an\\nevent\"}}\n\n", llm.CodeBadRequest, ": in [0m an event;"},
			{400, `{"error":{"message":"Input length 9 exceeds the maximum allowed input length of 8 tokens."}}`, llm.CodeContextOverflow, "9"},
			{400, `{"message":"Current length is 9 while limit is 8"}`, llm.CodeContextOverflow, "9"},
			{400, `{"error":{"message":"Failed","metadata":{"raw":"{\"error\":{\"message\":\"prompt is too long\"}}"}}}`, llm.CodeContextOverflow, "Failed"},
			{400, `{"error":{"message":"Bad call","code":"tool_use_failed","failed_generation":"credit balance"}}`, llm.CodeUnavailable, "Bad call"},
			{400, `{"error":{"message":"Bad field"},"request":{"message":"my credit balance"}}`, llm.CodeBadRequest, "Bad field"},
			{400, `{"message":"[{'msg': 'Bad field', 'input': 'my context window'}]"}`, llm.CodeBadRequest, "Bad field"},
			{422, `{"detail":[{"msg":"Bad field","input":"my credit balance"}]}`, llm.CodeBadRequest, "Bad field"},
			{409, `{"error":{"message":"Locked"}}`, llm.CodeUnavailable, "Locked"},
			{200, sse(`{"error":{"message":"Huge","code":"image_too_large"}}`), llm.CodeBadRequest, "Huge"},
			{200, sse(`{"error":{"message":"Far","code":"data_residency_mismatch"}}`), llm.CodeBadRequest, "Far"},
			{401, `{"detail":"Bad key ` + testKey + `"}`, llm.CodeAuth, "Bad key ***"},
			{402, `{"error":"Pay up"}`, llm.CodeQuota, "Pay up"},
			{403, `{"message":"Forbidden here"}`, llm.CodeAuth, "Forbidden here"},
			{408, ``, llm.CodeUnavailable, "Request Timeout"},
			{413, `nope`, llm.CodeContextOverflow, "nope"},
			{422, `{"detail":[{"msg":"Field required"}]}`, llm.CodeBadRequest, "Field required"},
			{502, `<html><head><title>Bad Gateway</title></head><body>...`, llm.CodeUnavailable, ": Bad Gateway;"},
			{503, ``, llm.CodeUnavailable, "503"},
			{529, strings.Repeat("é", 1<<16), llm.CodeUnavailable, "é…;"},
			{200, `{"error":{"message":"Wait","type":"rate_limit_error"}}`, llm.CodeRateLimit, "Wait"},
			{200, `{"code":401,"message":"Who?"}`, llm.CodeAuth, "Who?"},
			{200, sse(`{"error":{"message":"No","code":400}}`), llm.CodeBadRequest, "No"},
		} {
			w.decode(t, status(c.status, c.body)).wantFailure(t, c.code, c.phrase)
		}
	})
}

func TestRetryAfter(t *testing.T) {
	eachWireInFakeTime(t, func(t *testing.T, w wire, now time.Time) {
		for _, c := range []struct {
			name, value, body string
			want              time.Duration
		}{
			{"Retry-After", "1.5", "", 1500 * time.Millisecond},
			{"Retry-After", now.Add(time.Minute).UTC().Format(http.TimeFormat), "", time.Minute},
			{"Retry-After", "1e30", "", 365 * 24 * time.Hour},
			{"Retry-After", "-1", "", 0},
			{"Retry-After-Ms", "20", "", 20 * time.Millisecond},
			{"Other", "", `{"error":{"details":[{},{"retryDelay":"7s"}]}}`, 7 * time.Second},
		} {
			a := status(http.StatusTooManyRequests, c.body)
			a.header = http.Header{c.name: {c.value}}
			if got := w.decode(t, a).err.RetryAfter; got != c.want {
				t.Errorf("%+v: got %v", c, got)
			}
		}
	})
}

func TestServerSaysWhetherToRetry(t *testing.T) {
	with := func(code int, advice string) *llm.Error {
		a := status(code, "no")
		a.header = http.Header{"X-Should-Retry": {advice}}
		return chatWire.decode(t, a).err
	}
	if yes, no := with(400, "true"), with(500, "false"); !yes.Code.Temporary() || yes.NoRetry || !no.NoRetry {
		t.Errorf("got %#v and %#v", yes, no)
	}
}

func TestCredentialsAreMasked(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		endpoint := serve(status(400, "SECRET-in-header SECRET-password SECRET/in/query SECRET%2Fin%2Fquery")).endpoint()
		endpoint.BaseURL = "http://me:SECRET-password@provider.test?code=SECRET%2Fin%2Fquery"
		endpoint.Header = http.Header{"Authorization": {"Bearer SECRET-in-header"}}
		generate(t, w.new(endpoint), ask()).wantFailure(t, llm.CodeBadRequest, "provider.test answered 400: *** *** *** ***;")

		endpoint.Key = "two\nlines"
		generate(t, w.new(endpoint), ask()).wantFailure(t, llm.CodeAuth, "line break")
	})
}

func TestAddresses(t *testing.T) {
	const (
		generateContent = "/models/m:streamGenerateContent?"
		vertex          = "/v1/projects/p/locations/l/publishers/"
	)
	azure := chatIn(openai.Dialect{KeyHeader: "api-key"})
	for _, c := range []struct {
		wire                  wire
		base, want, keyHeader string
	}{
		{chatWire, "/v1/", "/v1/chat/completions", "Authorization"},
		{azure, "/openai/v1?api-version=1", "/openai/v1/chat/completions?api-version=1", "Api-Key"},
		{chatWire, "/v1/chat/completions", "/v1/chat/completions", "Authorization"},
		{anthropicWire, "/v1/messages", "/v1/messages", "X-Api-Key"},
		{responsesWire, "/v1", "/v1/responses", "Authorization"},
		{anthropicWire, "", "/v1/messages", "X-Api-Key"},
		{anthropicWire, "/gateway/v1/", "/gateway/v1/messages", "X-Api-Key"},
		{anthropicWire, vertex + "anthropic", vertex + "anthropic/models/m:streamRawPredict", "Authorization"},
		{geminiWire, "/", "/v1beta" + generateContent + "alt=sse", "X-Goog-Api-Key"},
		{geminiWire, "/gateway/v1alpha?a=b", "/gateway/v1alpha" + generateContent + "a=b&alt=sse", "X-Goog-Api-Key"},
		{geminiWire, vertex + "google", vertex + "google" + generateContent + "alt=sse", "Authorization"},
		{ollamaWire, "/v1", "/api/chat", "Authorization"},
		{ollamaWire, "/gateway/api/", "/gateway/api/chat", "Authorization"},
	} {
		s := serve(ok(c.wire.body(hello)))
		endpoint := s.endpoint()
		endpoint.BaseURL += c.base
		endpoint.Header = http.Header{"user-agent": {"mine"}}
		generate(t, c.wire.new(endpoint), ask()).want(t, helloOutcome)
		if sent := s.last(); sent.URL.RequestURI() != c.want || !strings.HasSuffix(sent.Header.Get(c.keyHeader), testKey) || sent.UserAgent() != "mine" {
			t.Errorf("%s at %q sent %s with %v", c.wire.name, c.base, sent.URL, sent.Header)
		}
	}
	generate(t, chatWire.new(llm.Endpoint{BaseURL: "localhost:80"}), ask()).wantFailure(t, llm.CodeBadRequest, "base URL")
}

func TestKeyIsRenewedOnceAfterA401(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		denied := status(http.StatusUnauthorized, "no")
		s := serve(denied, ok(w.body(hello)), denied)
		endpoint, renewals := s.endpoint(), 0
		endpoint.Key = ""
		endpoint.RenewKey = func(context.Context) (string, error) {
			renewals++
			return fmt.Sprintln("fresh", renewals), nil
		}
		p := w.new(endpoint)
		generate(t, p, ask()).want(t, helloOutcome)
		generate(t, p, ask()).wantFailure(t, llm.CodeAuth, "401")
		if header := fmt.Sprint(s.last().Header); len(s.requests) != 4 || !strings.Contains(header, "fresh 3]") {
			t.Errorf("%d requests, the last with %s", len(s.requests), header)
		}
	})
}

func TestConcurrentCallsShareTheirSetUp(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		s := serve(ok(w.body(busy)))
		var renewals atomic.Int32
		p := w.new(llm.Endpoint{BaseURL: "http://provider.test", Transport: s, RenewKey: func(context.Context) (string, error) {
			renewals.Add(1)
			return testKey, nil
		}})
		req := ask()
		var calls sync.WaitGroup
		for range 8 {
			calls.Go(func() { generate(t, p, req).want(t, busyOutcome) })
		}
		if calls.Wait(); renewals.Load() != 1 || s.shows > 1 {
			t.Errorf("%d renewals and %d questions about the model", renewals.Load(), s.shows)
		}
	})
}

// listen returns a real server that is not yet started, and counts its connections.
func listen(t *testing.T, handler http.HandlerFunc) (*httptest.Server, *atomic.Int32) {
	var connections atomic.Int32
	s := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/api/show") {
			fmt.Fprint(w, shownModel)
			return
		}
		handler(w, r)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	s.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connections.Add(1)
		}
	}
	t.Cleanup(s.Close)
	return s, &connections
}

func TestOneConnectionForARun(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		var calls atomic.Int32
		s, connections := listen(t, func(out http.ResponseWriter, _ *http.Request) {
			if calls.Add(1) == 2 {
				out.WriteHeader(http.StatusServiceUnavailable)
			}
			fmt.Fprint(out, w.body(busy), ": more than the reply\n")
		})
		s.Start()
		p := w.new(llm.Endpoint{BaseURL: s.URL})
		for range 5 {
			generate(t, p, ask())
		}
		if calls.Load() != 5 || connections.Load() != 1 {
			t.Errorf("%d calls took %d connections", calls.Load(), connections.Load())
		}
	})
}

func TestRedirects(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		other, reached := listen(t, http.NotFound)
		other.Start()
		s, _ := listen(t, func(out http.ResponseWriter, r *http.Request) {
			switch body, _ := io.ReadAll(r.Body); strings.Split(r.URL.Path, "/")[1] {
			case "away":
				http.Redirect(out, r, other.URL, http.StatusTemporaryRedirect)
			case "moved":
				http.Redirect(out, r, "/here", http.StatusPermanentRedirect)
			default:
				if strings.Contains(string(body), "Hello") {
					fmt.Fprint(out, w.body(hello))
				}
			}
		})
		s.Start()
		generate(t, w.new(llm.Endpoint{BaseURL: s.URL + "/moved", Key: testKey}), ask()).want(t, helloOutcome)
		generate(t, w.new(llm.Endpoint{BaseURL: s.URL + "/away", Key: testKey}), ask()).wantFailure(t, llm.CodeBadRequest, "redirect")
		if reached.Load() != 0 {
			t.Error("the other host was reached")
		}
	})
}

func TestConnectionFailures(t *testing.T) {
	s, _ := listen(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	s.StartTLS()
	endpoint := llm.Endpoint{BaseURL: s.URL + "?key=" + testKey}
	generate(t, chatWire.new(endpoint), ask()).wantFailure(t, llm.CodeProtocol, "SSL_CERT_FILE")
	endpoint.Transport = s.Client().Transport
	generate(t, chatWire.new(endpoint), ask()).wantFailure(t, llm.CodeNetwork, s.Listener.Addr().String())
}

func TestModels(t *testing.T) {
	eachWire(t, func(t *testing.T, w wire) {
		p := w.new(serve(ok(`{"data":[{"id":"chat"}],"models":[
			{"name":"`+map[string]string{geminiWire.name: "models/"}[w.name]+`chat"},
			{"name":"embed","capabilities":["embedding"],"supportedGenerationMethods":["embedContent"]}]}`),
			status(http.StatusUnauthorized, testKey), ok("<html>")).endpoint())
		if names, err := p.Models(t.Context()); err != nil || !slices.Equal(names, []string{"chat"}) {
			t.Errorf("got %q, %v", names, err)
		}
		for _, want := range []string{"provider.test answered 401: ***", "provider.test sent a reply that cannot be read"} {
			if _, err := p.Models(t.Context()); !strings.HasPrefix(fmt.Sprint(err), want) {
				t.Errorf("got %v, want %s", err, want)
			}
		}
	})
}
