package batch

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
	"iter"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/transform"

	"agentctl/internal/input"
	"agentctl/pkg/agent"
)

// An InputFormat says how the input is divided into tasks.
type InputFormat string

// The zero value stands for Lines.
const (
	Lines InputFormat = "lines"
	CSV   InputFormat = "csv"
	TSV   InputFormat = "tsv"
	JSON  InputFormat = "json" // an array, or lines of objects
)

// FormatOf tells the format of a file by its name.
func FormatOf(path string) InputFormat {
	switch format := InputFormat(strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))); format {
	case CSV, TSV, JSON:
		return format
	}
	return Lines
}

// An entry is a line, a row or an array's item that is not blank.
type entry struct {
	place   place
	number  int    // the id of a task that has no other
	text    []byte // of a row, its record; valid until the next entry is read
	tooLong bool   // then there is no text
	row     *row   // nil unless it is one
}

// A place is where a message sends its reader.
type place struct {
	unit   string // "line" or "item"
	number int
}

func (p place) String() string { return p.unit + " " + strconv.Itoa(p.number) }

// entries yields each entry as soon as it has arrived. An error comes last. A
// table must have the wanted columns.
func entries(in io.Reader, options Options, wanted []string) iter.Seq2[entry, error] {
	return func(yield func(entry, error) bool) {
		empty := true
		var garbled error
		err := readEntries(in, options, wanted, func(e entry) bool {
			empty = false
			if !utf8.Valid(e.text) {
				garbled = notUTF8(e.place)
				return false
			}
			return yield(e, nil)
		})
		err = cmp.Or(err, garbled)
		switch {
		case err == nil && empty:
			yield(entry{}, badInput("the input has no tasks; give them in a file or on stdin"))
		case errors.As(err, new(*agent.Error)):
			yield(entry{}, err)
		case errors.Is(err, input.ErrOtherEncoding):
			yield(entry{}, badInput("cannot read the tasks: %v", err))
		case err != nil:
			yield(entry{}, agent.Errorf(agent.CodeIO, "cannot read the tasks: %v", err))
		}
	}
}

// readEntries decodes in, and hands it to the reader of its format.
func readEntries(in io.Reader, options Options, wanted []string, yield func(entry) bool) error {
	raw := bufio.NewReader(in)
	if err := refuseOtherFiles(raw); err != nil {
		return err
	}
	text := bufio.NewReaderSize(transform.NewReader(raw, options.Encoding.Decoder()), sampleSize)
	switch options.InputFormat {
	case CSV:
		return readRows(text, ",;\t|", wanted, yield)
	case TSV:
		return readRows(text, "\t", wanted, yield)
	case JSON:
		hasText := func(start []byte) bool { return len(bytes.TrimSpace(start)) > 0 }
		start, err := peekUntil(text, hasText)
		if err != nil {
			return err
		}
		switch start = bytes.TrimSpace(start); {
		case bytes.HasPrefix(start, []byte("[")):
			return readItems(text, yield)
		case len(start) > 0 && start[0] != '{':
			return badInput("the input starts with %.20q, so it is no JSON array; "+
				"remove what is before the [, or give --input-format lines", firstLine(start))
		}
	}
	return readLines(text, yield)
}

// refuseOtherFiles names the files that are most often taken for tables.
func refuseOtherFiles(in *bufio.Reader) error {
	start, err := peekUntil(in, func(start []byte) bool { return len(start) >= 8 || bytes.Contains(start, []byte("\n")) })
	for _, kind := range []struct{ magic, name, advice string }{
		{"PK\x03\x04", "a workbook or a zip archive", "save its sheet as CSV, or unpack it"},
		{"\xD0\xCF\x11\xE0", "a workbook or another Office file", "save its sheet as CSV"},
		{"\x1F\x8B", "compressed", "pipe it in through zcat"},
		{"%PDF-", "a PDF", "attach it with -f"},
	} {
		if bytes.HasPrefix(start, []byte(kind.magic)) {
			return badInput("the input is %s, not a list of tasks; %s", kind.name, kind.advice)
		}
	}
	return err
}

// peekUntil returns the start of in, and waits for no more of a pipe than is enough.
func peekUntil(in *bufio.Reader, enough func(start []byte) bool) ([]byte, error) {
	for {
		start, _ := in.Peek(in.Buffered())
		if enough(start) {
			return start, nil
		}
		if start, err := in.Peek(len(start) + 1); errors.Is(err, io.EOF) || errors.Is(err, bufio.ErrBufferFull) {
			return start, nil
		} else if err != nil {
			return start, err
		}
	}
}

var errTooLong = errors.New("it is over the limit of 32 MiB")

// A window keeps what a parser has read and not yet made into an entry. It
// bounds an entry, since a quote that is never closed would swallow the input.
type window struct {
	io.Reader
	kept   []byte
	offset int64 // of kept in the input
}

func (w *window) Read(p []byte) (int, error) {
	if len(w.kept) > input.Limit {
		return 0, errTooLong
	}
	n, err := w.Reader.Read(p)
	w.kept = append(w.kept, p[:n]...)
	return n, err
}

// advance returns the input up to offset, and lets go of it.
func (w *window) advance(offset int64) (passed []byte) {
	size := offset - w.offset
	passed, w.kept = w.kept[:size], w.kept[size:]
	w.offset = offset
	return passed
}

func notUTF8(at place) error {
	return badInput("%s has bytes that are not UTF-8; name the input's encoding, as in --encoding windows-1252, or save it as UTF-8", at)
}

func badInput(format string, args ...any) error {
	return agent.Errorf(agent.CodeUsage, format, args...)
}
