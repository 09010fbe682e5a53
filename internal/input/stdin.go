package input

import (
	"errors"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/term"
)

const slowAfter = 3 * time.Second

// readStdin returns prefix and then all of stdin, unless a person would have to type it.
func readStdin(prefix string, stdin *os.File, limit int, onSlow func()) (string, error) {
	if stdin == nil || term.IsTerminal(int(stdin.Fd())) {
		return prefix, nil
	}
	if info, err := stdin.Stat(); err == nil && info.Mode().IsRegular() {
		if offset, err := stdin.Seek(0, io.SeekCurrent); err == nil && offset > 0 {
			return "", errors.New("it is a file that has been partly read, as in a `while read` loop; pass -n to leave it alone")
		}
		return readAll(prefix, stdin, stdin, limit)
	}
	silence := time.AfterFunc(slowAfter, sync.OnceFunc(onSlow))
	defer silence.Stop()
	return readAll(prefix, stdin, watchedReader{stdin, silence}, limit)
}

// A watchedReader puts off a timer for as long as bytes keep coming.
type watchedReader struct {
	io.Reader
	silence *time.Timer
}

func (w watchedReader) Read(p []byte) (int, error) {
	defer w.silence.Reset(slowAfter)
	return w.Reader.Read(p)
}
