package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"
	"unicode"
)

const (
	findToolsName = "find_tools"
	useToolName   = "use_tool"

	// A result describes its best matches, and only names the next ones.
	maxDescribed      = 5
	maxDescribedBytes = 12_000
	maxNamed          = 40
	// maxOverviewBytes bounds the tool names that every request carries.
	maxOverviewBytes = 2000
)

// A search stands for many tools with two: one finds them, and one calls them.
// What is offered never changes in a run, so a provider's cache keeps its hits.
type search struct {
	hidden []Tool
	index  func() []indexed // of hidden
}

// indexed holds the stems of a tool's words.
type indexed struct{ name, text map[string]bool }

func newSearch(usable []Tool) *search {
	s := &search{hidden: slices.DeleteFunc(slices.Clone(usable), func(tool Tool) bool { return !isFromServer(tool) })}
	s.index = sync.OnceValue(func() (index []indexed) {
		for _, tool := range s.hidden {
			index = append(index, indexed{stems(tool.Name), stems(tool.Description + " " + string(tool.Input))})
		}
		return index
	})
	return s
}

func (s *search) tools() []Tool {
	return []Tool{{
		Name: findToolsName,
		Description: fmt.Sprintf("Search %d more tools by keywords or by name, and get the arguments of the best matches. "+
			"Call one with %s. Among them: %s",
			len(s.hidden), useToolName, s.overview()),
		Input:    json.RawMessage(`{"type":"object","properties":{"query":{"type":"string"}},"required":["query"]}`),
		ReadOnly: true,
		Run: Typed(func(_ context.Context, _ *Call, in struct{ Query string }) (Output, error) {
			return Text(s.find(in.Query)), nil
		}),
	}, {
		Name:        useToolName,
		Description: "Call a tool that " + findToolsName + " has described",
		Input: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"},` +
			`"arguments":{"type":"object","additionalProperties":true}},"required":["name","arguments"]}`),
		ReadOnly: true,
		Run: func(context.Context, *Call) (Output, error) { // Resolve has taken every call of the right form
			return Output{}, Errorf(CodeInvalidInput, `write {"name": TOOL, "arguments": {…}}, for a tool that %s has described`, findToolsName)
		},
	}}
}

// overview names tools from all over each server's list, so that the model knows
// what is worth a search.
func (s *search) overview() string {
	servers := serversOf(s.hidden)
	var shown []string
	for _, server := range servers {
		var names []string
		for _, tool := range s.hidden {
			if tool.Server == server {
				names = append(names, tool.Name)
			}
		}
		stride := 1 + len(strings.Join(names, ", "))*len(servers)/maxOverviewBytes
		for group := range slices.Chunk(names, stride) {
			shown = append(shown, group[0])
		}
	}
	return strings.Join(shown, ", ")
}

func (s *search) find(query string) string {
	matches := s.rank(query)
	if len(matches) == 0 {
		return "No tool matches; try other words."
	}
	var text strings.Builder
	for n := 0; n < maxDescribed && len(matches) > 0 && text.Len() < maxDescribedBytes; n++ {
		fmt.Fprintf(&text, "%s: %s\nArguments: %s\n\n", matches[0].Name, matches[0].Description, matches[0].Input)
		matches = matches[1:]
	}
	if len(matches) > 0 {
		fmt.Fprintf(&text, "%d more match; search for a name to see its arguments:", len(matches))
	}
	for _, tool := range matches[:min(len(matches), maxNamed)] {
		text.WriteString(" " + tool.Name)
	}
	return strings.TrimSpace(text.String())
}

// rank returns the tools that the query names, or else those that have any of its
// words, best first. A word counts for more if it is rare, or part of a short name.
func (s *search) rank(query string) []Tool {
	words := strings.Fields(strings.ReplaceAll(query, ",", " "))
	named := slices.DeleteFunc(slices.Clone(s.hidden), func(tool Tool) bool { return !slices.Contains(words, tool.Name) })
	if len(named) > 0 {
		return named
	}
	index := s.index()
	scores := map[string]int{}
	for stem := range stems(fmt.Sprintf("%.1000s", query)) {
		var having []int
		for i, tool := range index {
			if tool.name[stem] || tool.text[stem] {
				having = append(having, i)
			}
		}
		for _, i := range having {
			weight := 100.0
			if index[i].name[stem] {
				weight = 200 + 400/float64(len(index[i].name))
			}
			scores[s.hidden[i].Name] += int(weight * math.Log1p(float64(len(index))/float64(len(having))))
		}
	}
	matches := slices.DeleteFunc(slices.Clone(s.hidden), func(tool Tool) bool { return scores[tool.Name] == 0 })
	slices.SortStableFunc(matches, func(a, b Tool) int { return cmp.Compare(scores[b.Name], scores[a.Name]) })
	return matches
}

// stems splits text into words, also within camelCase, and cuts their endings so
// that "listing the repositories" finds listRepository.
func stems(text string) map[string]bool {
	var spaced strings.Builder
	var last rune
	for _, r := range text {
		if unicode.IsUpper(r) && unicode.IsLower(last) || unicode.Is(unicode.Han, r) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		last = r
	}
	found := map[string]bool{}
	for word := range strings.FieldsFuncSeq(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		for _, ending := range []string{"s", "ing", "ed", "e", "i", "y"} {
			if stem := strings.TrimSuffix(word, ending); len(stem) >= 2 {
				word = stem
			}
		}
		found[word] = true
	}
	return found
}
