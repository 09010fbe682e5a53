// Package check makes a [change.Check] from a line of shell.
//
//	tests := check.Command("go test ./...")
//
// The check runs the line, counts the tests that passed, and knows which tests, snapshots,
// settings and scripts decide its verdict. Package change uses those to weigh a change.
// [FindScripts] lists the scripts that any line runs, so that a caller can tell if they change.
//
// # Adding a runner of tests
//
//  1. Add a row to runners in runners.go, with patterns for the summary that it prints.
//  2. Save what it really printed in testdata/NAME.txt, and add the counts that this should
//     give to recordings in counts_test.go.
//  3. Add a row to programs in programs.go, with the files that hold its settings, unless it has one.
//  4. Name it under "Counts" in docs/checks.md.
//
// # How it works
//
// A survey (survey.go) reads the line without running it. It follows scripts, Makefiles and
// package scripts, and looks up each program in programs.go. A program that is not there may
// be any runner of tests.
//
// From a survey, dependencies.go decides what part a changed file plays in the check. Manifests
// such as package.json are compared entry by entry (manifest.go, keys.go). Lock files never count.
//
// When the line runs, output.go reads what it prints for summaries (summary.go), Go's results
// (gotest.go) and the titles of JavaScript tests (titles.go). go test, pytest and unittest can
// also report past the line's pipes and redirects (reports.go). results.go adds it all up.
// Tests that could not be loaded are counted from their source (declared.go, gopackages.go).
package check
