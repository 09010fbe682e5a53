package check

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"strings"

	"agentctl/pkg/change"
)

const (
	// maxHeld bounds the memory for tests that have not ended. Output beyond it is passed on.
	maxHeld = 8 << 20
	// testOverhead is about what one of them takes besides its name and its log.
	testOverhead = 64
	// maxPackages bounds each list of packages.
	maxPackages = 10_000
)

// A goTest reads the output of go test -v, which has a line for each test and no summary.
// Subtests count, and so do their parents, which fail and pass with them.
type goTest struct {
	// asked means that we added -v. The lines that only -v prints are then not passed on to detail.
	asked  bool
	detail io.Writer

	header, result, packageEnd pattern

	running   map[string]*runningTest
	current   *runningTest // whose output is being printed
	held      int          // the bytes that running takes
	untracked int          // how many running tests did not fit in running

	// ended holds the results of the current package, whose name comes only after them.
	ended []goResult
	// counted holds the tests that were counted, and hasFailed means that a package has failed.
	counted   map[caseID]bool
	hasFailed bool

	counts change.Counts
	named  countsByName // without subtests, whose names may come from the code under test
	begun  int
	// sawPackage and ranPackage mean that a package has ended, and that one had tests to run.
	sawPackage, ranPackage bool
	// sawVerdict means that the current package has printed the PASS that follows its last test.
	sawVerdict bool
	// complete holds the packages that were ok after that PASS, and silent those that were ok without it.
	complete, silent []string
	// reported holds the name in each line that looks like a result, even if it was not seen to begin.
	reported countsByName
}

// A goResult is how one test ended. It has no name if it is not known which test that was.
type goResult struct {
	name   string
	counts change.Counts
}

type runningTest struct {
	order int
	log   []byte
}

func newGoTest(asked bool) *goTest {
	return &goTest{
		asked:    asked,
		counted:  map[caseID]bool{},
		named:    countsByName{},
		reported: countsByName{},
		// What a test printed without a newline may come first, but not the JSON of -json.
		header:     newPattern(`^(?:[^\s{].*)?=== (RUN|PAUSE|CONT|NAME) *(\S*)$`),
		result:     newPattern(`--- (PASS|FAIL|SKIP): (\S+) \(-?[\d.]+s\)$`),
		packageEnd: newPattern(`^(ok  |FAIL|\?   )\t\S`),
		running:    map[string]*runningTest{},
	}
}

// read takes a line, without colours and as it was printed, and reports whether it belongs to a test.
func (g *goTest) read(line, raw string) bool {
	if strings.Contains(line, "=== ") {
		if match := g.header().FindStringSubmatch(line); match != nil {
			g.switchTo(match[1], match[2])
			g.passUnlessAsked(raw)
			return true
		}
	}
	if strings.Contains(line, "--- ") {
		if match := g.result().FindStringSubmatch(line); match != nil && g.end(match[1], match[2], raw) {
			return true
		}
	}
	g.sawVerdict = g.sawVerdict || strings.HasSuffix(line, "PASS")
	switch {
	case g.packageEnd.matches(line):
		g.endPackage(line)
	case line == "WARNING: DATA RACE": // it may be about another test than the current one
		g.current = nil
	case line == "PASS" && g.begun > 0:
		g.passUnlessAsked(raw)
		return true
	}
	g.log(raw)
	return g.current != nil
}

func (g *goTest) switchTo(verb, name string) {
	if verb == "RUN" {
		g.begin(name)
	}
	g.current = g.running[name]
}

func (g *goTest) begin(name string) {
	g.begun++
	switch {
	case g.running[name] != nil: // it is tracked already
	case g.held >= maxHeld:
		g.untracked++
	default:
		g.running[strings.Clone(name)] = &runningTest{order: g.begun}
		g.held += len(name) + testOverhead
	}
}

// end counts a result, unless its test never began. Then go test ran without -v and
// will say nothing once it passes, or the line is only quoted in a log.
func (g *goTest) end(verdict, name, raw string) bool {
	if isSubtest := strings.Contains(name, "/"); !isSubtest {
		g.reported.add(name, change.Counts{Passed: 1})
	}
	var log []byte
	if test := g.running[name]; test != nil {
		log = test.log
		g.held -= len(name) + testOverhead + len(log)
		delete(g.running, name)
	} else if g.untracked > 0 {
		g.untracked--
	} else {
		return false
	}
	g.current = nil
	var result change.Counts
	switch verdict {
	case "PASS":
		result.Passed = 1
		g.passUnlessAsked(raw)
	case "SKIP":
		result.Skipped = 1
		g.passUnlessAsked(raw)
	case "FAIL":
		result.Failed = 1
		g.pass(raw + string(log))
	}
	g.ended = append(g.ended, goResult{strings.Clone(name), result})
	if len(g.ended) == maxNames {
		g.countEnded("")
	}
	return true
}

// countEnded counts the results of the package at importPath, which is "" if it is not known.
// After a failure a check may run tests again, as in `go test || go test -v`. It will not once
// they pass, so those must not count twice.
func (g *goTest) countEnded(importPath string) {
	for _, result := range g.ended {
		id := caseID{importPath, result.name}
		if g.hasFailed && g.counted[id] {
			continue
		}
		if importPath != "" && len(g.counted) < maxNames {
			g.counted[id] = true
		}
		g.counts = addCounts(g.counts, result.counts)
		if isTopLevel := result.name != "" && !strings.Contains(result.name, "/"); isTopLevel {
			g.named.add(result.name, result.counts)
		}
	}
	g.ended = nil
}

func (g *goTest) endPackage(line string) {
	importPath := strings.Split(line, "\t")[1]
	if len(g.running) > 0 { // one of them ended the program, or timed out
		g.ended = append(g.ended, goResult{counts: change.Counts{Failed: 1}})
	} else if strings.HasPrefix(line, "ok") {
		g.listPackage(importPath)
	}
	g.countEnded(importPath)
	g.hasFailed = g.hasFailed || strings.HasPrefix(line, "FAIL")
	g.sawVerdict = false
	g.showUnfinished()
	g.sawPackage = true
	ranNothing := slices.ContainsFunc([]string{"[no test", "[build failed]", "[setup failed]"}, func(note string) bool {
		return strings.Contains(line, note)
	})
	g.ranPackage = g.ranPackage || !ranNothing
}

func (g *goTest) listPackage(importPath string) {
	list := &g.silent
	if g.sawVerdict {
		list = &g.complete
	}
	if len(*list) < maxPackages {
		*list = append(*list, importPath)
	}
}

// showUnfinished passes on the logs of the tests that never ended, which hold the reason.
func (g *goTest) showUnfinished() {
	byOrder := func(a, b *runningTest) int { return cmp.Compare(a.order, b.order) }
	for _, test := range slices.SortedFunc(maps.Values(g.running), byOrder) {
		g.pass(string(test.log))
	}
	clear(g.running)
	g.current = nil
	g.held = 0
	g.untracked = 0
}

// log holds a test's output back until it is known to have failed.
func (g *goTest) log(raw string) {
	if !g.asked || g.current == nil {
		g.pass(raw)
		return
	}
	g.current.log = append(g.current.log, raw...)
	g.held += len(raw)
	if g.held > maxHeld {
		g.pass(string(g.current.log))
		g.held -= len(g.current.log)
		g.current.log = nil
	}
}

func (g *goTest) pass(text string) { _, _ = io.WriteString(g.detail, text) } // its writer does not fail

func (g *goTest) passUnlessAsked(raw string) {
	if !g.asked {
		g.pass(raw)
	}
}

// gaveCounts reports whether tests began, or it is sure that there was none to run.
func (g *goTest) gaveCounts() bool {
	if g.begun > 0 {
		return true
	}
	return g.asked && g.sawPackage && !g.ranPackage
}
