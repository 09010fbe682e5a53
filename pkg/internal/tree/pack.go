package tree

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"

	"agentctl/pkg/internal/fsutil"
)

// IndexSuffix ends the name of the file that says what a pack holds: for each content
// its sum, offset and size. It only spares storing a content twice, so a pack may lack it.
const IndexSuffix = ".index"

const (
	indexRowSize = len(Sum{}) + 8 + 8
	flushSize    = 256 << 10
)

// A pack is a file of contents, one after another. What could not be written stays
// queued, so a pack outlasts a disk that was full for a while.
type pack struct {
	name           string
	content, index queuedFile
}

type queuedFile struct {
	file    *os.File
	written int64
	queue   []byte
}

func newPack(dir string) (*pack, error) {
	content, err := os.CreateTemp(dir, "pack-")
	if err != nil {
		return nil, err
	}
	index, err := os.OpenFile(content.Name()+IndexSuffix, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return nil, errors.Join(err, content.Close())
	}
	return &pack{
		name:    filepath.Base(content.Name()),
		content: queuedFile{file: content},
		index:   queuedFile{file: index},
	}, nil
}

func (p *pack) append(sum Sum, content []byte) (Blob, error) {
	if len(p.content.queue) >= flushSize {
		if err := p.flush(); err != nil {
			return Blob{}, err
		}
	}
	offset := p.content.written + int64(len(p.content.queue))
	p.content.queue = append(p.content.queue, content...)
	p.index.queue = append(p.index.queue, sum[:]...)
	p.index.queue = binary.BigEndian.AppendUint64(p.index.queue, uint64(offset))
	p.index.queue = binary.BigEndian.AppendUint64(p.index.queue, uint64(len(content)))
	return Blob{Sum: sum, Pack: p.name, Offset: offset}, nil
}

func (p *pack) flush() error {
	if err := p.content.flush(); err != nil {
		return err
	}
	return p.index.flush()
}

func (p *pack) close() error {
	return errors.Join(p.flush(), p.content.file.Close(), p.index.file.Close())
}

func (q *queuedFile) flush() error {
	if _, err := q.file.WriteAt(q.queue, q.written); err != nil {
		return fsutil.WithoutPath(err)
	}
	q.written += int64(len(q.queue))
	q.queue = q.queue[:0]
	return nil
}

// readIndexes returns the contents that the packs in dir hold whole.
func readIndexes(dir string) map[Sum]Blob {
	known := map[Sum]Blob{}
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		name, isIndex := strings.CutSuffix(file.Name(), IndexSuffix)
		if !isIndex {
			continue
		}
		info, err := os.Stat(filepath.Join(dir, name))
		if err != nil {
			continue
		}
		rows, _ := os.ReadFile(filepath.Join(dir, file.Name()))
		for ; len(rows) >= indexRowSize; rows = rows[indexRowSize:] {
			sum, numbers := Sum(rows), rows[len(Sum{}):]
			offset := int64(binary.BigEndian.Uint64(numbers))
			size := int64(binary.BigEndian.Uint64(numbers[8:]))
			if offset >= 0 && size >= 0 && size <= info.Size()-offset {
				known[sum] = Blob{Sum: sum, Pack: name, Offset: offset}
			}
		}
	}
	return known
}
