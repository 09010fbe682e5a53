package files

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"runtime"
	"slices"
	"sync"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/internal/grep"
	"agentctl/pkg/tools/rule"
)

const (
	filesPerBatch = 64
	maxSearchers  = 8
)

func searchTool() tools.Tool {
	return tools.Tool{
		Name:        tools.RoleSearchFiles,
		Role:        tools.RoleSearchFiles,
		Description: "Find the lines that match a regular expression in the workspace's text files, except those that git ignores and glob does not name. Gives path:line:text.",
		Input: json.RawMessage(`{"type":"object","properties":{` +
			`"pattern":{"type":"string","minLength":1,"maxLength":2000,"description":"RE2 syntax; start with (?i) to ignore case"},` +
			`"glob":{"type":"string","description":"A folder, a file, or a glob such as *.go"}},"required":["pattern"],"additionalProperties":false}`),
		MainArgument: "pattern",
		ReadOnly:     true,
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

func search(ctx context.Context, call *tools.Call, in struct{ Pattern, Glob string }) (tools.Output, error) {
	pattern, err := grep.Compile(in.Pattern)
	if err != nil {
		return tools.Output{}, tools.Errorf(tools.CodeInvalidInput, "%v; escape special characters with a backslash, and use no lookaround or backreference", err)
	}
	k, err := newWalker(call.Workspace, in.Glob)
	if err != nil {
		return tools.Output{}, err
	}

	// Batches are searched side by side and collected in the order of the walk.
	searching, stop := context.WithCancel(ctx)
	defer stop()
	searchers := min(runtime.GOMAXPROCS(0), maxSearchers)
	todo, ordered := make(chan *batch, 4*searchers), make(chan *batch, 4*searchers)
	var group sync.WaitGroup
	for range searchers {
		group.Go(func() {
			s := searcher{root: k.root, matcher: pattern.Matcher(), buffer: bufio.NewReaderSize(nil, readBuffer)}
			for b := range todo {
				s.searchBatch(searching, b)
				close(b.done)
			}
		})
	}
	var found listing
	var unreadable []string
	group.Go(func() {
		for b := range ordered {
			<-b.done
			if found.omitted > 0 {
				continue
			}
			unreadable = append(unreadable, b.unreadable...)
			for _, line := range b.lines {
				found.add(line)
			}
			if found.omitted > 0 {
				stop()
			}
		}
	})

	rules, denied := call.RulesOf(tools.RoleReadFile, rule.Path).FitTo(call.Workspace), 0
	k.visit = func(folder string, files []fs.DirEntry) {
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
	k.walk(searching)
	close(todo)
	close(ordered)
	group.Wait()
	if err := ctx.Err(); err != nil {
		return tools.Output{}, err
	}
	return tools.Text(searchReport(&found, denied, slices.Concat(k.unreadable, unreadable))), nil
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

// A searcher is what one goroutine reuses from file to file.
type searcher struct {
	root    *os.Root
	matcher *grep.Matcher
	buffer  *bufio.Reader
}

func (s *searcher) searchBatch(ctx context.Context, b *batch) {
	folder, err := s.root.OpenRoot(b.folder) // saves walking the path again for each file
	if err != nil {
		b.unreadable = append(b.unreadable, b.folder)
		return
	}
	defer folder.Close()
	for _, name := range b.files {
		if b.size > pageLength || ctx.Err() != nil {
			return
		}
		if err := s.searchFile(ctx, folder, name, b); err != nil && !errors.Is(err, errBinary) {
			b.unreadable = append(b.unreadable, path.Join(b.folder, name))
		}
	}
}

func (s *searcher) searchFile(ctx context.Context, folder *os.Root, name string, b *batch) error {
	file, _, err := fsutil.OpenRegular(folder, name)
	if err != nil {
		return err
	}
	defer file.Close()
	s.buffer.Reset(fsutil.Interruptible(ctx, file))
	text, err := readText(s.buffer)
	if err != nil {
		return err
	}
	return s.matcher.Search(ctx, text, func(number int, line []byte, at int) bool {
		shown := fmt.Sprintf("%s:%d:%s", printable(path.Join(b.folder, name)), number, excerpt(line, at))
		b.lines, b.size = append(b.lines, shown), b.size+len(shown)
		return b.size <= pageLength
	})
}

// excerpt shortens a long line, such as minified code, to the part around at.
func excerpt(line []byte, at int) []byte {
	const length = 400
	start := max(0, min(at-length/2, len(line)-length))
	end := min(len(line), start+length)
	var before, after []byte
	if start > 0 {
		before = []byte("[...]")
	}
	if end < len(line) {
		after = []byte("[...]")
	}
	return slices.Concat(before, line[start:end], after)
}
