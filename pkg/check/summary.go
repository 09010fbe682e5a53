package check

import (
	"regexp"
	"strconv"
	"strings"
	"sync"

	"agentctl/pkg/change"
)

// A pattern is a regular expression that is compiled at its first use. An empty one matches nothing.
type pattern func() *regexp.Regexp

func newPattern(source string) pattern {
	if source == "" {
		return nil
	}
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(source) })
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

// A counter adds up what one pattern finds.
type counter struct {
	pattern
	n int
}

func newCounter(source string) counter { return counter{pattern: newPattern(source)} }

func (c *counter) add(line string) { c.n += c.sum(line) }

// A tally adds up the summaries of one runner.
type tally struct {
	runner          string // its name
	perPackage      bool
	summary, banner pattern

	passed, failed, skipped, total, begun, deselected counter
	falsePasses, falseFailures                        counter
	sawBanner, sawSummary                             bool

	unloaded      pattern
	dialect       *dialect
	unloadedFiles countsByName
}

func newTally(r runner) *tally {
	return &tally{
		runner:        r.name,
		perPackage:    r.perPackage,
		summary:       newLinePattern(r.summary),
		banner:        newLinePattern(r.banner),
		passed:        newCounter(r.passed),
		failed:        newCounter(r.failed),
		skipped:       newCounter(r.skipped),
		total:         newCounter(r.total),
		deselected:    newCounter(r.deselected),
		begun:         newCounter(r.begun),
		falsePasses:   counter{pattern: newLinePattern(r.falsePass)},
		falseFailures: counter{pattern: newLinePattern(r.falseFailure)},
		sawBanner:     r.banner == "",
		unloaded:      newLinePattern(r.unloaded),
		dialect:       r.dialect,
		unloadedFiles: countsByName{},
	}
}

// read reports whether line is one of the runner's summaries.
func (t *tally) read(line string) bool {
	if !t.sawBanner {
		t.sawBanner = t.banner.matches(line)
		return false
	}
	if file := t.unloaded.capture(line); file != "" {
		t.unloadedFiles.add(file, change.Counts{})
	}
	t.falsePasses.add(line)
	t.falseFailures.add(line)
	if !t.summary.matches(line) {
		return false
	}
	t.sawSummary = true
	for _, c := range []*counter{&t.passed, &t.failed, &t.skipped, &t.total, &t.begun, &t.deselected} {
		c.add(line)
	}
	return true
}

func (t *tally) counts() change.Counts {
	passed, failed, skipped := t.passed.n, t.failed.n, t.skipped.n
	if t.total.pattern != nil {
		ran := max(t.total.n-skipped, 0)
		failed = min(failed, ran) // a test can fail once for each of its subtests
		passed = ran - failed
	}
	if t.begun.n > passed+failed+skipped {
		failed++
	}
	return change.Counts{
		Passed:  max(passed-t.falsePasses.n, 0),
		Failed:  max(failed-t.falseFailures.n, 0),
		Skipped: skipped,
	}
}

// A quotationFinder looks out for one kind of quotation.
type quotationFinder struct {
	after, from, to pattern
	endsInSummary   bool
	sawAfter        bool
}

func (q *quotationFinder) opensAt(line string) bool {
	if q.after != nil && !q.sawAfter {
		q.sawAfter = q.after.matches(line)
		return false
	}
	return q.from.matches(line)
}

// summaries reads those of all runners from the lines of an output.
type summaries struct {
	tallies []*tally
	finders []*quotationFinder
	open    *quotationFinder
}

func newSummaries() *summaries {
	s := &summaries{}
	for _, r := range runners {
		s.tallies = append(s.tallies, newTally(r))
	}
	for _, q := range quotations {
		s.finders = append(s.finders, &quotationFinder{
			after:         newLinePattern(q.after),
			from:          newLinePattern(q.from),
			to:            newLinePattern(q.to),
			endsInSummary: q.endsInSummary,
		})
	}
	return s
}

// isQuoted reports whether line is part of a quotation. It must be given every line.
func (s *summaries) isQuoted(line string) bool {
	if q := s.open; q != nil {
		if !q.to.matches(line) {
			return true
		}
		s.open = nil
		return !q.endsInSummary
	}
	for _, q := range s.finders {
		if q.opensAt(line) {
			s.open = q
			return true
		}
	}
	return false
}

func (s *summaries) read(line string) {
	for _, t := range s.tallies {
		if !t.read(line) {
			continue
		}
		for _, q := range s.finders {
			q.sawAfter = false
		}
		return
	}
}
