//go:build unix

package mcp_test

import (
	"cmp"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/mcp"
)

// A scripted server has one tool, s__do, and says over HTTP what the SDK's would not.
type scripted struct {
	schema, result string
	stateless      bool // knows server/discover, and not initialize

	mu       sync.Mutex
	sessions int
	calls    int
	faults   []http.HandlerFunc // for the next calls
}

func (s *scripted) connect(t *testing.T) client {
	return connect(t, mcp.Config{"s": {URL: serve(t, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		body, _ := io.ReadAll(r.Body)
		method, id, result := gjson.GetBytes(body, "method").Str, gjson.GetBytes(body, "id").Raw, ""
		if version := r.Header.Get("Mcp-Protocol-Version"); !s.stateless && method != "initialize" && version != "2025-06-18" {
			t.Errorf("%s came as version %q", method, version)
		}
		switch {
		case id == "":
			w.WriteHeader(http.StatusAccepted)
			return
		case method == "initialize" && s.stateless:
			http.Error(w, `{"jsonrpc":"2.0","id":`+id+`,"error":{"code":-32022,"message":"unsupported version"}}`, http.StatusBadRequest)
			return
		case method == "initialize":
			s.sessions++
			w.Header().Set("Mcp-Session-Id", strconv.Itoa(s.sessions))
			result = `{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"instructions":"Ids are in base 10."}`
		case method == "server/discover":
			result = `{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`
		case method == "tools/list":
			result = `{"tools":[{"name":"do","inputSchema":` + cmp.Or(s.schema, `{"type":"object"}`) + `}]}`
		case len(s.faults) > 0:
			fault := s.faults[0]
			s.faults = s.faults[1:]
			fault(w, r)
			return
		default:
			s.calls++
			result = cmp.Or(s.result, `{"content":[{"type":"text","text":"done"}]}`)
		}
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"jsonrpc":"2.0","id":%s,"result":%s}`, id, result)
	})}})
}

func (c client) set() tooltest.Set { return tooltest.NewSet(c.t, nil, tools.Policy{}, c.Tools()...) }

func TestServerWithoutInitialize(t *testing.T) {
	tooltest.ExpectText(t, tooltest.Call(t, (&scripted{stateless: true}).connect(t).set(), "s__do"), "done")
}

func TestInstructions(t *testing.T) {
	if got := new(scripted).connect(t).set().Instructions(); !strings.HasSuffix(got, "\nIds are in base 10.") {
		t.Errorf("got %q", got)
	}
}

func TestResults(t *testing.T) {
	text := func(texts ...string) string {
		for i, text := range texts {
			texts[i] = fmt.Sprintf(`{"type":"text","text":%q}`, text)
		}
		return `{"content":[` + strings.Join(texts, ",") + `],"structuredContent":`
	}
	for result, want := range map[string]string{
		text() + `{"z": 1234567890123456789, "a": 1.0}}`:             `{"z":1234567890123456789,"a":1.0}`,
		text("Found 10.") + `{"id":1}}`:                              "Found 10.\n" + `{"id":1}`,
		text("None.") + `{"rows":[]}}`:                               "None.\n" + `{"rows":[]}`,
		text(`{"id":9007199254740992}`) + `{"id":9007199254740993}}`: `{"id":9007199254740992}` + "\n" + `{"id":9007199254740993}`,
		text(`{ "b": "é", "a": 1 }`) + `{"a":1,"b":"\u00e9"}}`:       `{ "b": "é", "a": 1 }`,
		text("a\nb") + `{"result":"a\nb"}}`:                          "a\nb",
		text("a", "2") + `{"result":["a",2]}}`:                       "a\n2",
		text("a") + `null}`:                                          "a",
	} {
		tooltest.ExpectText(t, tooltest.Call(t, (&scripted{result: result}).connect(t).set(), "s__do"), want)
	}

	const gif = `{"content":[{"type":"image","mimeType":"image/png","data":"R0lGODlhAQABAAAAACw="}]}`
	got := tooltest.Call(t, (&scripted{result: gif}).connect(t).set(), "s__do")
	if len(got.Files) != 1 || got.Files[0].MediaType != "image/gif" || !strings.HasPrefix(string(got.Files[0].Data), "GIF89a") {
		t.Errorf("got %+v", got)
	}

	odd := (&scripted{result: `{"content":[{"type":"hologram"}]}`}).connect(t).set()
	for range 3 {
		tooltest.Expect(t, tooltest.Call(t, odd, "s__do"), tools.CodeFailed, "cannot be read")
	}
}

func TestSchemasAreMended(t *testing.T) {
	for given, want := range map[string]string{
		`{"properties":{"a":{"anyOf":[{"type":["array","null"]}]}}}`:         `{"properties":{"a":{"anyOf":[{"items":{},"type":["array","null"]}]}}}`,
		`{"properties":{"a":{"required":true},"b":{"required":false}}}`:      `{"properties":{"a":{},"b":{}},"required":["a"]}`,
		`{"properties":[],"required":null,"title":null}`:                     `{"properties":{}}`,
		`{"properties":{"required":{"default":{"type":"array"}},"type":{}}}`: `{"properties":{"required":{"default":{"type":"array"}},"type":{}}}`,
		`{"properties":{"a":{"default":null,"type":"any"}}}`:                 `{"properties":{"a":{"default":null,"type":"any"}}}`,
	} {
		c := (&scripted{schema: given}).connect(t)
		if got := string(c.tool("s__do").Input); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
		tooltest.ExpectText(t, tooltest.Call(t, c.set(), "s__do", "a", []int{1}), "done")
	}
}
