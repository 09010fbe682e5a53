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

// An archive gives back the results of a store without holding them in memory.
type archive struct {
	files []archivedFile
	// The indexes are sorted by key, in half the memory of a map.
	completed []located
	failed    []located // only if they were asked for
}

type archivedFile struct {
	*os.File
	start int64 // the size of all files before it
}

type located struct {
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
			size, err = a.index(s, file, size, withFailed)
		}
		if err != nil {
			a.close()
			return nil, err
		}
	}
	// An id may have several. The last counts, as in the store.
	lastFirst := func(a, b located) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(b.offset, a.offset)) }
	slices.SortFunc(a.completed, lastFirst)
	slices.SortFunc(a.failed, lastFirst)
	return a, nil
}

// index adds the lines of a file that starts at offset, and returns where it ends.
func (a *archive) index(s *store, file io.Reader, offset int64, withFailed bool) (end int64, err error) {
	reader := bufio.NewReader(file)
	for err == nil {
		var line []byte
		line, err = reader.ReadBytes('\n')
		offset += int64(len(line))
		line = line[max(bytes.IndexByte(line, '{'), 0):] // past a byte-order mark
		start := offset - int64(len(line))
		isTorn := err != nil && !gjson.ValidBytes(line)
		fields := gjson.GetManyBytes(line, "id", "toolsHash", "status")
		if isTorn || !fields[0].Exists() || !s.terms.admits(fields[1].Str) {
			continue
		}
		switch at := (located{keyOf(fields[0]), start}); {
		case !s.shard.has(at.key):
		case fields[2].Str == string(agent.StatusCompleted):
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

// line returns the last one for k in an index, or errGone.
func (a *archive) line(index []located, k key) ([]byte, error) {
	at, found := slices.BinarySearchFunc(index, k, func(l located, k key) int { return cmp.Compare(l.key, k) })
	if !found {
		return nil, errGone
	}
	offset := index[at].offset
	next, _ := slices.BinarySearchFunc(a.files, offset+1, func(f archivedFile, offset int64) int { return cmp.Compare(f.start, offset) })
	file := a.files[next-1]
	line, err := bufio.NewReaderSize(io.NewSectionReader(file, offset-file.start, math.MaxInt64), 1<<10).ReadBytes('\n')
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
