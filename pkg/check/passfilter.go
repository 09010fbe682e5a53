package check

import (
	"io"
	"strings"
)

// filterAfter is how much of an output is passed on whole.
const filterAfter = 4 << 10

var passLine = newLinePattern(`\s*(ok \d+ |[✓✔√] |--- PASS: |=== RUN |PASS )|\S+::.* PASSED\b`)

// isPass reports whether line says no more than that one test has passed.
func isPass(line string) bool { return strings.HasSuffix(line, " ... ok") || passLine.matches(line) }

// A passFilter passes on a long output without its passing tests, which would crowd
// the failures out of what the model gets. Each write must hold whole lines.
type passFilter struct {
	to     io.Writer
	plain  func(line string) string
	length int
	hasCut bool
}

func newPassFilter(to io.Writer, plain func(string) string) *passFilter {
	return &passFilter{to: to, plain: plain}
}

// Write never fails, as the writer that it passes on to does not.
func (f *passFilter) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		f.length += len(line)
		switch {
		case f.length <= filterAfter || !isPass(f.plain(line)):
			_, _ = io.WriteString(f.to, line)
		case !f.hasCut:
			f.hasCut = true
			_, _ = io.WriteString(f.to, "[... from here on, tests that pass are left out ...]\n")
		}
	}
	return len(p), nil
}
