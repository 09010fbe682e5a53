package schema

import (
	"fmt"
	"regexp"
	"time"

	"github.com/dlclark/regexp2"
)

// backtrackLimit is the time that all backtracking in one validation may take.
const backtrackLimit = 5 * time.Second

// needsBacktracking reports whether package regexp refuses pattern. It refuses the
// lookaheads that Zod and Pydantic write, lookbehinds and backreferences.
func needsBacktracking(pattern string) bool {
	_, err := regexp.Compile(pattern)
	return err != nil
}

// A backtracker matches the patterns of one schema that need backtracking. Matching
// can take exponential time, so the patterns share a time limit.
type backtracker struct {
	left time.Duration
	err  error // set when the time has run out; matches mean nothing from then on
}

// reset starts the time limit of a new validation.
func (b *backtracker) reset() { *b = backtracker{left: backtrackLimit} }

// compile returns a function that reports whether a text matches pattern.
func (b *backtracker) compile(pattern string) (func(string) bool, error) {
	// As in package regexp, \d and \w are ASCII and $ is the very end. Only \b differs: it knows all letters.
	re, err := regexp2.Compile(pattern, regexp2.RE2)
	if err != nil {
		return nil, fmt.Errorf("the pattern %.100q cannot be checked: %w", pattern, err)
	}
	return func(text string) bool {
		if b.err != nil {
			return false
		}
		re.MatchTimeout = b.left
		started := time.Now()
		matches, err := re.MatchString(text)
		b.left -= time.Since(started)
		if err != nil || b.left <= 0 {
			b.err = fmt.Errorf("the pattern %.100q takes too long to check; send a shorter text", pattern)
		}
		return matches
	}, nil
}
