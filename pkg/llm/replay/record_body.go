package replay

import (
	"bytes"
	"cmp"
	"io"
	"strings"
	"sync"
	"unicode/utf8"
)

// recordedBody passes bytes on at once, but saves whole lines, so that neither
// a key nor a character is split between two entries.
type recordedBody struct {
	source   io.ReadCloser
	recorder *Recorder
	call     int
	secrets  *strings.Replacer

	mu      sync.Mutex // Close may interrupt Read
	pending []byte
}

func (b *recordedBody) Read(p []byte) (int, error) {
	n, err := b.source.Read(p)
	if failure := b.save(p[:n], err != nil); failure != nil {
		return 0, failure
	}
	return n, err
}

func (b *recordedBody) Close() error {
	saveErr := b.save(nil, true)
	closeErr := b.source.Close()
	return cmp.Or(saveErr, closeErr)
}

func (b *recordedBody) save(data []byte, last bool) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	whole := len(data)
	if !last {
		whole = bytes.LastIndexByte(data, '\n') + 1
		if whole == 0 {
			b.pending = append(b.pending, data...)
			return nil
		}
	}
	b.pending = append(b.pending, data[:whole]...)
	line := entry{Call: b.call, Body: b.secrets.Replace(string(b.pending))}
	b.pending = append(b.pending[:0], data[whole:]...)

	if line.Body == "" {
		return nil
	}
	if !utf8.ValidString(line.Body) {
		line.Binary = []byte(line.Body)
		line.Body = ""
	}
	return b.recorder.write(&line)
}
