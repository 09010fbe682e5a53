package output

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"
)

// A style is the parameter of an SGR escape sequence.
type style string

const (
	plain  style = ""
	bold   style = "1"
	dim    style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

const (
	tabWidth = 4
	// narrowest leaves room for some text beside the widest margin.
	narrowest = 20
	// longestLogLine bounds an excerpt where there is no width to do so.
	longestLogLine = 400
)

// A page lays out text for people. All that goes through it comes out inert.
type page struct {
	out   []byte
	color bool
	width int // 0 for no wrapping

	block  block
	filter controlFilter
	clean  []byte

	word              []byte // held until it ends, since its width decides its line
	wordWidth, spaces int
	column, indent    int  // of the open line; 0 if there is none
	newlines          int  // owed, if more text follows
	started           bool // the block has a line
	wrapped           bool // the current line of the text already has a line on the page
	visible           bool // the open line has more than blanks
}

// A block is a run of wrapped lines in one style.
type block struct {
	first, margin string // what its first line and its others start with
	style         style
}

// A span is a part of a row.
type span struct {
	style style
	text  string
}

func newPage(view View) page {
	if view.Width <= 0 {
		return page{color: view.Color}
	}
	return page{color: view.Color, width: max(view.Width, narrowest)}
}

// paragraph writes text as a block of its own.
func (p *page) paragraph(b block, text string) {
	p.end()
	p.flow(b, text)
	p.end()
}

// flow adds text to the open block, if that is b, and else begins b. Blank lines
// at the ends of a block are dropped.
func (p *page) flow(b block, text string) {
	if b != p.block {
		p.end()
		p.block = b
	}
	p.clean = p.filter.append(p.clean[:0], text)
	for _, r := range string(p.clean) {
		switch r {
		case '\n':
			p.placeWord()
			if p.column > 0 {
				p.endLine()
			} else if p.started {
				p.newlines++
			}
			p.spaces, p.indent, p.wrapped = 0, 0, false
		case ' ':
			p.placeWord()
			p.spaces++
		case '\t':
			p.placeWord()
			p.spaces += tabWidth
		default:
			p.addRune(r)
		}
	}
}

// end closes the open block.
func (p *page) end() {
	p.placeWord()
	p.endLine()
	p.filter = controlFilter{}
	p.newlines, p.indent = 0, 0
	p.started, p.wrapped = false, false
}

func (p *page) addRune(r rune) {
	width := runeWidth(r)
	if width == 2 && unicode.IsLetter(r) { // of a script without spaces
		p.placeWord()
	} else if p.width > 0 && p.wordWidth+width > p.width-textWidth(p.block.margin)-p.indent {
		p.placeWord()
		p.endLine()
	}
	p.word = utf8.AppendRune(p.word, r)
	p.wordWidth += width
}

// placeWord writes the word that is held, on a new line if it does not fit the open one.
func (p *page) placeWord() {
	if len(p.word) == 0 {
		return
	}
	word := string(p.word)
	if p.column > 0 && p.width > 0 && p.column+p.spaces+p.wordWidth > p.width {
		p.endLine()
	}
	if p.column == 0 {
		wrapped := p.wrapped
		p.startLine()
		if !wrapped && isBullet(word) {
			p.indent += p.wordWidth + 1
		}
	}
	if !p.visible && opensCommand(word) {
		word = commandGuard + word
	}
	p.visible = p.visible || strings.TrimLeftFunc(word, invisible) != ""
	p.paint(p.block.style, strings.Repeat(" ", p.spaces)+word)
	p.column += p.spaces + max(1, p.wordWidth)
	p.word = p.word[:0]
	p.wordWidth, p.spaces = 0, 0
}

func isBullet(word string) bool {
	isNumber := 1 < len(word) && len(word) <= len("99.") && strings.TrimLeft(word, "0123456789") == "."
	return word == "-" || word == "*" || isNumber
}

// startLine writes the margin. A wrapped line keeps the indent of its start.
func (p *page) startLine() {
	margin := p.block.margin
	for ; p.newlines > 0; p.newlines-- {
		p.paint(dim, strings.TrimRight(margin, " "))
		p.out = append(p.out, '\n')
	}
	if !p.started {
		margin = p.block.first
	}
	p.paint(p.block.style, margin)
	p.column = textWidth(margin)
	p.started = true
	p.visible = strings.TrimSpace(margin) != ""
	p.spaces = max(p.spaces, p.indent)
	if p.width > 0 {
		p.spaces = max(0, min(p.spaces, p.width/2, p.width-p.column-p.wordWidth))
	}
	p.indent = p.spaces
	p.wrapped = true
}

func (p *page) endLine() {
	if p.column > 0 {
		p.out = append(p.out, '\n')
	}
	p.column, p.spaces = 0, 0
}

// row writes one line, and cuts off what does not fit. The first span must be
// visible text of our own.
func (p *page) row(spans ...span) {
	p.end()
	room := p.width
	if room == 0 {
		room = longestLogLine
	}
	for _, s := range spans {
		text, cut := shorten(s.text, room, p.width == 0)
		p.paint(s.style, text)
		room -= textWidth(text)
		if cut || room <= 0 {
			break
		}
	}
	p.out = append(p.out, '\n')
}

func (p *page) paint(s style, text string) {
	if !p.color || s == plain || text == "" {
		p.out = appendUnmarked(p.out, text)
		return
	}
	p.out = append(append(append(p.out, "\x1b["...), s...), 'm')
	p.out = append(appendUnmarked(p.out, text), "\x1b[0m"...)
}

// shorten makes text one line of at most room columns. For a log it keeps words
// whole, because a runner cannot mask a part of a secret.
func shorten(text string, room int, wholeWords bool) (short string, cut bool) {
	text = strings.ReplaceAll(withoutControls(text), "\t", strings.Repeat(" ", tabWidth))
	text = string(appendUnmarked(nil, strings.ReplaceAll(text, "\n", " ")))
	width, fits := 0, 0
	for i, r := range text {
		if width < room && (!wholeWords || strings.ContainsRune(` ,"`, r)) {
			fits = i
		}
		width += runeWidth(r)
		if width > room {
			return text[:fits] + "…", true
		}
	}
	return text, false
}

func textWidth(text string) (width int) {
	for _, r := range text {
		width += runeWidth(r)
	}
	return width
}

// runeWidth errs on the wide side for emoji of several runes.
func runeWidth(r rune) int {
	if r < utf8.RuneSelf || r == '\ufe0f' { // which widens the rune before it
		return 1
	}
	return uniseg.StringWidth(string(r))
}
