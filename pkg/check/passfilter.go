package check

import (
	"io"
	"strings"
)

// digestAfter is how much of an output is passed on whole.
const digestAfter = 4 << 10

// passLine matches a line that says no more than that one test has passed.
const passLine = `\s*(ok \d+ |[✓✔√] |--- PASS: |=== RUN |PASS )|.* \.\.\. ok$|\S+::.* PASSED\b`

// A digest passes on a long output without its passing tests, which would crowd
// the failures out of what the model gets. It is written whole lines.
type digest struct {
	to       io.Writer
	plain    func(line string) string
	passLine pattern
	length   int
	hasCut   bool
}

func newDigest(to io.Writer, plain func(string) string) *digest {
	return &digest{to: to, plain: plain, passLine: newLinePattern(passLine)}
}

// Write never fails, as the writer that it passes on to does not.
func (d *digest) Write(p []byte) (int, error) {
	for line := range strings.Lines(string(p)) {
		d.length += len(line)
		switch {
		case d.length <= digestAfter || !d.passLine.matches(d.plain(line)):
			_, _ = io.WriteString(d.to, line)
		case !d.hasCut:
			d.hasCut = true
			_, _ = io.WriteString(d.to, "[... from here on, tests that pass are left out ...]\n")
		}
	}
	return len(p), nil
}
