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
	"unicode/utf8"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/workspace"

	"golang.org/x/text/encoding"
)

const maxEditSize = 32 << 20

var (
	errTooLarge    = errors.New("the file tools change no file of over 32 MiB")
	errPlaceholder = errors.New("it has bytes that are not UTF-8, and the new text would save a stand-in for them; " +
		"edit around them with edit_file")
)

// A document is a file's text and the form in which it was saved. The zero value
// stands for a new file.
type document struct {
	info     fs.FileInfo
	raw      []byte
	encoding encoding.Encoding // nil if there is no byte-order mark
	text     string
}

func load(root *os.Root, at workspace.Path) (document, error) {
	file, info, err := fsutil.OpenRegular(root, at.Real)
	if err != nil {
		return document{}, err
	}
	defer file.Close()
	raw, err := io.ReadAll(io.LimitReader(file, maxEditSize+1))
	if len(raw) > maxEditSize {
		return document{}, errTooLarge
	}
	if err != nil {
		return document{}, err
	}
	d := document{info: info, raw: raw, encoding: markedEncoding(raw)}
	if d.encoding != nil {
		raw, err = d.encoding.NewDecoder().Bytes(raw)
	}
	d.text = string(raw)
	return d, err
}

// hasCRLF reports whether most of the document's lines end in CRLF.
func (d document) hasCRLF() bool {
	return 2*strings.Count(d.text, "\r\n") > strings.Count(d.text, "\n")
}

func (d document) withLineEnds(text string) string {
	if d.hasCRLF() {
		return withCRLF(withLF(text))
	}
	return text
}

func withCRLF(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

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

// decodes reports whether every byte of the file can be shown to a model.
func (d document) decodes() bool { return d.lossless() && utf8.ValidString(d.text) }

// hasBytePlaceholder reports whether text has what a model is shown in place of a byte of
// the file that does not decode: U+FFFD from a tool, or \xFC from the task.
func (d document) hasBytePlaceholder(text string) bool {
	if d.decodes() {
		return false
	}
	var undecoded [256]bool
	for at, char := range d.text {
		if char == utf8.RuneError {
			undecoded[d.text[at]] = true
		}
	}
	for value, occurs := range undecoded {
		escape := fmt.Sprintf(`\x%02X`, value)
		if occurs && strings.Contains(text, escape) && !strings.Contains(d.text, escape) {
			return true
		}
	}
	return strings.Contains(text, "\uFFFD")
}

// linkNote ends the report of a change. Writing through a hard link could change a
// package manager's store, or another checkout.
func (d document) linkNote() string {
	if d.info != nil && hasOtherNames(d.info) {
		return "; it was a hard link, and its other names keep the old content"
	}
	return ""
}

// isCurrent reports whether the file is still the one that was loaded.
func (d document) isCurrent(root *os.Root, at workspace.Path) bool {
	now, err := root.Stat(at.Real)
	existed, exists := d.info != nil, err == nil
	if !existed || !exists {
		return existed == exists
	}
	return os.SameFile(d.info, now) && now.Size() == d.info.Size() && now.ModTime().Equal(d.info.ModTime())
}

// store saves text in the encoding that old had, and returns the file's new content.
func store(w *workspace.Workspace, at workspace.Path, old document, text string) ([]byte, error) {
	raw, err := old.encode(text)
	if err != nil {
		return nil, err
	}
	if len(raw) > maxEditSize {
		return nil, errTooLarge
	}
	if err := replaceAtomically(w.Root(), at, old, raw); err != nil {
		return nil, err
	}
	w.Keep(at)
	return raw, nil
}

// replaceAtomically replaces the file in one step, so that a reader or a crash sees the old
// content or the new. The file keeps the mode and owner that old had.
func replaceAtomically(root *os.Root, at workspace.Path, old document, raw []byte) error {
	mode := fs.FileMode(0o666)
	if old.info != nil {
		mode = old.info.Mode().Perm()
		if mode&0o222 == 0 {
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
	err = errors.Join(err, file.Sync(), file.Close())
	if err == nil && !old.isCurrent(root, at) {
		err = errors.New("it was changed just now by someone else; read it again")
	}
	if err == nil {
		err = root.Rename(temporary, at.Real)
	}
	if err != nil {
		_ = root.Remove(temporary) // the first failure is the one to report
	}
	return err
}
