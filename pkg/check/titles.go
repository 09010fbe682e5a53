package check

import (
	"strings"

	"agentctl/pkg/change"
)

// titles reads what may be the titles of JavaScript tests from the lines of an output.
type titles struct {
	passed, failed pattern
	seen           countsByName
	last           string // the latest title; tape prints a test's assertions below it
}

func newTitles() *titles {
	return &titles{passed: newLinePattern(passedTitle), failed: newLinePattern(failedTitle), seen: countsByName{}}
}

func (t *titles) read(line string) {
	if title := t.passed.capture(line); title != "" {
		t.seen.add(title, change.Counts{Passed: 1})
		t.last = title
		return
	}
	if title := t.failed.capture(line); title != "" {
		t.seen.add(title, change.Counts{Failed: 1})
		return
	}
	if strings.HasPrefix(line, "not ok ") && t.last != "" {
		// Tape's heading was counted as a pass, which its first failed assertion takes back.
		t.seen.add(t.last, change.Counts{Passed: -1, Failed: 1})
		t.last = ""
	}
}

// addTo adds the titles that the files of tests spell out, no more often than they do. The rest are
// messages, or are made up at run time, so an honest change may alter them.
func (t *titles) addTo(named countsByName, tests *testFiles) {
	if len(t.seen) == 0 {
		return
	}
	spelled := map[string]int{}
	for _, file := range tests.named(javaScript.files) {
		for _, match := range javaScript.titles().FindAllStringSubmatch(tests.read(file), -1) {
			spelled[strings.Join(match[1:], "")]++
		}
	}
	for title, counts := range t.seen {
		if most := spelled[title]; most > 0 {
			counts.Passed = min(counts.Passed, most-counts.Failed)
			named.add(title, counts)
		}
	}
}
