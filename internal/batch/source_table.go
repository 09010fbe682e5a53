package batch

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The start of a table shows its separator, and whether its header comes first.
const (
	sampleSize  = 64 << 10
	sampleLines = 10
)

// A row is a line of a table, as it was.
type row struct {
	header *header
	cells  []string
}

// readRows reads a table whose cells are divided by one of the separators.
func readRows(in *bufio.Reader, separators string, wanted []string, yield func(entry) bool) error {
	sample, err := peekUntil(in, func(start []byte) bool { return bytes.Count(start, []byte("\n")) >= sampleLines })
	if err != nil {
		return err
	}
	var text io.Reader = in
	if firstLineEndsInCR(sample) {
		text = endsInCR{in}
		sample = bytes.ReplaceAll(sample, []byte("\r"), []byte("\n"))
	}
	if err := checkLayout(firstLine(sample), false); err != nil {
		return err
	}
	titleErr := misplacedHeader(sample, separators, wanted)

	rows := newRowReader(text, sample, separatorOf(sample, separators))
	names, err := rows.next()
	if errors.Is(err, io.EOF) {
		return nil
	}
	if titleErr != nil {
		return titleErr
	}
	if err != nil {
		return err
	}
	head, err := newHeader(names, wanted)
	if err != nil {
		return err
	}
	var record []byte
	for number, before := 1, 0; ; {
		cells, err := rows.next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		if slices.Equal(cells, names) && len(names) > 1 { // tables that were joined
			continue
		}
		count := len(cells)
		if cells, err = head.fit(cells, before, rows.line); err != nil {
			return err
		}
		if isTotal(cells) {
			return badInput("line %d looks like the table's total; remove it, or if it is a task, fill in its empty cells", rows.line)
		}
		record = head.appendRecord(record[:0], cells)
		if !yield(entry{place: place{"line", rows.line}, number: number, text: record, row: &row{head, cells}}) {
			return nil
		}
		number++
		before = count
	}
}

// isTotal reports whether a row has the word for a sum, and otherwise only numbers and gaps.
func isTotal(cells []string) bool {
	isWord := func(word string) bool { return strings.EqualFold(strings.Trim(cells[0], " :"), word) }
	hasLetter := func(cell string) bool { return strings.ContainsFunc(cell, unicode.IsLetter) }
	return slices.ContainsFunc([]string{"total", "totals", "subtotal", "grand total", "sum"}, isWord) &&
		slices.Contains(cells, "") && !slices.ContainsFunc(cells[1:], hasLetter)
}

func firstLineEndsInCR(sample []byte) bool {
	end := bytes.IndexAny(sample, "\r\n")
	return end >= 0 && sample[end] == '\r' && !bytes.HasPrefix(sample[end:], []byte("\r\n"))
}

// endsInCR reads a table of Excel for the Mac, whose lines end in CR alone.
type endsInCR struct{ io.Reader }

func (r endsInCR) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}

func firstLine(sample []byte) []byte {
	line, _, _ := bytes.Cut(bytes.TrimSpace(sample), []byte("\n"))
	return bytes.TrimSpace(line)
}

// A rowReader reads the rows that are not blank.
type rowReader struct {
	csv    *csv.Reader
	recent *window
	line   int // on which the last row began

	padding *regexp.Regexp // nil until a row needs it
}

func newRowReader(in io.Reader, sample []byte, separator rune) *rowReader {
	r := &rowReader{recent: &window{Reader: in}}
	r.csv = csv.NewReader(r.recent)
	r.csv.Comma = separator
	r.csv.FieldsPerRecord = -1 // header.fit checks the number of cells
	// A header such as "id, text" shows that the space belongs to the separator.
	first, mark := string(firstLine(sample)), string(separator)
	all, spaced := strings.Count(first, mark), strings.Count(first, mark+" ")
	r.csv.TrimLeadingSpace = separator != '\t' && all > 0 && all == spaced
	return r
}

func (r *rowReader) next() ([]string, error) {
	for {
		cells, err := r.read()
		if err != nil {
			return nil, err
		}
		cells[0] = strings.TrimPrefix(cells[0], "\uFEFF")
		// Excel takes a first line such as sep=; for a note to itself.
		if width(cells) > 0 && (r.line > 1 || !isSeparatorNote(cells)) {
			return cells, nil
		}
	}
}

func isSeparatorNote(cells []string) bool {
	rest, found := strings.CutPrefix(cells[0], "sep=")
	return found && len(rest) <= 1 && width(cells) == 1
}

func (r *rowReader) read() ([]string, error) {
	cells, err := r.csv.Read()
	raw := r.recent.advance(r.csv.InputOffset())
	malformed, _ := errors.AsType[*csv.ParseError](err)
	switch {
	case malformed != nil:
		r.line = malformed.StartLine
		cells, err = r.readMalformed(raw)
		if err != nil {
			return nil, err
		}
	case errors.Is(err, errTooLong):
		return nil, badInput("the row after line %d is over the limit of 32 MiB; look for a quote that is not closed", r.line)
	case err != nil:
		return nil, err
	default:
		r.line, _ = r.csv.FieldPos(0)
		if r.csv.TrimLeadingSpace && slices.ContainsFunc(cells, endsInSpace) {
			if trimmed := r.withoutPadding(raw); trimmed != nil {
				cells = trimmed
			}
		}
	}
	if !utf8.Valid(raw) {
		return nil, notUTF8(place{"line", r.line})
	}
	return cells, nil
}

// readMalformed reads a row that encoding/csv has refused, if it has only one meaning.
func (r *rowReader) readMalformed(raw []byte) ([]string, error) {
	if cells := r.withoutPadding(raw); cells != nil {
		return cells, nil
	}
	// A quote inside a cell, as in 5" disk, is plain text if no cell of the row opens with one.
	cells := strings.Split(strings.Trim(string(raw), "\r\n"), string(r.csv.Comma))
	for i, cell := range cells {
		if strings.HasPrefix(strings.TrimSpace(cell), `"`) {
			return nil, badInput(`line %d: its quotes do not pair up; `+
				`put a cell that has " in quotes, with "" for each, and no space before it`, r.line)
		}
		if r.csv.TrimLeadingSpace {
			cells[i] = strings.Trim(cell, " ")
		}
	}
	return cells, nil
}

func endsInSpace(cell string) bool { return strings.HasSuffix(cell, " ") }

// withoutPadding reads a row without the spaces after a closing quote, or returns nil.
// Where spaces before a cell are padding, so are those after any cell.
func (r *rowReader) withoutPadding(raw []byte) []string {
	if r.padding == nil {
		const quoted = `("(?:[^"]|"")*")`
		spaces := ` +(` + regexp.QuoteMeta(string(r.csv.Comma)) + `|\r?\n|$)`
		pattern := quoted + `(?:` + spaces + `)?`
		if r.csv.TrimLeadingSpace {
			pattern = quoted + `|` + spaces
		}
		r.padding = regexp.MustCompile(pattern)
	}
	again := csv.NewReader(bytes.NewReader(r.padding.ReplaceAll(raw, []byte("$1$2"))))
	again.Comma, again.TrimLeadingSpace = r.csv.Comma, r.csv.TrimLeadingSpace
	cells, err := again.Read()
	if err != nil {
		return nil
	}
	return cells
}

// sampleRows returns the rows that a sample starts with, and the line of each.
func sampleRows(sample []byte, separator rune) (rows [][]string, lines []int) {
	reader := newRowReader(bytes.NewReader(sample), sample, separator)
	for len(rows) < sampleLines {
		cells, err := reader.next()
		if err != nil {
			break
		}
		rows, lines = append(rows, cells), append(lines, reader.line)
	}
	return rows, lines
}

// separatorOf picks the separator that divides the header, and most rows like it.
func separatorOf(sample []byte, separators string) rune {
	best, bestScore := rune(separators[0]), []int{0, 0}
	for _, separator := range separators {
		rows, _ := sampleRows(sample, separator)
		if len(rows) == 0 || len(rows[0]) == 1 {
			continue
		}
		columns := len(rows[0])
		alike := len(slices.DeleteFunc(rows, func(cells []string) bool { return len(cells) != columns }))
		if score := []int{alike, columns}; slices.Compare(score, bestScore) > 0 {
			best, bestScore = separator, score
		}
	}
	return best
}
