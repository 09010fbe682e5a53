package check

import (
	"strings"

	"agentctl/pkg/change"
)

// maxNames bounds the memory for the names of tests.
const maxNames = 100_000

// countsByName holds the counts of each test.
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
