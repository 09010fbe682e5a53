package files

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"unicode/utf8"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/suggest"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

// sniffLength is how far into a file git, too, looks for a NUL.
const sniffLength = 8000

var errBinary = errors.New("it is a binary file, not text")

// fileError words a failure to act on a file for the model.
func fileError(call *tools.Call, action string, file workspace.Path, err error) error {
	if !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot %s %s: %w", action, file.Named, fsutil.WithoutPath(err))
	}
	folder := path.Dir(file.Named)
	entries, _ := fsutil.ReadFolder(call.Workspace.Root(), folder) // it may be missing too
	var names []string
	const mostCompared = 2000
	for _, entry := range entries[:min(len(entries), mostCompared)] {
		names = append(names, entry.Name())
	}
	hint := suggest.Hint(path.Base(file.Named), names, "find the right path with list_files")
	return fmt.Errorf("%s does not exist; %s", file.Named, hint)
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

// reread is readText from the start of a file, through a buffer that is free again.
func reread(ctx context.Context, file *os.File, buffer *bufio.Reader) (*bufio.Reader, error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, err
	}
	buffer.Reset(fsutil.Interruptible(ctx, file))
	return readText(buffer)
}

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf })
}
