package check

import (
	"bytes"
	"io"
	"strings"

	"agentctl/pkg/change"
)

// A visibility is how much of a command's output reaches the check's own.
type visibility int

const (
	shown  visibility = iota
	tailed            // only its end
	hidden            // the line filters, captures or saves it, and may show it only on failure
)

const (
	// maxLine is the length at which a line is taken in pieces.
	maxLine = 64 << 10
	// maxSummary is the length of the longest line that may hold counts.
	maxSummary = 1 << 10
)

// An output reads all that a check prints, line by line, for its counts of tests.
type output struct {
	visibility visibility
	summaries  *summaries
	goTest     *goTest
	titles     *titles
	colours    pattern
	prefix     pattern // see packagePrefix
	partial    []byte  // the start of a line
}

func newOutput(tests visibility, askedGo bool) *output {
	return &output{
		visibility: tests,
		summaries:  newSummaries(),
		goTest:     newGoTest(askedGo),
		titles:     newTitles(),
		colours:    newPattern(`\x1b(\[[0-9;?]*[A-Za-z]|\(B)`),
		prefix:     newPattern(packagePrefix),
	}
}

// passingTo makes o pass on to detail what the check would have printed anyway.
func (o *output) passingTo(detail io.Writer) *output {
	o.goTest.detail = newPassFilter(detail, o.plain)
	return o
}

// Write never fails.
func (o *output) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		length := min(len(rest), maxLine-len(o.partial))
		end := bytes.IndexByte(rest[:length], '\n')
		if end >= 0 {
			length = end + 1
		}
		o.partial = append(o.partial, rest[:length]...)
		rest = rest[length:]
		if end >= 0 || len(o.partial) == maxLine {
			o.endLine()
		}
	}
	return len(p), nil
}

// Close reads what is left.
func (o *output) Close() error {
	o.endLine()
	o.goTest.countEnded("")
	o.goTest.showUnfinished()
	return nil
}

func (o *output) endLine() {
	raw := string(o.partial)
	o.partial = o.partial[:0]
	line := o.plain(raw)
	if isJUnitNote(line) {
		return
	}
	if o.summaries.isQuoted(line) {
		o.goTest.pass(raw)
		return
	}
	inGoTest := o.goTest.read(line, raw)
	if !inGoTest && len(line) <= maxSummary {
		o.summaries.read(line)
		o.titles.read(line)
	}
}

// plain returns a line as a terminal would show it.
func (o *output) plain(line string) string {
	if strings.Contains(line, "\x1b") {
		line = o.colours().ReplaceAllString(line, "")
	}
	line = strings.TrimRight(line, " \r\n")
	line = line[strings.LastIndexByte(line, '\r')+1:]
	if strings.Contains(line, " test") {
		line = o.prefix().ReplaceAllString(line, "")
	}
	return line
}

// summaryCounts returns the counts of each runner whose summaries can be relied on.
func (o *output) summaryCounts() map[string]change.Counts {
	byRunner := map[string]change.Counts{}
	for _, t := range o.summaries.tallies {
		isWhole := o.visibility == shown || o.visibility == tailed && !t.perPackage
		if t.sawSummary && isWhole {
			byRunner[t.runner] = t.counts()
		}
	}
	return byRunner
}

// unloaded returns what is known of the tests in the files that could not be imported.
func (o *output) unloaded(tests *testFiles) change.Unloaded {
	var (
		count      int // tests in those files
		understood int // files whose tests are all known
		failures   int // files that failed to load
		deselected int
	)
	for _, t := range o.summaries.tallies {
		failures += t.falseFailures.n
		deselected += t.deselected.n
		for file := range t.unloadedFiles {
			declared := tests.declaredIn(file, t.syntax)
			if len(declared) > 0 && t.syntax != &javaScript { // its runners do not say how many files failed to load
				understood++
			}
			for _, name := range declared {
				if _, hasRun := o.titles.seen[name]; !hasRun { // a file may crash after some of its tests
					count++
				}
			}
		}
	}
	return change.Unloaded{AtLeast: count, NoneSkips: understood > 0 && understood == failures, Deselected: deselected}
}
