package files

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/workspace"

	"golang.org/x/text/encoding"
)

// A document is a file's text and the form in which it was saved. The zero value
// stands for a new file.
type document struct {
	info     fs.FileInfo
	raw      []byte
	encoding encoding.Encoding // nil if there is no byte-order mark
	text     string
}

// load reads at most limit bytes of a file.
func load(root *os.Root, at workspace.Path, limit int64) (document, error) {
	file, info, err := fsutil.OpenRegular(root, at.Real)
	if err != nil {
		return document{}, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, limit))
	d := document{info: info, raw: raw, encoding: markedEncoding(raw)}
	if err == nil && d.encoding != nil {
		raw, err = d.encoding.NewDecoder().Bytes(raw)
	}
	d.text = string(raw)
	return d, err
}

// withLineEnds gives text CRLF line ends if most of the document's lines have them.
func (d document) withLineEnds(text string) string {
	if 2*strings.Count(d.text, "\r\n") <= strings.Count(d.text, "\n") {
		return text
	}
	return strings.ReplaceAll(withLF(text), "\n", "\r\n")
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

func (d document) encode(text string) ([]byte, error) {
	if d.encoding == nil {
		return []byte(text), nil
	}
	return d.encoding.NewEncoder().Bytes([]byte(text))
}

// lossless reports whether saving the text unchanged would give the same file.
func (d document) lossless() bool {
	raw, err := d.encode(d.text)
	return err == nil && bytes.Equal(raw, d.raw)
}

// store replaces the file in one step, so that a reader or a crash sees the old
// content or the new. The file keeps the encoding, mode and owner that old had.
func store(root *os.Root, at workspace.Path, old document, text string) error {
	raw, err := old.encode(text)
	if err != nil {
		return err
	}
	mode := fs.FileMode(0o666)
	if old.info != nil {
		if mode = old.info.Mode().Perm(); mode&0o222 == 0 {
			return errors.New("it is read-only")
		}
	}
	folder := path.Dir(at.Real)
	if err := root.MkdirAll(folder, 0o777); err != nil {
		return err
	}
	temporary := path.Join(folder, fmt.Sprintf(".agentctl-%s.tmp", rand.Text()))
	file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(raw)
	if err == nil && old.info != nil {
		keepOwner(file, old.info)
		err = file.Chmod(old.info.Mode()) // the umask has no say
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = root.Rename(temporary, at.Real)
	}
	if err != nil {
		_ = root.Remove(temporary) // the first failure is the one to report
	}
	return err
}
