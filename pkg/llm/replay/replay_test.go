package replay_test

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"golang.org/x/text/encoding/unicode"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/catalog"
	"agentctl/pkg/llm/replay"
)

const (
	sample     = "../../../testdata/formats/recording-v1.ndjson"
	sampleTask = "Say hello"
	key        = "sk-test/0123456789+abcdef"
	end        = "data: {\"choices\":[{\"delta\":{},\"finish_reason\":\"stop\"}]}\n\ndata: [DONE]\n\n"
)

func token(text string) string {
	return `data: {"choices":[{"delta":{"content":"` + text + `"}}]}` + "\n\n"
}

func respond(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		fmt.Fprint(w, body)
		w.(http.Flusher).Flush()
	}
}

// serve answers the nth request with the nth handler, and then with the last.
func serve(t testing.TB, handlers ...http.HandlerFunc) string {
	var served atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		handlers[min(int(served.Add(1)), len(handlers))-1](w, r)
	}))
	t.Cleanup(server.Close)
	return server.URL
}

// An outcome is all that a caller can see of one model call.
type outcome struct {
	Text     string
	Err      *llm.Error
	Warnings []string
}

func ask(ctx context.Context, model llm.Model, text string) outcome {
	var o outcome
	request := llm.Request{Model: model.Name, Messages: []*llm.Message{{Role: llm.RoleUser, Text: text}}}
	request.OnWarning = func(code, _ string) { o.Warnings = append(o.Warnings, code) }
	if _, err := model.Provider.Generate(ctx, request, func(d llm.Delta) { o.Text += d.Text }); err != nil && !errors.As(err, &o.Err) {
		o.Err = llm.Errorf("unclassified", "%v", err)
	}
	return o
}

func (o outcome) code() llm.Code {
	if o.Err == nil {
		return ""
	}
	return o.Err.Code
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func tempPath(t testing.TB) string { return filepath.Join(t.TempDir(), "run.ndjson") }

const older = `{"format":"agentctl-recording","version":1}`

// record begins a recording of the sample task.
func record(t testing.TB, path string, c catalog.Catalog, choice catalog.Choice) (*replay.Recorder, llm.Model) {
	recorder := must(replay.Create(path, c.Transport))
	t.Cleanup(func() { recorder.Close() })
	c.Transport, c.Getenv = recorder, func(name string) string { return map[string]string{"OPENAI_API_KEY": key}[name] }
	choice.Model = "openai/gpt-5"
	resolved := must(c.Resolve(t.Context(), choice))
	recorder.Begin(sampleTask, nil, resolved)
	return recorder, resolved.Model
}

func play(path string) llm.Model {
	player := must(replay.Open(path))
	player.Begin(sampleTask, nil)
	return player.Models()[0]
}

func TestReplayGivesWhatTheRunGot(t *testing.T) {
	hello := respond(200, token("héllo")+end)
	untrusted := httptest.NewUnstartedServer(hello)
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	for _, tt := range []struct {
		name, url, text string
		code            llm.Code
		idle            time.Duration
	}{
		{name: "answer", url: serve(t, hello), text: "héllo"},
		{name: "no last newline", url: serve(t, respond(200, token("a")+strings.TrimSpace(end))), text: "a"},
		{name: "not UTF-8", url: serve(t, respond(200, ": \xff\n"+token("a")+end)), text: "a"},
		{name: "early end", url: serve(t, respond(200, token("a"))), text: "a", code: llm.CodeNetwork},
		{name: "cut", text: "a", code: llm.CodeNetwork, url: serve(t, func(w http.ResponseWriter, r *http.Request) {
			respond(200, token("a")+`data: {"cho`)(w, r)
			panic(http.ErrAbortHandler)
		})},
		{name: "no response", code: llm.CodeNetwork, url: serve(t, func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })},
		{name: "silence", code: llm.CodeNetwork, idle: 200 * time.Millisecond, url: serve(t, func(w http.ResponseWriter, r *http.Request) {
			respond(200, ": ping\n")(w, r)
			<-r.Context().Done()
		})},
		{name: "left open", text: "héllo", url: serve(t, func(w http.ResponseWriter, r *http.Request) {
			hello(w, r)
			<-r.Context().Done()
		})},
		{name: "rate limit", code: llm.CodeRateLimit, url: serve(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Retry-After", "7")
			respond(429, `{"error":{"message":"slow down"}}`)(w, r)
		})},
		{name: "bad key", code: llm.CodeAuth, url: serve(t, respond(401, `{"error":{"message":"no"}}`))},
		{name: "redirect", text: "héllo", url: serve(t, http.RedirectHandler("/moved?sig=x", http.StatusTemporaryRedirect).ServeHTTP, hello)},
		{name: "untrusted", code: llm.CodeProtocol, url: untrusted.URL},
	} {
		t.Run(tt.name, func(t *testing.T) {
			path := tempPath(t)
			recorder, model := record(t, path, catalog.Catalog{IdleTimeout: tt.idle}, catalog.Choice{BaseURL: tt.url + "/v1"})
			live := ask(t.Context(), model, "hi")
			if err := recorder.Close(); err != nil || live.Text != tt.text || live.code() != tt.code {
				t.Fatalf("the run gave %+v and %v, want %q and code %q", live, err, tt.text, tt.code)
			}
			if diff := cmp.Diff(live, ask(t.Context(), play(path), "hi"), cmpopts.IgnoreFields(llm.Error{}, "Err")); diff != "" {
				t.Errorf("the replay differs (-live +replayed):\n%s", diff)
			}
		})
	}
}

func TestRenewedKeyReplaysWithoutTheCommand(t *testing.T) {
	path := tempPath(t)
	c := catalog.Catalog{RunKeyCommand: func(context.Context, string) (string, error) { return fmt.Sprint(time.Now().UnixNano()), nil }}
	url := serve(t, respond(401, "expired"), respond(200, token("a")+end))
	_, model := record(t, path, c, catalog.Choice{BaseURL: url, KeyCommand: "x"})
	ask(t.Context(), model, "hi")
	if got := ask(t.Context(), play(path), "hi"); got.Text != "a" || got.Err != nil {
		t.Errorf("got %+v, want the answer", got)
	}
}

func TestFactsAfterASharedTaskAreNotCompared(t *testing.T) {
	generate := func(model llm.Model, facts string) {
		task := &llm.Message{Role: llm.RoleUser, Text: "guide\ntask" + facts, Shared: &llm.Prefix{Bytes: len("guide\n")}}
		request := llm.Request{Model: model.Name, Messages: []*llm.Message{task}, Facts: facts}
		request.OnWarning = func(_, message string) { t.Error(message) }
		must(model.Provider.Generate(t.Context(), request, func(llm.Delta) {}))
	}
	path := tempPath(t)
	_, model := record(t, path, catalog.Catalog{}, catalog.Choice{BaseURL: serve(t, respond(200, token("a")+end))})
	generate(model, "\n\nIt is Monday.")
	generate(play(path), "\n\nIt is Tuesday.")
}

// byteByByte splits every key and character across reads.
type byteByByte struct{}

func (byteByByte) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := http.DefaultTransport.RoundTrip(req)
	if err == nil {
		resp.Body = struct {
			io.Reader
			io.Closer
		}{iotest.OneByteReader(resp.Body), resp.Body}
	}
	return resp, err
}

func TestVertexReplaysWithoutTheProjectsPath(t *testing.T) {
	for _, tt := range []struct{ api, publisher, reply string }{
		{"anthropic", "anthropic", `{"type":"message","content":[{"type":"text","text":"hello"}],"stop_reason":"end_turn"}`},
		{"gemini", "google", `{"candidates":[{"content":{"parts":[{"text":"hello"}]},"finishReason":"STOP"}]}`},
	} {
		t.Run(tt.api, func(t *testing.T) {
			path := tempPath(t)
			baseURL := serve(t, respond(200, tt.reply)) + "/v1/projects/private/locations/global/publishers/" + tt.publisher
			recorder, model := record(t, path, catalog.Catalog{}, catalog.Choice{BaseURL: baseURL, API: tt.api})
			live := ask(t.Context(), model, sampleTask)
			if err := recorder.Close(); err != nil || live.Text != "hello" {
				t.Fatalf("the run got %+v, and the recorder %v", live, err)
			}
			if diff := cmp.Diff(live, ask(t.Context(), play(path), sampleTask), cmpopts.IgnoreFields(llm.Error{}, "Err")); diff != "" {
				t.Errorf("-run +replay:\n%s", diff)
			}
			if saved := must(os.ReadFile(path)); bytes.Contains(saved, []byte("private")) {
				t.Errorf("the recording names the project:\n%s", saved)
			}
		})
	}
}

func TestFileIsReadableAndHoldsNoCredentials(t *testing.T) {
	url := serve(t,
		func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Set-Cookie", "session=cookie-0123456789")
			respond(400, fmt.Sprint(r.Header, r.URL, strings.ReplaceAll(key, "/", `\/`)))(w, r)
		},
		respond(200, token("héllo <b> my-project "+key)+end))
	path := tempPath(t)
	if err := os.WriteFile(path, []byte(older), 0o644); err != nil {
		t.Fatal(err)
	}
	_, model := record(t, path, catalog.Catalog{Transport: byteByByte{}}, catalog.Choice{
		BaseURL: strings.Replace(url, "//", "//me:pw-0123456789@", 1) + "/v1?code=query-0123456789",
		Header:  http.Header{"X-Tenant": {"tenant-0123456789"}, "X-Title": {"my-project"}},
	})
	ask(t.Context(), model, "hi")
	ask(t.Context(), model, "hi")
	saved := string(must(os.ReadFile(path)))
	if strings.Contains(saved, "0123456789") || !strings.Contains(saved, "héllo <b> my-project [redacted]") {
		t.Errorf("the recording holds a secret, or not the plain answer:\n%s", saved)
	}
	if mode := must(os.Stat(path)).Mode(); mode != 0o600 && runtime.GOOS != "windows" {
		t.Errorf("the mode is %v, want 0600", mode)
	}
}

func TestTokensAreNotHeldBack(t *testing.T) {
	seen := make(chan struct{})
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		respond(200, token("a"))(w, r)
		<-seen
		fmt.Fprint(w, end)
	})
	_, model := record(t, tempPath(t), catalog.Catalog{}, catalog.Choice{BaseURL: url})
	if _, err := model.Provider.Generate(t.Context(), llm.Request{}, func(llm.Delta) { close(seen) }); err != nil {
		t.Error(err)
	}
}

func TestSizeDoesNotGrowWithTheRequest(t *testing.T) {
	path := tempPath(t)
	_, model := record(t, path, catalog.Catalog{}, catalog.Choice{BaseURL: serve(t, respond(200, token("a")+end))})
	if got := ask(t.Context(), model, strings.Repeat("long ", 100_000)); got.Err != nil {
		t.Fatal(got.Err)
	}
	if size := must(os.Stat(path)).Size(); size > 1000 {
		t.Errorf("one call took %d bytes", size)
	}
}

func TestFullDisk(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /dev/full")
	}
	url := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("a call was paid for that could not be saved") })
	recorder, model := record(t, "/dev/full", catalog.Catalog{}, catalog.Choice{BaseURL: url})
	if got := ask(t.Context(), model, "hi"); got.code() != llm.CodeIO || recorder.Close() == nil {
		t.Errorf("got %+v, want an io error from the call and from Close", got)
	}
}

func TestWriteFailsInMidAnswer(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("needs /dev/fd")
	}
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer writer.Close()
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		respond(200, token("a"))(w, r)
		for lines := bufio.NewScanner(reader); lines.Scan(); {
			if strings.Contains(lines.Text(), `"body"`) {
				break
			}
		}
		reader.Close()
		fmt.Fprint(w, end)
	})
	_, model := record(t, fmt.Sprint("/dev/fd/", writer.Fd()), catalog.Catalog{}, catalog.Choice{BaseURL: url})
	if got := ask(t.Context(), model, "hi"); got.code() != llm.CodeIO {
		t.Errorf("got %+v, want an io error", got)
	}
}

func TestNothingIsWrittenBeforeTheFirstCall(t *testing.T) {
	old, absent := tempPath(t), tempPath(t)
	if err := os.WriteFile(old, []byte(older), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{old, absent} {
		recorder := must(replay.Create(path, nil))
		c := catalog.Catalog{Transport: recorder}
		resolved := must(c.Resolve(t.Context(), catalog.Choice{BaseURL: serve(t, respond(200, `{"data":[{"id":"found"}]}`))}))
		recorder.Begin(sampleTask, nil, resolved)
		if err := recorder.Close(); err != nil {
			t.Error(err)
		}
	}
	if got := must(os.ReadFile(old)); string(got) != older {
		t.Errorf("the old file now holds %q", got)
	}
	if _, err := os.Stat(absent); err == nil {
		t.Error("a file was left behind")
	}
	for _, path := range []string{t.TempDir(), filepath.Join(absent, "x")} {
		if _, err := replay.Create(path, nil); err == nil {
			t.Errorf("Create(%s) did not fail", path)
		}
	}
}

func TestAnotherRun(t *testing.T) {
	path := tempPath(t)
	_, model := record(t, path, catalog.Catalog{}, catalog.Choice{BaseURL: serve(t, respond(200, token("a")+end))})
	ask(t.Context(), model, "hi")
	ask(t.Context(), model, "hi")

	model = play(path)
	for _, want := range []outcome{{Text: "a", Warnings: []string{"replay_differs"}}, {Text: "a"}} {
		if got := ask(t.Context(), model, "something else"); !cmp.Equal(got, want) {
			t.Errorf("got %+v, want %+v", got, want)
		}
	}
	if got := ask(t.Context(), model, "hi"); got.code() != llm.CodeReplayMismatch {
		t.Errorf("a call too many gave %+v", got)
	}

	for task, files := range map[string][]llm.File{"Say goodbye": nil, sampleTask: {{Data: []byte("image")}}} {
		player := must(replay.Open(path))
		player.Begin(task, files)
		if got := ask(t.Context(), player.Models()[0], "hi"); got.code() != llm.CodeReplayMismatch {
			t.Errorf("%q with %d files gave %+v", task, len(files), got)
		}
	}
}

func open(t testing.TB, data []byte) (*replay.Player, error) {
	path := tempPath(t)
	if err := os.WriteFile(path, data, 0o600); err != nil {
		t.Fatal(err)
	}
	return replay.Open(path)
}

func TestVersion1(t *testing.T) {
	clean := must(os.ReadFile(sample))
	for name, data := range map[string][]byte{
		"clean":        clean,
		"BOM and CRLF": append([]byte("\uFEFF"), bytes.ReplaceAll(clean, []byte("\n"), []byte("\r\n"))...),
		"UTF-16":       must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(clean)),
		"torn":         append(bytes.Clone(clean), `{"call":1,"bo`...),
	} {
		player, err := open(t, data)
		if err != nil {
			t.Fatalf("%s: %v", name, err)
		}
		player.Begin(sampleTask, nil)
		first, fallback := player.Models()[0], player.Models()[1]
		if first.Vendor != "openai" || first.Name != "gpt-5" || first.Price.Output != 10 || first.ContextWindow != 400_000 || fallback.Price != nil {
			t.Errorf("%s: the models are %+v", name, player.Models())
		}
		if got := ask(t.Context(), first, sampleTask); got.code() != llm.CodeRateLimit || got.Err.RetryAfter != time.Second {
			t.Errorf("%s: the first call gave %+v", name, got)
		}
		if got := ask(t.Context(), fallback, sampleTask); got.Text != "Hello, wörld" || got.Err != nil {
			t.Errorf("%s: the second call gave %+v", name, got)
		}
	}
}

func TestOpenRefuses(t *testing.T) {
	header, _, _ := strings.Cut(string(must(os.ReadFile(sample))), "\n")
	for data, want := range map[string]string{
		"":                     "not a recording",
		`{"type":"run_start"}`: "not a recording",
		`{"models":"changed","format":"agentctl-recording","version":2}`: "upgrade agentctl",
		`{"format":"agentctl-recording","version":1}`:                    "line 1 is damaged",
		header + "\n<<<<<<< HEAD\n":                                      "line 2 is damaged",
		header + "\n" + `{"call":0,"body":"x"}`:                          "line 2 is damaged",
		header + "\n" + `{"call":1,"endpoint":"x"}`:                      "line 2 is damaged",
		strings.Replace(header, `"chat"`, `"soap"`, 1):                   "unknown API",
	} {
		if _, err := open(t, []byte(data)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%q: got %v, want %q", data, err, want)
		}
	}
}

func FuzzOpen(f *testing.F) {
	clean := must(os.ReadFile(sample))
	f.Add(clean)
	f.Add(append(bytes.Clone(clean), `{"call":2,"endpoint":"completions","error":"x","code":"io"}{"call":0,"base64":"/w=="}`...))
	f.Fuzz(func(t *testing.T, data []byte) {
		player, err := open(t, data)
		if err != nil {
			return
		}
		for _, model := range player.Models() {
			for range 2 {
				if got := ask(t.Context(), model, sampleTask); got.code() == "unclassified" {
					t.Error(got.Err)
				}
			}
		}
	})
}

func BenchmarkSteps(b *testing.B) {
	url := serve(b, respond(200, strings.Repeat(token("word "), 100)+end))
	for _, steps := range []int{100, 1000} {
		path := tempPath(b)
		run := func(b *testing.B, model llm.Model) {
			for range steps {
				if got := ask(b.Context(), model, "hi"); got.Err != nil {
					b.Fatal(got.Err)
				}
			}
		}
		b.Run(fmt.Sprint("record/", steps), func(b *testing.B) {
			for b.Loop() {
				_, model := record(b, path, catalog.Catalog{}, catalog.Choice{BaseURL: url})
				run(b, model)
			}
			b.ReportMetric(float64(must(os.Stat(path)).Size()), "bytes")
		})
		b.Run(fmt.Sprint("replay/", steps), func(b *testing.B) {
			for b.Loop() {
				run(b, play(path))
			}
		})
	}
}

func TestCallsSideBySideReplayInAnyOrder(t *testing.T) {
	began, finished := make(chan struct{}), make(chan struct{})
	url := serve(t, func(w http.ResponseWriter, r *http.Request) {
		respond(200, token("slow"))(w, r)
		close(began)
		<-finished
		panic(http.ErrAbortHandler)
	}, respond(200, strings.Repeat(token(strings.Repeat("quick", 4000)), 60)+end)) // too large to be held in memory
	path := tempPath(t)
	recorder, model := record(t, path, catalog.Catalog{}, catalog.Choice{BaseURL: url})
	var slow outcome
	var first sync.WaitGroup
	first.Go(func() { slow = ask(t.Context(), model, "first") })
	<-began
	quick := ask(t.Context(), model, "second")
	close(finished)
	first.Wait()
	if err := recorder.Close(); err != nil || slow.code() != llm.CodeNetwork || quick.Err != nil {
		t.Fatalf("the run gave %v and %v, then %v", slow.Err, quick.Err, err)
	}

	player := must(replay.Open(path))
	defer player.Close()
	model = player.Models()[0]
	got := []outcome{ask(t.Context(), model, "second"), ask(t.Context(), model, "first")}
	if diff := cmp.Diff([]outcome{quick, slow}, got, cmpopts.IgnoreFields(llm.Error{}, "Err")); diff != "" {
		t.Errorf("the replay differs (-live +replayed):\n%.2000s", diff)
	}
}
