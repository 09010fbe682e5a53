// Package plain turns what a program drew on a terminal into text. Put a [NewWriter]
// between the program and the reader of its output, and close it at the end.
package plain

import (
	"bytes"
	"io"
)

// maxLine is how much of a line is held back in case it is drawn again.
const maxLine = 64 << 10

const escape, bell = 0x1b, 0x07

type state int

const (
	inText    state = iota
	inEscape        // after ESC, and any intermediate bytes
	inControl       // after ESC [
	inString        // after ESC ] and the like, as in a title or a link
)

// A Writer drops escape sequences and NULs, and keeps only the last drawing of a line that
// carriage returns redraw. A CRLF stays as it is.
type Writer struct {
	to       io.Writer
	state    state
	text     []byte // whole lines, then the one being drawn
	line     int    // where that one starts
	returned bool   // its last byte was a carriage return
}

// NewWriter returns a Writer that passes whole lines to w.
func NewWriter(w io.Writer) *Writer { return &Writer{to: w} }

func (w *Writer) Write(p []byte) (int, error) {
	if w.state == inText && !w.returned && isText(p) {
		if end := bytes.LastIndexByte(p, '\n'); end >= 0 {
			w.line = len(w.text) + end + 1
		}
		w.text = append(w.text, p...)
	} else {
		for _, b := range p {
			w.add(b)
		}
	}
	if len(w.text)-w.line > maxLine {
		w.line = len(w.text)
	}
	return len(p), w.flush()
}

func isText(p []byte) bool {
	return bytes.IndexByte(p, escape) < 0 && bytes.IndexByte(p, '\r') < 0 && bytes.IndexByte(p, 0) < 0
}

func (w *Writer) add(b byte) {
	switch {
	case b == 0: // as between the letters of UTF-16, where it would hide a secret from its mask
	case b == escape:
		w.state = inEscape
	case b == '\n': // which also ends a sequence that never would
		if w.returned {
			w.text = append(w.text, '\r')
		}
		w.text = append(w.text, b)
		w.state = inText
		w.line = len(w.text)
		w.returned = false
	case w.state == inEscape && b == '[':
		w.state = inControl
	case w.state == inEscape && bytes.IndexByte([]byte("]PX^_"), b) >= 0:
		w.state = inString
	case w.state == inEscape && b >= '0', w.state == inControl && b >= '@', w.state == inString && b == bell:
		w.state = inText
	case w.state != inText:
	case b == '\r':
		w.returned = true
	case w.returned:
		w.text = append(w.text[:w.line], b)
		w.returned = false
	default:
		w.text = append(w.text, b)
	}
}

func (w *Writer) flush() error {
	if w.line == 0 {
		return nil
	}
	_, err := w.to.Write(w.text[:w.line])
	w.text = append(w.text[:0], w.text[w.line:]...)
	w.line = 0
	return err
}

// Close passes on the last line.
func (w *Writer) Close() error {
	w.line = len(w.text)
	return w.flush()
}
