//go:build unix

package main

import (
	"bytes"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

var aichat = flag.String("aichat", "", "the `path` of an aichat to time beside agentctl")

// A load is one whole run of the program against replies that are made beforehand.
type load struct {
	args    []string
	files   map[string]string
	stdin   string
	replies [][]byte // before the last, which says lastWord
	tokens  []string // of the last
	traced  bool     // the provider is a collector of spans too
}

const (
	lastWord   = "FINISHED"
	noopScript = "#!/bin/sh\necho ok >\"${LLM_OUTPUT:-/dev/stdout}\"\n"
)

func words(count int) []string {
	vocabulary := []string{"a", " test", " has", " passed", ";", "\n", ` "`, " <b>", " für", " 言葉", " 7", "{}"}
	random, chosen := rand.New(rand.NewPCG(1, uint64(count))), make([]string, count)
	for i := range chosen {
		chosen[i] = vocabulary[random.IntN(len(vocabulary))]
	}
	return chosen
}

func chatReply(finish string, deltas []string) []byte {
	const chunk = `data: {"id":"chatcmpl-0123456789abcdef","object":"chat.completion.chunk","created":1,"model":"m","choices":[{"index":0,"delta":%s,"finish_reason":%s}]}` + "\n\n"
	var body []byte
	for _, delta := range deltas {
		body = fmt.Appendf(body, chunk, delta, "null")
	}
	return append(fmt.Appendf(body, chunk, "{}", `"`+finish+`"`), "data: [DONE]\n\n"...)
}

// callReply asks for one call, with its arguments in pieces.
func callReply(id int, name string, pieces ...string) []byte {
	deltas := []string{fmt.Sprintf(`{"tool_calls":[{"index":0,"id":"call_%d","type":"function","function":{"name":%q,"arguments":""}}]}`, id, name)}
	for _, piece := range pieces {
		deltas = append(deltas, fmt.Sprintf(`{"tool_calls":[{"index":0,"function":{"arguments":%q}}]}`, piece))
	}
	return chatReply("tool_calls", deltas)
}

// steps puts the step's number for STEP in the arguments, or the run would be stuck.
func steps(count int, name, arguments string, args ...string) load {
	l := load{args: append(args, "--stream", "--max-steps=100000")}
	for i := range count {
		l.replies = append(l.replies, callReply(i, name, strings.ReplaceAll(arguments, "STEP", strconv.Itoa(i))))
	}
	return l
}

func scriptSteps(count int) load {
	l := steps(count, "noop", `{"n":STEP}`, "--config=noop.yaml")
	l.files = map[string]string{"noop": noopScript, "noop.yaml": "commands: [{name: noop, description: Does nothing, run: [./noop]}]"}
	return l
}

// peerLoads are what a peer can do too.
func peerLoads(scale int) map[string]load {
	return map[string]load{
		"start":  {args: []string{"--stream"}, tokens: words(20 * scale)},
		"tokens": {args: []string{"--stream"}, tokens: words(50_000 * scale)},
		"steps":  scriptSteps(200 * scale),
		"input":  {args: []string{"--stream"}, stdin: strings.Join(words(700_000*scale), "")},
	}
}

func featureLoads(scale int) map[string]load {
	tokens, text := words(50_000*scale), strings.Join(words(700_000*scale), "")
	with := func(args ...string) load { return load{args: args, tokens: tokens} }
	file := func(l load, content string) load { l.files = map[string]string{"big": content}; return l }
	pieces := slices.Concat([]string{`{"path":"big","content":"`}, slices.Repeat([]string{"abcd"}, 50_000*scale), []string{`"}`})
	return map[string]load{
		"answer":   with(),
		"json":     with("--format=json"),
		"text":     with("--stream", "--format=text"),
		"pretty":   with("--stream", "--format=pretty"),
		"github":   with("--stream", "--format=github"),
		"log":      with("--log=out"),
		"record":   with("--record=out"),
		"session":  steps(100*scale, "calculator", `{"expression":"2^64/3+STEP"}`, "--tools=calculator", "--session=out"),
		"schema":   {args: []string{`--schema={"items":{"type":"string"}}`}, tokens: slices.Concat([]string{"["}, slices.Repeat([]string{`"a",`}, 50_000*scale), []string{`"` + lastWord + `"]`})},
		"file":     file(load{args: []string{"--file=big"}}, text),
		"image":    file(load{args: []string{"--file=big"}}, "\x89PNG\r\n\x1a\n"+text),
		"argument": {args: []string{"--stream", "--tools=write"}, replies: [][]byte{callReply(0, "write_file", pieces...)}},
		"read":     file(steps(1, "read_file", fmt.Sprintf(`{"path":"big","offset":%d}`, 50_000*scale), "--tools=read"), text),
		"search":   file(steps(1, "search_files", `{"pattern":"fa+iled"}`, "--tools=read"), text),
		"edit":     file(steps(1, "edit_file", `{"path":"big","old":"needle","new":"pin"}`, "--tools=write"), text+"needle"),
		"output":   steps(1, "shell", fmt.Sprintf(`{"command":"yes | head -c %d"}`, 100_000_000*scale), "--tools=shell", "--sandbox=off"),
		"sandbox":  steps(10*scale, "shell", `{"command":"true STEP"}`, "--tools=shell"),
	}
}

// BenchmarkPeer needs -aichat for its ratios.
func BenchmarkPeer(b *testing.B) { benchmarkLoads(b, peerLoads, *aichat) }

// BenchmarkFeature shows whether ten times the work takes ten times as long.
func BenchmarkFeature(b *testing.B) { benchmarkLoads(b, featureLoads, "") }

func benchmarkLoads(b *testing.B, loads func(scale int) map[string]load, peer string) {
	program := buildRelease(b)
	for _, scale := range []int{1, 10} {
		for name, l := range loads(scale) {
			b.Run(fmt.Sprintf("%s/x%d", name, scale), func(b *testing.B) {
				s := l.stage(b)
				var ours, theirs []time.Duration
				for b.Loop() {
					ours = append(ours, s.time(program, slices.Concat([]string{"run", "-m", "openai/m", "--base-url", s.url}, l.args)...))
					if peer != "" && scale == 1 {
						theirs = append(theirs, s.time(peer))
					}
				}
				b.ReportMetric(0, "ns/op") // which would count both
				b.ReportMetric(percentile(ours, 50).Seconds()*1000, "ms")
				if theirs != nil {
					b.ReportMetric(percentile(theirs, 50).Seconds()/percentile(ours, 50).Seconds(), "x-aichat")
				}
			})
		}
	}
}

func buildRelease(b *testing.B) (program string) {
	if out, err := exec.Command("make", "-C", "../..", "build").CombinedOutput(); err != nil {
		b.Fatalf("%v: %s", err, out)
	}
	program, err := filepath.Abs("../../bin/agentctl")
	check(b, err)
	return program
}

func percentile(times []time.Duration, p int) time.Duration {
	return slices.Sorted(slices.Values(times))[len(times)*p/100]
}

// A stage is a load's provider and folders.
type stage struct {
	b         *testing.B
	url, home string
	env       []string
	files     map[string]string
	replies   [][]byte
	served    atomic.Int64
}

func (l load) stage(b *testing.B) *stage {
	tokens := l.tokens
	if !strings.Contains(strings.Join(tokens, ""), lastWord) {
		tokens = append(slices.Clip(tokens), lastWord)
	}
	var deltas []string
	for _, token := range tokens {
		deltas = append(deltas, fmt.Sprintf(`{"content":%q}`, token))
	}
	s := &stage{b: b, home: b.TempDir(), files: l.files, replies: append(slices.Clip(l.replies), chatReply("stop", deltas))}
	provider := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		if r.URL.Path == "/v1/traces" {
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = w.Write(s.replies[min(int(s.served.Add(1)), len(s.replies))-1])
	}))
	b.Cleanup(provider.Close)
	if s.url = provider.URL; l.traced {
		s.env = []string{"OTEL_EXPORTER_OTLP_ENDPOINT=" + s.url}
	}

	s.write("stdin", l.stdin)
	s.write("aichat/functions/bin/noop", noopScript)
	s.write("aichat/functions/functions.json", `[{"name": "noop", "description": "Does nothing", "parameters": {"type": "object"}}]`)
	s.write("aichat/config.yaml", fmt.Sprintf(`{model: "local:m", function_calling: true, use_tools: noop, clients: [
  {type: openai-compatible, name: local, api_base: %q, models: [{name: m, supports_function_calling: true}]}]}`, s.url))
	return s
}

func (s *stage) write(name, content string) {
	path := filepath.Join(s.home, name)
	check(s.b, os.MkdirAll(filepath.Dir(path), 0o700))
	check(s.b, os.WriteFile(path, []byte(content), 0o700))
}

// time runs a program once, and makes sure that it did all the work.
func (s *stage) time(program string, args ...string) time.Duration {
	s.served.Store(0)
	check(s.b, os.RemoveAll(filepath.Join(s.home, "work")))
	s.write("work/.keep", "")
	for name, content := range s.files {
		s.write("work/"+name, content)
	}
	stdin, err := os.Open(filepath.Join(s.home, "stdin"))
	check(s.b, err)
	defer stdin.Close()
	var stdout watcher
	var stderr bytes.Buffer
	cmd := exec.Command(program, append(args, "task")...)
	cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = filepath.Join(s.home, "work"), stdin, &stdout, &stderr
	cmd.Env = slices.Concat([]string{"PATH=/usr/bin:/bin", "HOME=" + s.home, "XDG_CONFIG_HOME=" + s.home}, isolation, s.env)

	started := time.Now()
	err = cmd.Run()
	took := time.Since(started)
	if err != nil || !stdout.finished || stdout.toolFailed || int(s.served.Load()) != len(s.replies) {
		s.b.Fatalf("%s did not do its work: %v after %d requests: %s", program, err, s.served.Load(), &stderr)
	}
	return took
}

// A watcher reads a run's output without keeping it.
type watcher struct {
	recent               []byte
	finished, toolFailed bool
}

func (w *watcher) Write(p []byte) (int, error) {
	w.recent = append(append(w.recent[:0], w.recent[max(0, len(w.recent)-16):]...), p...)
	w.finished = w.finished || bytes.Contains(w.recent, []byte(lastWord))
	w.toolFailed = w.toolFailed || bytes.Contains(w.recent, []byte(`"isError":true`))
	return len(p), nil
}
