package check

import (
	"slices"

	"agentctl/pkg/change"
)

// A counter adds up what one pattern finds.
type counter struct {
	pattern
	n int
}

func newCounter(source string) counter { return counter{pattern: newPattern(source)} }

func (c *counter) add(line string) { c.n += c.sum(line) }

// A tally adds up the summaries of one runner. Its patterns are those of the [runner] row.
type tally struct {
	runner                   string // its name
	perPackage               bool
	summary, banner, stopped pattern

	passed, failed, skipped, total, begun, deselected counter
	falsePasses, falseFailures                        counter
	sawBanner, sawSummary, hasStopped                 bool

	unloaded      pattern
	syntax        *testSyntax
	unloadedFiles countsByName
}

func newTally(r runner) *tally {
	return &tally{
		runner:        r.name,
		perPackage:    r.perPackage,
		summary:       newLinePattern(r.summary),
		banner:        newLinePattern(r.banner),
		stopped:       newLinePattern(r.stopped),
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
		syntax:        r.syntax,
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
	t.hasStopped = t.hasStopped || t.stopped.matches(line)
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
	passed := t.passed.n
	failed := t.failed.n
	skipped := t.skipped.n
	if t.total.pattern != nil {
		ran := max(t.total.n-skipped, 0)
		failed = min(failed, ran) // a test can fail once for each of its subtests
		passed = ran - failed
	}
	if t.begun.n > passed+failed+skipped { // a test has ended the program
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

// summaries reads the summaries of all runners from the lines of an output.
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

// stoppedEarly reports whether some runner gave up before it had run all its tests.
func (s *summaries) stoppedEarly() bool {
	return slices.ContainsFunc(s.tallies, func(t *tally) bool { return t.hasStopped })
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
