package batch

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"os"

	"github.com/tidwall/gjson"

	"agentctl/pkg/agent"
)

// An archive gives back the completed results of a store without holding them
// in memory.
type archive struct {
	file  *os.File
	spans map[key]span
}

type span struct{ offset, size int64 }

func openArchive(path string) (*archive, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	a := &archive{file, map[key]span{}}
	reader := bufio.NewReader(file)
	for offset := int64(0); err == nil; {
		var line []byte
		line, err = reader.ReadBytes('\n')
		if start := bytes.IndexByte(line, '{'); start >= 0 && gjson.GetBytes(line, "status").Str == string(agent.StatusCompleted) {
			a.spans[keyOf(gjson.GetBytes(line, "id"))] = span{offset + int64(start), int64(len(bytes.TrimSpace(line[start:])))}
		}
		offset += int64(len(line))
	}
	if !errors.Is(err, io.EOF) {
		file.Close()
		return nil, err
	}
	return a, nil
}

func (a *archive) line(k key) ([]byte, error) {
	line := make([]byte, a.spans[k].size, a.spans[k].size+1)
	_, err := a.file.ReadAt(line, a.spans[k].offset)
	return append(line, '\n'), err
}
