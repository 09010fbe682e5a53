package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"
	"unicode/utf8"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/workspace"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// sniffLength is how far into a file git, too, looks for a NUL.
const sniffLength = 8000

var errBinary = errors.New("it is a binary file, not text")

// fileError words a failure to act on a file for the model.
func fileError(action string, file workspace.Path, err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s does not exist; find the right path with list_files", file.Named)
	}
	return fmt.Errorf("cannot %s %s: %w", action, file.Named, fsutil.WithoutPath(err))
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
