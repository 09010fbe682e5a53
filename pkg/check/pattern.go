package check

import (
	"regexp"
	"strconv"
	"strings"
	"sync"
)

// A pattern is a regular expression that is compiled at its first use. An empty one matches nothing.
type pattern func() *regexp.Regexp

func newPattern(source string) pattern {
	if source == "" {
		return nil
	}
	return sync.OnceValue(func() *regexp.Regexp { return compile(source) })
}

// compiled holds expressions by their source. Each run of a check makes its patterns anew.
var compiled sync.Map

func compile(source string) *regexp.Regexp {
	expression, isKnown := compiled.Load(source)
	if !isKnown {
		expression, _ = compiled.LoadOrStore(source, regexp.MustCompile(source))
	}
	return expression.(*regexp.Regexp)
}

// newLinePattern is for a pattern that is tried on every line. Anchored as a whole, it
// is not tried again at each byte.
func newLinePattern(source string) pattern {
	if source == "" {
		return nil
	}
	return newPattern("^(?:" + source + ")")
}

func (p pattern) matches(line string) bool { return p != nil && p().MatchString(line) }

// capture returns what the groups of the first match hold, or "".
func (p pattern) capture(text string) string {
	if !p.matches(text) {
		return ""
	}
	return strings.Join(p().FindStringSubmatch(text)[1:], "")
}

// maxCount is the largest number that is believed, so that sums do not overflow.
const maxCount = 10_000_000

// sum adds up the numbers that p finds in line. A match without one counts as 1.
func (p pattern) sum(line string) (sum int) {
	if !p.matches(line) {
		return 0
	}
	for _, match := range p().FindAllStringSubmatch(line, -1) {
		if len(match) < 2 || match[1] == "" {
			sum++
		} else if n, err := strconv.Atoi(match[1]); err == nil && n <= maxCount {
			sum += n
		}
	}
	return sum
}
