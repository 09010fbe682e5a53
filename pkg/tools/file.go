package tools

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// sniffLength is how far into a file git, too, looks for a NUL.
const sniffLength = 8000

var (
	errFolder  = errors.New("it is a folder; see what it holds with list_files")
	errSpecial = errors.New("it is a pipe, socket or device, not a file")
	errBinary  = errors.New("it is a binary file, not text")
)

// openRegular opens a plain file for reading, and never waits on a pipe.
func openRegular(root *os.Root, name string) (*os.File, fs.FileInfo, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	switch {
	case err != nil:
	case info.IsDir():
		err = errFolder
	case !info.Mode().IsRegular():
		err = errSpecial
	default:
		return file, info, nil
	}
	file.Close()
	return nil, nil, err
}

// readFolder returns a folder's entries by name.
func readFolder(root *os.Root, name string) ([]fs.DirEntry, error) {
	folder, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	entries, err := folder.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, err
}

// fileError words a failure to act on a file for the model.
func fileError(action string, file location, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist; find the right path with list_files", file.named)
	}
	return fmt.Errorf("cannot %s %s: %w", action, file.named, withoutPath(err))
}

// markedEncoding returns the encoding that a byte-order mark at the start of
// data names, or nil. A file is written back in the encoding that it had.
func markedEncoding(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xEF\xBB\xBF")):
		return unicode.UTF8BOM
	case bytes.HasPrefix(data, []byte("\xFF\xFE")):
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(data, []byte("\xFE\xFF")):
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// readText returns the content of file as UTF-8, or errBinary.
func readText(file *bufio.Reader) (*bufio.Reader, error) {
	mark, _ := file.Peek(3)
	if marked := markedEncoding(mark); marked != nil {
		file = bufio.NewReaderSize(marked.NewDecoder().Reader(file), sniffLength)
	}
	start, err := file.Peek(min(sniffLength, file.Size()))
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	if bytes.IndexByte(start, 0) >= 0 {
		return nil, errBinary
	}
	return file, nil
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}

// interruptible ends a long read when its context ends.
type interruptible struct {
	ctx context.Context
	io.Reader
}

func (r interruptible) Read(p []byte) (int, error) {
	if err := r.ctx.Err(); err != nil {
		return 0, err
	}
	return r.Reader.Read(p)
}
