package batch

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"math"
	"os"
	"slices"

	"github.com/tidwall/gjson"

	"agentctl/pkg/agent"
)

// An archive gives back the completed results of a store without holding them
// in memory.
type archive struct {
	file  *os.File
	index []located // sorted by key, in half the memory of a map
}

type located struct {
	key    key
	offset int64
}

func openArchive(path string) (*archive, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	a := &archive{file: file}
	reader := bufio.NewReader(file)
	for offset := int64(0); err == nil; {
		var line []byte
		line, err = reader.ReadBytes('\n')
		if start := bytes.IndexByte(line, '{'); start >= 0 && gjson.GetBytes(line, "status").Str == string(agent.StatusCompleted) {
			a.index = append(a.index, located{keyOf(gjson.GetBytes(line, "id")), offset + int64(start)})
		}
		offset += int64(len(line))
	}
	if !errors.Is(err, io.EOF) {
		file.Close()
		return nil, err
	}
	// Where files were joined, an id may have several. The last counts, as in the store.
	slices.SortFunc(a.index, func(a, b located) int { return cmp.Or(cmp.Compare(a.key, b.key), cmp.Compare(b.offset, a.offset)) })
	return a, nil
}

func (a *archive) line(k key) ([]byte, error) {
	at, found := slices.BinarySearchFunc(a.index, k, func(l located, k key) int { return cmp.Compare(l.key, k) })
	if !found {
		return nil, errors.New("a result is gone")
	}
	line, err := bufio.NewReaderSize(io.NewSectionReader(a.file, a.index[at].offset, math.MaxInt64), 1<<10).ReadBytes('\n')
	if errors.Is(err, io.EOF) && gjson.ValidBytes(line) {
		err = nil
	}
	return append(bytes.TrimSpace(line), '\n'), err
}
