package files

import (
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"sync"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/internal/grep"
)

const (
	filesPerBatch    = 64
	maxPatternLength = 4000
	maxSearchers     = 8
)

func searchTool() tools.Tool {
	return tools.Tool{
		Name:        tools.RoleSearchFiles,
		Role:        tools.RoleSearchFiles,
		Description: "Find the lines that match a regular expression, as path:line:text. Skips what git ignores unless glob names it.",
		Input: json.RawMessage(`{"type":"object","properties":{` +
			`"pattern":{"type":"string","description":"RE2; (?i) ignores case"},` +
			`"glob":{"type":"string","description":"A folder, a file, or a glob such as *.go"},` +
			`"context":{"type":"integer","minimum":0,"description":"Lines to show around each match"}},` +
			`"required":["pattern"],"additionalProperties":false}`),
		MainArgument: "pattern",
		ReadOnly:     true,
		UsesFiles:    true,
		Run:          tools.Typed(search),
	}
}

// A batch is some files of one folder and, once done is closed, what they hold.
type batch struct {
	folder string
	files  []string

	done       chan struct{}
	lines      []string
	size       int // of lines
	unreadable []string
}

type searchInput struct {
	Pattern string `json:"pattern"`
	Glob    string `json:"glob"`
	Context int    `json:"context"`
}

func search(ctx context.Context, call *tools.Call, in searchInput) (tools.Output, error) {
	pattern, err := compilePattern(in.Pattern)
	if err != nil {
		return tools.Output{}, err
	}
	walk, err := newWalker(call.Workspace, in.Glob)
	if err != nil {
		return tools.Output{}, err
	}

	// Batches are searched side by side and collected in the order of the walk.
	searching, stop := context.WithCancel(ctx)
	defer stop()
	searchers := min(runtime.GOMAXPROCS(0), maxSearchers)
	todo := make(chan *batch, 4*searchers)
	ordered := make(chan *batch, 4*searchers)
	var group sync.WaitGroup
	for range searchers {
		group.Go(func() {
			s := newSearcher(call, pattern, in.Context)
			for b := range todo {
				s.searchBatch(searching, b)
				close(b.done)
			}
		})
	}
	var results searchResults
	group.Go(func() { results.collect(ordered, stop) })

	rules := readingRules(call).FitTo(call.Workspace)
	denied := 0
	walk.visit = func(folder string, files []fs.DirEntry) {
		var names []string
		for _, file := range files {
			switch {
			case !file.Type().IsRegular():
			case rules.Judge(path.Join(folder, file.Name())) != nil:
				denied++
			default:
				names = append(names, file.Name())
			}
		}
		for names := range slices.Chunk(names, filesPerBatch) {
			b := &batch{folder: folder, files: names, done: make(chan struct{})}
			todo <- b
			ordered <- b
		}
	}
	walk.run(searching)
	close(todo)
	close(ordered)
	group.Wait()
	if err := ctx.Err(); err != nil {
		return tools.Output{}, err
	}
	report := searchReport(&results.found, denied, slices.Concat(walk.unreadable, results.unreadable))
	return tools.Output{Text: report, Masked: true}, nil
}

func compilePattern(expression string) (*grep.Pattern, error) {
	// The schema has no maxLength for this, because llama.cpp could not make a grammar of it.
	if expression == "" || len(expression) > maxPatternLength {
		return nil, tools.Errorf(tools.CodeInvalidInput,
			"the pattern is empty or over %d bytes; give a shorter expression", maxPatternLength)
	}
	pattern, err := grep.Compile(expression)
	if err != nil {
		return nil, tools.Errorf(tools.CodeInvalidInput,
			"%v; escape special characters with a backslash, and use no lookaround or backreference", err)
	}
	return pattern, nil
}

// searchResults are what the batches of one search have found.
type searchResults struct {
	found      listing
	unreadable []string
}

// collect adds each batch once it is done, and calls stop when the page is full.
func (r *searchResults) collect(batches <-chan *batch, stop func()) {
	for b := range batches {
		<-b.done
		if r.found.omitted > 0 {
			continue
		}
		r.unreadable = append(r.unreadable, b.unreadable...)
		for _, line := range b.lines {
			if line != groupSeparator || r.found.text.Len() > 0 {
				r.found.add(line)
			}
		}
		if r.found.omitted > 0 {
			stop()
		}
	}
}

func searchReport(found *listing, denied int, unreadable []string) string {
	text := found.text.String()
	switch {
	case found.omitted > 0:
		return text + "[stopped here: more lines match; narrow the pattern or the glob]\n"
	case text == "":
		text = "[no lines match; binary files and those that git ignores are left out]\n"
	}
	if denied > 0 {
		text += fmt.Sprintf("[%d files were not searched, because the rules deny reading them]\n", denied)
	}
	return text + unreadableNote(unreadable)
}
