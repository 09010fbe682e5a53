package files

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
)

// maxLinesNamed is how many places a report or an error names.
const maxLinesNamed = 12

// An editor makes changes to a text, taking LF and CRLF for the same.
type editor struct {
	text   string
	crlf   bool // new lines end in it
	masked bool // the text has masks, which a passage must hold whole or not at all

	places int   // how many passages were replaced
	lines  []int // the line numbers of the first of them
	loose  bool  // a passage matched only with other white space
}

// A splice replaces a range of the text, counted with LF line ends.
type splice struct {
	start, end int
	text       string
}

// trimmed returns s without the start and the end that it leaves unchanged in plain.
func (s splice) trimmed(plain string) splice {
	for s.text != "" && s.start < s.end && s.text[0] == plain[s.start] {
		s.start++
		s.text = s.text[1:]
	}
	for s.text != "" && s.start < s.end && s.text[len(s.text)-1] == plain[s.end-1] {
		s.end--
		s.text = s.text[:len(s.text)-1]
	}
	return s
}

func (e *editor) apply(c change) error {
	plain := withLF(e.text)
	if !c.All {
		only, err := e.findOnce(plain, c)
		if err != nil {
			return err
		}
		return e.replace(plain, func(yield func(splice) bool) { yield(only) })
	}
	if e.find(plain, c.Old, 0) < 0 {
		return notFound(plain, c)
	}
	return e.replace(plain, func(yield func(splice) bool) {
		for at := e.find(plain, c.Old, 0); at >= 0; at = e.find(plain, c.Old, at+len(c.Old)) {
			if !yield(splice{at, at + len(c.Old), c.New}) {
				return
			}
		}
	})
}

func (e *editor) findOnce(plain string, c change) (splice, error) {
	first := e.find(plain, c.Old, 0)
	if first < 0 {
		if s, ok := matchLoosely(plain, c); ok && !e.cutsMask(plain, s.start, s.end) {
			e.loose = true
			return s, nil
		}
		return splice{}, notFound(plain, c)
	}
	var lines []int
	for at := first; at >= 0 && len(lines) <= maxLinesNamed; at = e.find(plain, c.Old, at+1) {
		lines = append(lines, lineAt(plain, at))
	}
	if len(lines) > 1 {
		return splice{}, fmt.Errorf("old occurs more than once, at lines %s; "+
			"add the text around it to make it unique, or pass all: true", listLines(lines))
	}
	return splice{first, first + len(c.Old), c.New}, nil
}

// find returns where plain next holds passage, or -1.
func (e *editor) find(plain, passage string, from int) int {
	for {
		i := strings.Index(plain[from:], passage)
		if i < 0 {
			return -1
		}
		from += i
		if !e.cutsMask(plain, from, from+len(passage)) {
			return from
		}
		from++
	}
}

func (e *editor) cutsMask(plain string, start, end int) bool {
	return e.masked && (insideMask(plain, start) || insideMask(plain, end))
}

// replace applies splices, which come in order. Where a splice starts or ends like the text that
// it replaces, that part of the text is left as it is, with its own line ends.
func (e *editor) replace(plain string, splices iter.Seq[splice]) error {
	var edited strings.Builder
	rest := e.text // what is yet to be copied
	done := 0      // the offset in plain at which rest starts
	for s := range splices {
		e.places++
		if len(e.lines) <= maxLinesNamed {
			e.lines = append(e.lines, lineAt(plain, s.start))
		}
		s = s.trimmed(plain)
		if e.crlf {
			s.text = withCRLF(s.text)
		}
		kept := advance(rest, 0, s.start-done)
		edited.WriteString(rest[:kept])
		edited.WriteString(s.text)
		rest = rest[advance(rest, kept, s.end-s.start):]
		done = s.end
		if edited.Len()+len(rest) > 2*maxEditSize { // twice, as decoding can make a file longer
			return errTooLarge
		}
	}
	e.text = edited.String() + rest
	return nil
}

// advance returns the offset that lies n bytes after from, counting CRLF as one.
func advance(text string, from, n int) int {
	for range n {
		if strings.HasPrefix(text[from:], "\r\n") {
			from++
		}
		from++
	}
	return from
}

func (e *editor) report() string {
	text := "at line " + listLines(e.lines)
	if e.places > 1 {
		text = fmt.Sprintf("in %d places, at lines %s", e.places, listLines(e.lines))
	}
	if e.loose {
		text += "; old differed from the file in white space, and new was fitted to the file's"
	}
	return text
}

func listLines(lines []int) string {
	var names []string
	for i, line := range lines {
		if i == maxLinesNamed {
			return strings.Join(names, ", ") + " and more"
		}
		names = append(names, strconv.Itoa(line))
	}
	return strings.Join(names, ", ")
}

func lineAt(text string, offset int) int { return strings.Count(text[:offset], "\n") + 1 }
