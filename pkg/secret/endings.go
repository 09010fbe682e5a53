package secret

import (
	"bytes"
	"iter"
	"sync"
)

// nameEndings are the last three letters that the name of a secret can have.
var nameEndings = []string{"ord", "swd", "pwd", "ass", "ase", "ret", "ken", "key", "uth", "ial", "als", "alt", "pat", "_pw"}

// A trigram packs three bytes into five bits each, which are the same for a letter in either case.
type trigram uint16

const trigrams = 1 << 15

// shift drops the first byte of t, and adds c at the end.
func (t trigram) shift(c byte) trigram { return (t<<5 | trigram(c&31)) % trigrams }

func endingOf(text []byte) (ending trigram) {
	for _, c := range text[max(0, len(text)-3):] {
		ending = ending.shift(c)
	}
	return ending
}

// isEnding marks nameEndings and the endings of the layouts' words.
var isEnding = sync.OnceValue(func() *[trigrams]bool {
	var marks [trigrams]bool
	mark := func(words []string) {
		for _, word := range words {
			marks[endingOf([]byte(word))] = true
		}
	}
	mark(nameEndings)
	for _, l := range layouts {
		mark(l.words)
	}
	return &marks
})

// possibleNameEnds yields each offset at which the name of a secret or the word of a layout
// may end, and a few others. It is the only pass over a large log that names need.
func possibleNameEnds(text []byte) iter.Seq[int] {
	return func(yield func(int) bool) {
		marks := isEnding()
		var last trigram
		for i, c := range text {
			last = last.shift(c)
			if marks[last] && !yield(i+1) {
				return
			}
		}
	}
}

// endsInFold reports whether text ends in word, in any letter case.
func endsInFold(text []byte, word string) bool {
	return len(text) >= len(word) && bytes.EqualFold(text[len(text)-len(word):], []byte(word))
}
