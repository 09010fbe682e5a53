package check

// This file is data: how each runner of tests sums up a run. To add one, add a row to
// runners, and follow the steps in doc.go.
//
// Later runs must pass as many tests as passed and failed at first. So a runner has a row
// only if it gives counts when it passes too, which Gradle does not. For the same reason,
// a failure that will not turn into a passing test must not be counted.

// A runner is a set of regular expressions for lines without colours.
type runner struct {
	name string
	// summary matches at the start of each line that holds counts. If such a line has no numbers, no test ran.
	summary string
	// banner, if set, must have matched an earlier line.
	banner string

	// Each match in a summary adds the number in its group, or 1 if it has no group.
	passed, failed, skipped string
	// total stands in for passed where a runner does not give that.
	total string
	// begun counts the tests that were to run. If fewer end, one has crashed.
	begun string
	// deselected counts the tests that options or settings left out.
	deselected string
	// stopped matches at the start of a line that says that a failure has ended the run early.
	stopped string

	// These match at the start of any line. They count what the summary wrongly includes as a
	// passed or a failed test, such as a file that could not be loaded.
	falsePass, falseFailure string

	// unloaded matches at the start of a line, and its group is a file of tests that could not be
	// imported. The tests in that file are found by syntax.
	unloaded string
	syntax   *testSyntax

	// perPackage means that it prints many summaries, so the end of its output has only some.
	perPackage bool
}

// These runners also report by other ways than a summary. See reports.go.
const (
	goRunner       = "go test"
	goJSONRunner   = "go test -json"
	pytestRunner   = "pytest"
	unittestRunner = "unittest"
)

const (
	pytestSummary  = `^(=+ )?(no tests ran|\d+ [a-z ]+(, \d+ [a-z ]+)*) in [\d.]+(s| seconds)( \([^)]*\))?( =+)?$`
	nextestSummary = `^ *Summary \[.*\] +[\d/]+ tests? run:`
	ctestSummary   = `^\d+% tests passed.* out of \d+$|^No tests were found!!!`
	// nodeFile is how node --test names a file in which no test ended, as after an early exit.
	nodeFile = `\S+\.[cm]?[jt]s(?: \([\d.]+ms\))?$`
)

var runners = []runner{
	{
		name:       goJSONRunner, // for go test -v, see gotest.go
		summary:    `^\{"Time":"[^"]*","Action":"(pass|fail|skip)","Package":"[^"]*","Test":`,
		passed:     `"Action":"pass"`,
		failed:     `"Action":"fail"`,
		skipped:    `"Action":"skip"`,
		perPackage: true,
	},
	{
		name:         "gotestsum",
		summary:      `^DONE \d+ tests?(, \d+ \w+)* in [\d.]+s$`,
		total:        `^DONE (\d+)`,
		failed:       `(\d+) failure`,
		skipped:      `(\d+) skipped`,
		falseFailure: `^=== FAIL: \S+  \(`, // a package, with no test's name
	},
	{
		name:         pytestRunner,
		summary:      pytestSummary,
		passed:       `(\d+) passed`,
		failed:       `(\d+) (?:failed|error)`,
		skipped:      `(\d+) (?:skipped|xfailed|xpassed)`, // a test marked xfail may go either way
		deselected:   `(\d+) deselected`,
		stopped:      `^!+ stopping after \d+ failures`,
		falseFailure: `^!+ Interrupted: (\d+) errors? during collection|^_+ ERROR (?:collecting|at teardown of) |^SUBFAIL`,
		unloaded:     `^ImportError while importing test module '(.+)'\.$`,
		syntax:       &pytest,
	},
	{
		name:         unittestRunner,
		summary:      `^Ran \d+ tests? in [\d.]+s$|^(OK|FAILED|NO TESTS RAN) \([a-z ]+=\d+.*\)$`,
		total:        `^Ran (\d+)`,
		failed:       `(?:\(|, )(?:failures|errors|unexpected successes)=(\d+)`,
		skipped:      `(?:skipped|expected failures)=(\d+)`,
		falseFailure: `^ERROR: .*\(unittest\.loader\._FailedTest`,
		unloaded:     `^ImportError: Failed to import test module: (\S+)$`,
		syntax:       &unittest,
	},
	{
		name:     "jest",
		summary:  `^Tests: +(\d+ \w+, )*\d+ total$|^No tests found, exiting`,
		passed:   `(\d+) passed`,
		failed:   `(\d+) failed`,
		skipped:  `(\d+) (?:skipped|todo)`,
		unloaded: `^ {4}Cannot find module '.*' from '(.+)'$`,
		syntax:   &javaScript,
	},
	{
		name:     "vitest",
		summary:  `^ *Tests  +(no tests|\d+ .*\(\d+\))$|^No test files found, exiting`,
		passed:   `(\d+) passed`,
		failed:   `(\d+) failed`,
		skipped:  `(\d+) (?:skipped|todo|expected fail)`,
		unloaded: `^ ❯ (\S+) \(0 test\)$`,
		syntax:   &javaScript,
	},
	{
		name:         "mocha",
		summary:      `^ *\d+ (passing \(\d+\w+\)|failing|pending)$`,
		passed:       `(\d+) passing`,
		failed:       `(\d+) failing`,
		skipped:      `(\d+) pending`,
		falseFailure: `^ +(?:\d+\) )?"after (?:all|each)" hook.*:$`,
	},
	{
		name:         "node --test",
		summary:      `^[#ℹ] (pass|fail|cancelled|skipped|todo) +\d+$`,
		passed:       `pass +(\d+)`,
		failed:       `(?:fail|cancelled) +(\d+)`,
		skipped:      `(?:skipped|todo) +(\d+)`,
		falsePass:    `^(?:ok \d+ -|✔) ` + nodeFile,
		falseFailure: `^(?:not ok \d+ -|✖) ` + nodeFile,
		unloaded:     `^(?:not ok \d+ -|✖) (\S+\.[cm]?[jt]s)(?: \([\d.]+ms\))?$`,
		syntax:       &javaScript,
	},
	{
		name:    "deno",
		summary: `^(ok|FAILED) \| \d+ passed`,
		passed:  `(\d+) passed`,
		failed:  `(\d+) failed`,
		skipped: `(\d+) ignored`,
	},
	{
		name:       "cargo",
		summary:    `^test result: (ok|FAILED)\. \d+ passed|^running \d+ tests?$`,
		begun:      `^running (\d+)`,
		passed:     `(\d+) (?:passed|measured)`,
		failed:     `(\d+) failed`,
		skipped:    `(\d+) ignored`,
		perPackage: true,
	},
	{
		name:    "nextest",
		summary: nextestSummary,
		passed:  `(\d+) passed`,
		failed:  `(\d+) (?:failed|exec failed|timed out)`,
		skipped: `(\d+) skipped`,
	},
	{
		name: "Maven",
		// The line for one class goes on with its time.
		summary: `^(\[\w+\] )?Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+(, Flakes: \d+)?$|^\[INFO\] No tests to run\.$`,
		// With -q there is no banner, and a summary only after a failure.
		banner:     `^(\[INFO\] )? T E S T S$|^\[INFO\] --- .*surefire`,
		total:      `Tests run: (\d+)`,
		failed:     `(?:Failures|Errors): (\d+)`,
		skipped:    `Skipped: (\d+)`,
		perPackage: true,
	},
	{
		name:    "ctest",
		summary: ctestSummary + `|^\s+\d+ - .* \(Skipped\)`,
		total:   `out of (\d+)$`,
		failed:  `(\d+) tests? failed`,
		skipped: `\(Skipped\)`,
	},
	{
		name:    "rspec",
		summary: `^\d+ examples?, \d+ failures?`,
		total:   `^(\d+) example`,
		failed:  `(\d+) failure`,
		skipped: `(\d+) pending`,
	},
	{
		name:    "minitest",
		summary: `^\d+ (runs|tests), \d+ assertions, \d+ failures, \d+ errors, \d+ skips`,
		total:   `^(\d+) `,
		failed:  `(\d+) (?:failures|errors)`,
		skipped: `(\d+) skips`,
	},
	{
		name:       "dotnet",
		summary:    `^(Passed|Failed|Skipped)! +- Failed: +\d+, Passed:|^Test summary: total: \d+`,
		passed:     `(?:Passed|succeeded): +(\d+)`,
		failed:     `[Ff]ailed: +(\d+)`,
		skipped:    `[Ss]kipped: +(\d+)`,
		perPackage: true,
	},
	{
		name:       "dotnet -v normal",
		banner:     `^Test Run (Successful|Failed|Aborted)\.$`,
		summary:    `^ {4,5}(Passed|Failed|Skipped): \d+$`,
		passed:     `Passed: (\d+)`,
		failed:     `Failed: (\d+)`,
		skipped:    `Skipped: (\d+)`,
		perPackage: true,
	},
	{
		name:    "Bazel", // it counts targets, not the tests in them
		summary: `^Executed \d+ out of \d+ tests?: `,
		passed:  `(\d+) tests? pass`,
		failed:  `(\d+) fails? `,
		skipped: `(\d+) (?:was|were) skipped`,
	},
}

// A quotation is a stretch in which a runner shows what a failed test printed. Summaries
// in it are not counted, since they will be gone once that test passes.
type quotation struct {
	// after, if set, must have matched a line since the last summary.
	after    string
	from, to string
	// endsInSummary means that the last line is the runner's own, and counts.
	endsInSummary bool
}

var quotations = []quotation{
	{from: `^Test project `, to: ctestSummary, endsInSummary: true},
	{from: `^ +Starting \d+ tests? across `, to: nextestSummary, endsInSummary: true},
	{from: `^=+ Test output for //`, to: `^={80}$`}, // Bazel
	{after: `^-+ Captured `, from: `^=+ test session starts`, to: pytestSummary},
}

// These hold a test's title, as node --test, mocha and tape give it. Tape has only a
// heading. Jest and vitest name a passing test only at times.
const (
	passedTitle = `^ *(?:✔|ok \d+ -) (.+?)(?: \([\d.]+m?s\))?$|^# (.+)$`
	failedTitle = `^ *(?:✖|not ok \d+ -) (.+?)(?: \([\d.]+m?s\))?$`
)

// choosingOptions are those with which a runner may leave out some tests of a file.
var choosingOptions = newPattern(`[\s='"](-[kt]|--?(test\.)?(run|skip|list|fuzz)|--deselect|--test-?(?i:name|skip|only)[\w-]*)|\.py::`)

// packagePrefix is what pnpm puts before each line of a script that it runs in several packages.
const packagePrefix = `^[\w./@-]+ test[\w:-]*: `
