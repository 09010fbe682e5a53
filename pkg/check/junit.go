package check

import (
	"encoding/xml"
	"slices"
	"strings"

	"agentctl/pkg/change"
)

// A junitSuite is the JUnit report of one run of pytest or unittest.
type junitSuite struct {
	Name  string      `xml:"name,attr"`
	Cases []junitCase `xml:"testcase"`
}

// A junitCase is one test. It has a verdict for each of its subtests that did not pass.
type junitCase struct {
	Class    string         `xml:"classname,attr"`
	Name     string         `xml:"name,attr"`
	File     string         `xml:"file,attr"`
	Failures []junitVerdict `xml:"failure"`
	Errors   []junitVerdict `xml:"error"`
	Skips    []junitVerdict `xml:"skipped"`
}

type junitVerdict struct {
	Type    string `xml:"type,attr"`
	Message string `xml:"message,attr"`
}

// parseJUnit returns the suites in a series of reports, up to the first that is broken.
func parseJUnit(reports string) (suites []junitSuite) {
	decoder := xml.NewDecoder(strings.NewReader(reports))
	for {
		token, err := decoder.Token()
		if err != nil {
			return suites
		}
		start, isStart := token.(xml.StartElement)
		if !isStart || start.Name.Local != "testsuite" {
			continue
		}
		var suite junitSuite
		if decoder.DecodeElement(&suite, &start) != nil {
			return suites
		}
		suites = append(suites, suite)
	}
}

func (s junitSuite) runner() string {
	if s.Name == unittestRunner {
		return unittestRunner
	}
	return pytestRunner // whose settings may give it any name
}

// isTest reports false for the case that stands for a file which could not be imported.
func (c junitCase) isTest() bool {
	return !slices.ContainsFunc(c.Errors, func(v junitVerdict) bool { return v.Message == "collection failure" })
}

// counts takes a test with any skipped subtest for skipped. A report does not tell it from
// a test that was skipped whole, so it could never be seen to pass.
func (c junitCase) counts() change.Counts {
	switch {
	case len(c.Skips) > 0:
		return change.Counts{Skipped: 1}
	case len(c.Failures)+len(c.Errors) > 0:
		return change.Counts{Failed: 1}
	}
	return change.Counts{Passed: 1}
}

// function returns the name of the test's function, without its parameters.
func (c junitCase) function() string {
	name, _, _ := strings.Cut(c.Name, "[")
	return name
}

// isMarkedToFail reports whether the test failed as its own file, or a conftest.py, says
// that it may. In a report, such a test looks like any other whenever it happens to pass.
func (c junitCase) isMarkedToFail(tests *testFiles) bool {
	if len(c.Skips) != 1 || c.Skips[0].Type != "pytest.xfail" {
		return false
	}
	return slices.ContainsFunc(tests.python().withXfail, func(file string) bool {
		return strings.HasSuffix("/"+file, "/conftest.py") || strings.HasSuffix("/"+file, "/"+c.File)
	})
}

// addJUnit adds the names in suites, and the counts of each runner that printed none.
func (r *results) addJUnit(suites []junitSuite, tests *testFiles) {
	latest, wasRetried := latestCases(suites)
	for runner, cases := range latest {
		if wasRetried { // the summaries add up both runs, and there will be only one once it passes
			delete(r.byRunner, runner)
		}
		var reported change.Counts
		for _, test := range cases {
			reported = addCounts(reported, test.counts())
			r.addName(test, tests)
		}
		r.addReported(runner, reported)
	}
}

// A caseID tells a test from all others. For Go, the class is the package.
type caseID struct{ class, name string }

func (c junitCase) id() caseID { return caseID{c.Class, c.Name} }

// latestCases returns the last result of each test, by runner. A check may run a test again;
// wasRetried means that one of those had failed.
func latestCases(suites []junitSuite) (latest map[string]map[caseID]junitCase, wasRetried bool) {
	latest = map[string]map[caseID]junitCase{}
	for _, suite := range suites {
		runner := suite.runner()
		if latest[runner] == nil {
			latest[runner] = map[caseID]junitCase{}
		}
		for _, test := range suite.Cases {
			wasRetried = wasRetried || latest[runner][test.id()].counts().Failed > 0
		}
		for _, test := range suite.Cases { // one run lists a test twice if its teardown fails too
			if test.isTest() {
				latest[runner][test.id()] = test
			}
		}
	}
	return latest, wasRetried
}

// addName counts test under the name of its function, if the files of tests spell that out.
// Other names, such as those of doctests and parameters, may change with the code under test.
func (r *results) addName(test junitCase, tests *testFiles) {
	if r.named == nil {
		return
	}
	counts := test.counts()
	if test.isMarkedToFail(tests) {
		counts = change.Counts{Passed: 1}
	}
	isSpelledOut := tests.python().functions[test.function()]
	if isSpelledOut {
		name := test.Class + "." + test.function()
		r.named[name] = addCounts(r.named[name], counts)
	}
	if !isSpelledOut || test.Name != test.function() {
		r.generated.add(test.Class+"."+test.Name, counts)
	}
}

// addReported prefers a runner's printed summary, which also covers runs that wrote no report.
func (r *results) addReported(runner string, reported change.Counts) {
	printed, isPrinted := r.byRunner[runner]
	if !isPrinted {
		r.byRunner[runner] = reported
		return
	}
	// pytest's summary takes a test for passed although its subtests failed.
	if missed := min(reported.Failed-printed.Failed, printed.Passed); missed > 0 {
		printed.Passed -= missed
		printed.Failed += missed
		r.byRunner[runner] = printed
	}
}
