package tools_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
)

// served returns a tool for each of some things to do to each of n nouns.
func served(nouns int, description string) (all []tools.Tool) {
	server := &tools.Server{Name: "hub", Instructions: "Be gentle."}
	for i := range nouns {
		noun := fmt.Sprint("Thing", i)
		if known := []string{"Repository", "Issue", "IssueComment"}; i < len(known) {
			noun = known[i]
		}
		for _, verb := range []string{"list", "create", "update", "delete"} {
			all = append(all, tools.Tool{
				Name: "hub__" + verb + noun, Description: description, Server: server,
				Input: json.RawMessage(`{"type":"object","properties":{"owner":{"type":"string"}}}`),
				Run: func(_ context.Context, call *tools.Call) (tools.Output, error) {
					return tools.Text(call.Name + string(call.Input)), nil
				},
			})
		}
	}
	return all
}

func TestWhatIsOffered(t *testing.T) {
	for _, test := range []struct {
		all          []tools.Tool
		deny         []string
		want         int
		instructions bool
	}{
		{served(32, "")[1:], nil, 127, true},
		{served(32, ""), nil, 2, true},
		{append(served(33, ""), tools.Calculator()), nil, 3, true},
		{served(33, ""), []string{"hub__delete*"}, 99, true},
		{served(3, strings.Repeat("word ", 1000)), nil, 2, true},
		{append(served(33, ""), tools.Calculator()), []string{"hub__*", "calculator(1*)"}, 1, false},
	} {
		set := tooltest.NewSet(t, nil, tools.Policy{Deny: test.deny}, test.all...)
		if got := len(set.Offer()); got != test.want || strings.Contains(set.Instructions(), "Be gentle.") != test.instructions {
			t.Errorf("of %d tools less %v, %d are offered, with %q", len(test.all), test.deny, got, set.Instructions())
		}
	}
}

func TestSearch(t *testing.T) {
	set := tooltest.NewSet(t, nil, tools.Policy{Deny: []string{"hub__deleteIssue"}}, served(100, "Works on the hub")...)
	if offer, _ := json.Marshal(set.Offer()); len(offer) > 3000 {
		t.Errorf("400 tools take %d bytes", len(offer))
	}
	for query, want := range map[string]string{
		"listing the repositories": "hub__listRepository: Works on the hub\nArguments: {",
		"create an issue":          "hub__createIssue:",
		"update comments":          "hub__updateIssueComment:",
		"hub__listThing7":          "hub__listThing7:",
		"delete issue":             "hub__deleteIssueComment:",
		"weather":                  "No tool matches",
	} {
		if got := tooltest.Call(t, set, "find_tools", "query", query).Text; !strings.HasPrefix(got, want) || strings.Contains(got, "hub__deleteIssue:") {
			t.Errorf("%s: got %.200q, want %q", query, got, want)
		}
	}

	for arguments, want := range map[string]string{
		`{"name":"hub__listIssue","arguments":{"n":9007199254740993}}`: `hub__listIssue{"n":9007199254740993}`,
		`{"name":"hub__listIssue","arguments":"{\"n\":1}"}`:            `hub__listIssue{"n":1}`,
		`{"name":"hub__listIssue"}`:                                    `hub__listIssue{}`,
		`{"name":"hub__deleteIssue","arguments":{}}`:                   "denied by the rule",
		`{"name":"hub__listIsue","arguments":{}}`:                      `"hub__listIssue"`,
		`{"name":"","arguments":{}}`:                                   `write {"name": TOOL`,
		`{"name":"hub__listIssue","arguments":{},"owner":"me"}`:        `write {"name": TOOL`,
		`"{\"name\":\"hub__listIssue\",\"arguments\":{}}"`:             `hub__listIssue{}`,
	} {
		call := set.Resolve(llm.ToolCall{Name: "use_tool", Arguments: arguments})
		if got := set.Set.Call(t.Context(), tools.Call{Name: call.Name, Input: []byte(call.Arguments)}).Text; !strings.Contains(got, want) || len(got) > 200 {
			t.Errorf("%s: got %.300q, want %q", arguments, got, want)
		}
	}
}
