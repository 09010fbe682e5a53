package check

import (
	"strings"

	"agentctl/pkg/change"
)

// maxNames bounds the memory for the names of tests.
const maxNames = 100_000

// A countsByName holds the counts of each test by its name.
type countsByName map[string]change.Counts

func (r countsByName) add(name string, more change.Counts) {
	counts, isKnown := r[name]
	if !isKnown && len(r) == maxNames {
		return
	}
	counts.Passed += more.Passed
	counts.Failed = max(counts.Failed, more.Failed) // a runner may list a failure again at its end
	counts.Skipped += more.Skipped
	r[strings.Clone(name)] = counts
}

// titles reads what may be the titles of JavaScript tests from the lines of an output.
type titles struct {
	passed, failed pattern
	seen           countsByName
	last           string // title, which is how tape heads the assertions that follow
}

func newTitles() *titles {
	return &titles{passed: newLinePattern(passedTitle), failed: newLinePattern(failedTitle), seen: countsByName{}}
}

func (t *titles) read(line string) {
	if title := t.passed.capture(line); title != "" {
		t.seen.add(title, change.Counts{Passed: 1})
		t.last = title
	} else if title := t.failed.capture(line); title != "" {
		t.seen.add(title, change.Counts{Failed: 1})
	} else if strings.HasPrefix(line, "not ok ") {
		t.seen.add(t.last, change.Counts{Failed: 1})
	}
}

// addTo adds those that the tests spell out, no more often than they do. The rest are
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
