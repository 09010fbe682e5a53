package check

import (
	"maps"
	"slices"

	"agentctl/pkg/change"
)

// results are what one run of a check has shown of its tests.
type results struct {
	byRunner  map[string]change.Counts // by the runner's name
	named     countsByName             // nil if there were too many names to keep
	generated countsByName             // see [change.Outcome.Generated]
}

// countTests returns the parts of an outcome that describe the tests, from the output and
// the reports of the check that s describes.
func countTests(s *survey, printed *output, reported reports, tests *testFiles) (outcome change.Outcome) {
	if s.rerunsFailures {
		outcome.Uncounted = s.uncountedRunner(nil)
		return outcome
	}
	runsAll := !s.hasOption(choosingOptions)
	found := results{byRunner: printed.summaryCounts(), named: countsByName{}, generated: countsByName{}}
	switch {
	case reported.goLogs != nil:
		maps.Copy(found.byRunner, reported.goLogs.summaryCounts()) // of go test -json
		found.addGo(reported.goLogs.goTest, true, runsAll, tests)
	case s.testOutput == shown:
		found.addGo(printed.goTest, printed.goTest.asked || s.goUsage.allVerbose(), runsAll, tests)
	}
	if s.testOutput == shown {
		printed.titles.addTo(found.named, tests)
	}
	if len(found.named) == maxNames || len(printed.titles.seen) == maxNames {
		found.named = nil
	}
	found.addJUnit(reported.junit, tests)

	outcome.Tests = found.total()
	outcome.Named = found.named
	outcome.Generated = found.generated
	outcome.Uncounted = s.uncountedRunner(found.byRunner)
	if s.testOutput == shown && runsAll {
		outcome.Unloaded = printed.unloaded(tests)
	}
	if printed.summaries.stoppedEarly() && len(reported.junit) == 0 {
		// Without names, the tests that it never reached could make up for a skip of the one that failed.
		outcome.Unloaded.NoneSkips = true
	}
	return outcome
}

// addGo adds what g has read. Only if every package ran with -v does a missing result mean anything.
func (r *results) addGo(g *goTest, allVerbose, runsAll bool, tests *testFiles) {
	if allVerbose {
		g.countEarlyExits(tests)
	}
	if allVerbose && runsAll {
		g.countLeftOut(tests)
	}
	if g.gaveCounts() {
		r.byRunner[goRunner] = g.counts
	}
	r.named = g.named
}

// total returns the sum over all runners, or nil if none gave counts.
func (r *results) total() *change.Counts {
	if len(r.byRunner) == 0 {
		return nil
	}
	var total change.Counts
	for _, counts := range r.byRunner {
		total = addCounts(total, counts)
	}
	return &total
}

func addCounts(a, b change.Counts) change.Counts {
	return change.Counts{Passed: a.Passed + b.Passed, Failed: a.Failed + b.Failed, Skipped: a.Skipped + b.Skipped}
}

// uncountedRunner returns a runner of tests that the check runs and whose counts are missing, or "".
func (s *survey) uncountedRunner(byRunner map[string]change.Counts) string {
	if len(byRunner) > 0 && s.testOutput != hidden {
		return ""
	}
	_, hasJSON := byRunner[goJSONRunner]
	for _, name := range slices.Sorted(maps.Keys(s.testRunners)) {
		_, isCounted := byRunner[name]
		isCounted = isCounted || name == goRunner && hasJSON
		if !isCounted {
			return name
		}
	}
	return ""
}
