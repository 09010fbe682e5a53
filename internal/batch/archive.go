package batch

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"math"
	"os"
	"slices"

	"github.com/tidwall/gjson"

	"agentctl/pkg/agent"
)

// An archive finds the line of a stored result by its key, without holding the lines in memory.
type archive struct {
	files []archivedFile
	// These are sorted by key, which takes half the memory of a map.
	completed []position
	failed    []position // only if they were asked for
}

type archivedFile struct {
	*os.File
	start int64 // the size of all files before it
}

// A position says where the line of one result starts.
type position struct {
	key    key
	offset int64 // as if the files were joined
}

var errGone = errors.New("a result is gone")

func openArchive(s *store, withFailed bool) (*archive, error) {
	a := new(archive)
	var size int64
	for _, path := range s.files {
		file, err := os.Open(path)
		if errors.Is(err, fs.ErrNotExist) { // its shard has removed it as empty
			continue
		}
		if err == nil {
			a.files = append(a.files, archivedFile{file, size})
			size, err = a.scan(s, file, size, withFailed)
		}
		if err != nil {
			a.close()
			return nil, err
		}
	}
	// An id may have several lines. The last one counts, as in the store.
	lastFirst := func(a, b position) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(b.offset, a.offset)) }
	slices.SortFunc(a.completed, lastFirst)
	slices.SortFunc(a.failed, lastFirst)
	return a, nil
}

// scan adds the lines of a file that starts at offset, and returns where it ends.
func (a *archive) scan(s *store, file io.Reader, offset int64, withFailed bool) (end int64, err error) {
	reader := bufio.NewReader(file)
	for err == nil {
		var line []byte
		line, err = reader.ReadBytes('\n')
		offset += int64(len(line))
		line = line[max(bytes.IndexByte(line, '{'), 0):] // past a byte-order mark
		start := offset - int64(len(line))
		isTorn := err != nil && !gjson.ValidBytes(line)
		fields := gjson.GetManyBytes(line, "id", "toolsHash", "status")
		id, toolsHash, status := fields[0], fields[1].Str, fields[2].Str
		if isTorn || !id.Exists() || !s.fingerprint.matchesTools(toolsHash) {
			continue
		}
		at := position{keyOf(id), start}
		switch {
		case !s.shard.has(at.key):
		case status == string(agent.StatusCompleted):
			a.completed = append(a.completed, at)
		case withFailed:
			a.failed = append(a.failed, at)
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return offset, err
}

// line returns the last line for k among a.completed or a.failed, or errGone.
func (a *archive) line(index []position, k key) ([]byte, error) {
	at, found := slices.BinarySearchFunc(index, k, func(l position, k key) int { return cmp.Compare(l.key, k) })
	if !found {
		return nil, errGone
	}
	offset := index[at].offset
	byStart := func(f archivedFile, offset int64) int { return cmp.Compare(f.start, offset) }
	next, _ := slices.BinarySearchFunc(a.files, offset+1, byStart)
	file := a.files[next-1]
	rest := io.NewSectionReader(file, offset-file.start, math.MaxInt64)
	line, err := bufio.NewReaderSize(rest, 1<<10).ReadBytes('\n')
	if errors.Is(err, io.EOF) && gjson.ValidBytes(line) {
		err = nil
	}
	return append(bytes.TrimSpace(line), '\n'), err
}

func (a *archive) close() {
	for _, file := range a.files {
		file.Close()
	}
}
