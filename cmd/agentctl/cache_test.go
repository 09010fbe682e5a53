//go:build unix

package main

import (
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

var cacheRows = flag.Int("cache-rows", 60, "the rows of each batch in TestABatchPaysOnceForWhatItShares")

// The rules of the simulated cache, in bytes and in parts of the price of input.
const (
	shortestCached = 4096 // 1,024 tokens
	cacheStep      = 512  // in which an automatic cache grows
	readPrice      = 0.1
	writePrice     = 1.25 // where marks are needed
)

// A cachingVendor bills each prompt by what it has cached from requests that it has answered.
type cachingVendor struct {
	needsMarks bool
	reply      string

	mu           sync.Mutex
	cached       map[string]bool // by cache key and prefix
	bill, listed float64
}

// promptOf joins a request's text in the order in which vendors cache it, and finds its marks.
func promptOf(body gjson.Result) (prompt string, marks []int) {
	var add func(gjson.Result)
	add = func(value gjson.Result) {
		if !value.IsObject() && !value.IsArray() {
			prompt += value.String()
			return
		}
		for key, member := range value.ForEach {
			if key.Str != "cache_control" {
				add(member)
			}
		}
		if value.Get("cache_control").Exists() {
			marks = append(marks, len(prompt))
		}
	}
	for _, field := range []string{"tools", "system", "systemInstruction", "instructions", "messages", "input", "contents"} {
		add(body.Get(field))
	}
	return prompt, marks
}

func (v *cachingVendor) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	data, _ := io.ReadAll(r.Body)
	w.Header().Set("Content-Type", "application/json")
	body := gjson.ParseBytes(data)
	prompt, ends := promptOf(body)
	if len(prompt) < shortestCached { // Ollama is asked about its model first
		fmt.Fprint(w, `{"capabilities":["completion","tools"],"model_info":{"general.architecture":"m","m.context_length":131072}}`)
		return
	}
	if !v.needsMarks {
		ends = nil
		for end := shortestCached; end <= len(prompt); end += cacheStep {
			ends = append(ends, end)
		}
	}
	ends = slices.DeleteFunc(ends, func(end int) bool { return end < shortestCached })
	key := body.Get("prompt_cache_key").Str
	v.charge(key+prompt, len(key), ends)
	fmt.Fprint(w, v.reply)
}

// charge bills what follows start in keyed, and caches it up to each of ends.
func (v *cachingVendor) charge(keyed string, start int, ends []int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	read, written := 0, 0
	for _, end := range ends {
		if v.cached[keyed[:start+end]] {
			read = end
		} else {
			v.cached[keyed[:start+end]] = true
		}
		if v.needsMarks {
			written = end - read
		}
	}
	size := len(keyed) - start
	v.bill += readPrice*float64(read) + writePrice*float64(written) + float64(size-read-written)
	v.listed += float64(size)
}

func TestABatchPaysOnceForWhatItShares(t *testing.T) {
	const chat = `{"object":"chat.completion","choices":[{"message":{"content":"ok"},"finish_reason":"stop"}]}`
	vendors := []struct {
		name, flags, reply string
		needsMarks         bool
	}{
		{"chat", "-m openai/m --api chat", chat, false},
		{"responses", "-m openai/m --api responses", `{"object":"response","status":"completed","output":[{"type":"message","content":[{"type":"output_text","text":"ok"}]}]}`, false},
		{"anthropic", "-m anthropic/m", `{"type":"message","content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn"}`, true},
		{"openrouter", "-m openrouter/anthropic/claude", chat, true},
		{"gemini", "-m gemini/m", `{"candidates":[{"content":{"parts":[{"text":"ok"}]},"finishReason":"STOP"}]}`, false},
		{"ollama", "-m ollama/m", `{"message":{"content":"ok"},"done":true}`, false},
	}
	folder := t.TempDir()
	var rows strings.Builder
	for row := range *cacheRows {
		fmt.Fprintf(&rows, `{"folder":%d,"text":"The page does not load"}`+"\n", row)
		check(t, os.Mkdir(filepath.Join(folder, fmt.Sprint(row)), 0o700))
	}
	guide := strings.Repeat("Follow this rule as well\n", 1000) + "Authorization: Bearer ghp_" + strings.Repeat("aB3d", 9) + "\n"
	check(t, os.WriteFile(filepath.Join(folder, "guide.md"), []byte(guide), 0o600))

	for _, vendor := range vendors {
		for name, flags := range map[string]string{
			"file":     "-f guide.md",
			"system":   "--system-file guide.md",
			"tools":    "-f guide.md --tools read",
			"folders":  "-f guide.md --tools read -C {{folder}}",
			"rules":    "--system-file guide.md --tools read -C {{folder}}",
			"attempts": "-f guide.md --attempts 2 --until true",
		} {
			t.Run(vendor.name+"/"+name, func(t *testing.T) {
				v := &cachingVendor{needsMarks: vendor.needsMarks, reply: vendor.reply, cached: map[string]bool{}}
				server := httptest.NewServer(v)
				defer server.Close()
				cmd := exec.CommandContext(t.Context(), "agentctl", strings.Fields("batch --task Label --base-url "+server.URL+" "+vendor.flags+" "+flags)...)
				cmd.Dir, cmd.Stdin, cmd.Env = folder, strings.NewReader(rows.String()), append([]string{"PATH=" + os.Getenv("PATH")}, isolation...)
				if printed, err := cmd.CombinedOutput(); err != nil {
					t.Fatalf("%v: %.500s", err, printed)
				}
				server.Close() // which waits for the attempts that lost
				share := v.bill / v.listed
				if t.Logf("%.1f%% of the bill without a cache", 100*share); !(share <= 0.2) {
					t.Fail()
				}
			})
		}
	}
}
