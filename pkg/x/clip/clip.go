// Package clip cuts text without breaking its characters. [String] keeps the start and
// the end of a long text, and a [Buffer] does the same for a stream.
package clip

import (
	"fmt"
	"strings"
)

const (
	// Limit is the longest text that is kept whole, in bytes.
	Limit = 32 << 10
	// The ends leave room for the line between them, and for a few lines that a
	// caller adds, so that clipping the result again changes nothing.
	endLength = Limit/2 - 512
)

// A Buffer is an io.Writer that keeps the start and the end of a text of any
// length, in bounded memory. The zero value is empty.
type Buffer struct {
	head, tail []byte
	total      int64
}

// Write never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	b.total += int64(len(p))
	toHead := min(len(p), endLength-len(b.head))
	b.head = append(b.head, p[:toHead]...)
	b.tail = append(b.tail, last(p[toHead:], Limit)...)
	if len(b.tail) > 2*Limit {
		b.tail = append(b.tail[:0], last(b.tail, Limit)...)
	}
	return len(p), nil
}

// String returns what was written as valid UTF-8. Past Limit, a line that says
// how much was cut stands for the middle.
func (b *Buffer) String() string {
	if b.total <= Limit {
		return String(string(b.head) + string(b.tail))
	}
	return join(string(b.head), b.total, string(last(b.tail, endLength)))
}

// String returns what a Buffer would keep of text.
func String(text string) string {
	if len(text) <= Limit {
		text = Valid(text) // which can make it longer
	}
	if len(text) <= Limit {
		return text
	}
	return join(text[:endLength], int64(len(text)), text[len(text)-endLength:])
}

func join(head string, total int64, tail string) string {
	// Repair can make an end longer, and cutting it can split a character.
	head, tail = Valid(head), Valid(tail)
	head = head[:min(len(head), endLength)]
	tail = tail[max(0, len(tail)-endLength):]
	return Valid(fmt.Sprintf("%s\n[... %d bytes cut ...]\n%s", head, total-2*endLength, tail))
}

func last(p []byte, n int) []byte { return p[max(0, len(p)-n):] }

// Ending returns the last of a command's output, where its verdict tends to be.
func Ending(output string) string {
	const length = 300
	if len(output) > length {
		output = "…" + strings.ToValidUTF8(output[len(output)-length:], "")
	}
	output = strings.TrimSpace(output)
	if output == "" {
		return "it gave no reason"
	}
	return output
}
