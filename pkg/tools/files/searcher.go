package files

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"slices"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/internal/grep"
)

// groupSeparator precedes each run of lines that is shown with its context, as in grep.
const groupSeparator = "--"

// A searcher is what one goroutine reuses from file to file.
type searcher struct {
	call    *tools.Call
	context int // lines around each match
	matcher *grep.Matcher
	buffer  *bufio.Reader
}

func newSearcher(call *tools.Call, pattern *grep.Pattern, contextLines int) *searcher {
	return &searcher{
		call:    call,
		context: min(contextLines, pageLength),
		matcher: pattern.Matcher(),
		buffer:  bufio.NewReaderSize(nil, readBuffer),
	}
}

func (s *searcher) searchBatch(ctx context.Context, b *batch) {
	folder, err := s.call.Workspace.Root().OpenRoot(b.folder) // saves walking the path again for each file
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
	// Few files match, and only those are worth masking.
	matches := false
	err = s.matcher.Search(ctx, text, func(int, []byte, int) bool {
		matches = true
		return false
	})
	if err != nil {
		return err
	}
	if !matches {
		return nil
	}
	name = path.Join(b.folder, name)
	view := viewOf(ctx, s.call, name)
	if text, err = reread(ctx, file, s.buffer); err != nil {
		return err
	}
	hits, err := s.hitsIn(ctx, view.Reader(text), printable(name), pageLength-b.size)
	if s.context == 0 || err != nil {
		for _, hit := range hits {
			b.add(hit.shown)
		}
		return err
	}
	if text, err = reread(ctx, file, s.buffer); err != nil {
		return err
	}
	return s.addWithContext(b, view.Reader(text), printable(name), hits)
}

type hit struct {
	line  int
	shown string
}

// hitsIn returns the matching lines of text, up to the first that overfills room.
func (s *searcher) hitsIn(ctx context.Context, text io.Reader, name string, room int) (hits []hit, err error) {
	err = s.matcher.Search(ctx, text, func(number int, line []byte, at int) bool {
		shown := fmt.Sprintf("%s:%d:%s", name, number, excerpt(line, at))
		hits = append(hits, hit{number, shown})
		room -= len(shown)
		return room >= 0
	})
	return hits, err
}

func (s *searcher) addWithContext(b *batch, text io.Reader, name string, hits []hit) error {
	lines := bufio.NewScanner(text)
	lines.Buffer(nil, grep.MaxLine)
	until := 0     // the last line of the latest hit's context
	previous := -1 // the last line shown
	for number := 1; len(hits) > 0 || number <= until; number++ {
		if b.size > pageLength || !lines.Scan() {
			break
		}
		if number > until && number < hits[0].line-s.context {
			continue
		}
		if number != previous+1 {
			b.add(groupSeparator)
		}
		previous = number
		if len(hits) > 0 && hits[0].line == number {
			b.add(hits[0].shown)
			hits = hits[1:]
			until = number + s.context
		} else {
			b.add(fmt.Sprintf("%s-%d-%s", name, number, excerpt(lines.Bytes(), 0)))
		}
	}
	return lines.Err()
}

func (b *batch) add(line string) {
	b.lines = append(b.lines, line)
	b.size += len(line)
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
