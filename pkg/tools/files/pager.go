package files

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"agentctl/pkg/tools"
	"agentctl/pkg/x/clip"
)

// pageLength leaves room for a closing note, so that no page is ever clipped.
const pageLength = clip.Limit - 1024

// A window is the part of a text that a model asks for.
type window struct {
	Offset  int  `json:"offset"`
	Limit   int  `json:"limit"`
	Column  int  `json:"column"`
	Numbers bool `json:"numbers"`
}

// A pager reads a text from its start.
type pager struct {
	text    *bufio.Reader
	total   int      // lines
	at      position // of the next character
	garbled bool     // a byte was not UTF-8
}

func newPager(text io.Reader, total int) *pager {
	return &pager{text: bufio.NewReaderSize(text, readBuffer), total: total, at: position{1, 1}}
}

// page returns as many of the wanted lines as fit, and how far they reach. Only a
// line that is longer than a page is split.
func (p *pager) page(wanted window) (string, seenRange, error) {
	from := position{max(wanted.Offset, 1), max(wanted.Column, 1)}
	if wanted.Offset < 0 {
		from.Line = max(p.total+1+wanted.Offset, 1)
	}
	if err := p.skipLines(from.Line); err != nil {
		return "", seenRange{}, err
	}
	var page []byte
	for len(page) < pageLength && (wanted.Limit == 0 || p.at.Line-from.Line < wanted.Limit) {
		at := p.at
		char, err := p.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", seenRange{}, err
		}
		if at.compare(from) < 0 {
			continue
		}
		if wanted.Numbers && (at.Column == 1 || at == from) {
			page = fmt.Appendf(page, "%d\t", at.Line)
		}
		page = utf8.AppendRune(page, char)
	}
	page, to := p.close(page, from)
	if p.garbled {
		page = append(endLine(page), "[not UTF-8: \uFFFD stands for bytes that cannot be shown; edit around them]"...)
	}
	return string(page), seenRange{From: from, To: to}, nil
}

// close ends a page with a note on what it leaves out.
func (p *pager) close(page []byte, from position) (_ []byte, to position) {
	switch {
	case p.atEnd() && len(page) == 0:
		return []byte("[no text]"), endOfFile
	case p.atEnd() && from == position{1, 1}:
		return page, endOfFile
	case p.atEnd():
		return fmt.Appendf(endLine(page), "[lines %d-%d of %[2]d shown]", from.Line, p.total), endOfFile
	case p.at.Line == from.Line:
		const note = "\n[line %d of %d goes on; continue with offset %[1]d and column %[3]d]"
		return fmt.Appendf(page, note, p.at.Line, p.total, p.at.Column), p.at
	}
	page = page[:bytes.LastIndexByte(page, '\n')+1]
	page = fmt.Appendf(page, "[lines %d-%d of %d shown; continue with offset %d]", from.Line, p.at.Line-1, p.total, p.at.Line)
	return page, position{p.at.Line, 1}
}

func endLine(text []byte) []byte { return append(bytes.TrimSuffix(text, []byte("\n")), '\n') }

func (p *pager) skipLines(first int) error {
	if first > max(p.total, 1) {
		return tools.Errorf(tools.CodeInvalidInput, "offset %d is past the last line, %d", first, p.total)
	}
	for p.at.Line < first {
		if _, err := p.text.ReadSlice('\n'); err == nil {
			p.at.Line++
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return err
		}
	}
	return nil
}

// next reads a character, taking CRLF for LF.
func (p *pager) next() (rune, error) {
	char, size, err := p.text.ReadRune()
	if err != nil {
		return 0, err
	}
	p.garbled = p.garbled || char == utf8.RuneError && size == 1
	if char == '\r' {
		if following, _ := p.text.Peek(1); string(following) == "\n" {
			return p.next()
		}
	}
	p.at.Column++
	if char == '\n' {
		p.at = position{p.at.Line + 1, 1}
	}
	return char, nil
}

func (p *pager) atEnd() bool {
	_, err := p.text.Peek(1)
	return errors.Is(err, io.EOF)
}

// A lineCounter counts the lines that are written to it.
type lineCounter struct {
	ended int
	open  bool // the last has no line end
}

func (c *lineCounter) Write(p []byte) (int, error) {
	if len(p) > 0 {
		c.ended += bytes.Count(p, []byte("\n"))
		c.open = p[len(p)-1] != '\n'
	}
	return len(p), nil
}

func (c *lineCounter) total() int {
	if c.open {
		return c.ended + 1
	}
	return c.ended
}
