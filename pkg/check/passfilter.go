package check

import (
	"io"
	"strings"
)

// filterAfter is how much of an output is passed on whole.
const filterAfter = 4 << 10

// passLine matches a line that says no more than that one test has passed.
const passLine = `\s*(ok \d+ |[✓✔√] |--- PASS: |=== RUN |PASS )|.* \.\.\. ok$|\S+::.* PASSED\b`

// A passFilter passes on a long output without its passing tests, which would crowd
// the failures out of what the model gets. Each write must hold whole lines.
type passFilter struct {
	to       io.Writer
	plain    func(line string) string
	passLine pattern
	length   int
	hasCut   bool
}

func newPassFilter(to io.Writer, plain func(string) string) *passFilter {
	return &passFilter{to: to, plain: plain, passLine: newLinePattern(passLine)}
}

// Write never fails, as the writer that it passes on to does not.
func (f *passFilter) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		f.length += len(line)
		switch {
		case f.length <= filterAfter || !f.passLine.matches(f.plain(line)):
			_, _ = io.WriteString(f.to, line)
		case !f.hasCut:
			f.hasCut = true
			_, _ = io.WriteString(f.to, "[... from here on, tests that pass are left out ...]\n")
		}
	}
	return len(p), nil
}
