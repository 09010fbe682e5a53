package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/tools/rule"
)

// Past either limit, the tools of servers are offered through a search. OpenAI
// refuses more than 128 tools, of which the agent brings one, and the bytes are paid
// for at every step.
const (
	maxOffered      = 127
	maxOfferedBytes = 40_000
)

// A Server is another party that brings tools, as an MCP server does. Its tools
// are offered through a search when there are too many, and where the schema of
// one cannot be read, the server is left to check the arguments.
type Server struct {
	Name string
	// Instructions tell the model how to use the tools.
	Instructions string
}

// ErrServerLost ends the run if a tool's error wraps it: an answer given without
// the server's tools would pass for work that was done.
var ErrServerLost = errors.New("is lost")

// Specs describes the tools in the order given, without those that a rule denies outright.
func (s *Set) Specs() []llm.Tool { return specsOf(s.usable) }

// Offer returns what to send a model: Specs, or if that is too much, a search in
// place of the servers' tools. Pass the model's calls through [Set.Resolve].
func (s *Set) Offer() []llm.Tool {
	if s.search == nil {
		return s.Specs()
	}
	direct := slices.DeleteFunc(slices.Clone(s.usable), isFromServer)
	return append(specsOf(direct), specsOf(s.search.tools())...)
}

// Resolve returns the call that a model meant. One made through the search comes
// back under the tool's own name, which is what rules and hooks must judge.
func (s *Set) Resolve(call llm.ToolCall) llm.ToolCall {
	if s.search == nil || call.Name != useToolName {
		return call
	}
	var inner struct {
		Name      string
		Arguments json.RawMessage
	}
	// Arguments beside the name are refused, or the tool would run without them.
	arguments := s.Mend(call.Name, call.Arguments)
	decoder := json.NewDecoder(strings.NewReader(arguments))
	decoder.DisallowUnknownFields()
	if !json.Valid([]byte(arguments)) || decoder.Decode(&inner) != nil || inner.Name == "" {
		return call
	}
	call.Name, call.Arguments = inner.Name, ""
	// The arguments may also come as a string of JSON, or as null.
	if json.Unmarshal(inner.Arguments, &call.Arguments) != nil {
		call.Arguments = string(inner.Arguments)
	}
	return call
}

// Instructions returns what the servers of the usable tools tell a model.
func (s *Set) Instructions() string {
	var parts []string
	for _, server := range serversOf(s.usable) {
		if text := strings.TrimSpace(server.Instructions); text != "" {
			parts = append(parts, "The server "+server.Name+" says of its tools:\n"+text)
		}
	}
	return strings.Join(parts, "\n\n")
}

func isFromServer(tool Tool) bool { return tool.Server != nil }

func serversOf(tools []Tool) (servers []*Server) {
	for _, tool := range tools {
		if isFromServer(tool) && !slices.Contains(servers, tool.Server) {
			servers = append(servers, tool.Server)
		}
	}
	return servers
}

func specsOf(tools []Tool) (specs []llm.Tool) {
	for _, tool := range tools {
		specs = append(specs, llm.Tool{Name: tool.Name, Description: tool.Description, Input: tool.Input})
	}
	return specs
}

func namesOf(specs []llm.Tool) (names []string) {
	for _, spec := range specs {
		names = append(names, spec.Name)
	}
	return names
}

// addSearch puts the servers' tools behind find_tools and use_tool, if there are too many to offer.
func (s *Set) addSearch() error {
	size := 0
	for _, tool := range s.usable {
		size += len(tool.Name) + len(tool.Description) + len(tool.Input)
	}
	allFit := len(s.usable) <= maxOffered && size <= maxOfferedBytes
	if allFit || !slices.ContainsFunc(s.usable, isFromServer) {
		return nil
	}
	s.search = newSearch(s.usable)
	for _, tool := range s.search.tools() {
		if _, taken := s.tools[tool.Name]; taken {
			return fmt.Errorf("the search through the servers' tools needs the name %q; rename the tool that has it", tool.Name)
		}
		tool.Timeout = DefaultTimeout
		s.add(tool, rule.List{})
	}
	return nil
}
