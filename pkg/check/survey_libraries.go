package check

import (
	"slices"

	"agentctl/pkg/internal/testfiles"
)

// A file that a check sources is either a part of the check, or a library of shell
// functions that it tests. This file tells them apart.

// harnessWords name the functions and files of a test harness, besides those that sound like a check.
const harnessWords globs = "expect* assert* fail* die abort ok pass helper* harness"

var functionDefinition = newPattern(`(?m)^\s*(?:function\s+([\w:.-]+)|([\w:.-]+)\s*\(\))`)

// releaseLibraries removes from the scripts the sourced files that are the code under test. If
// the check runs a runner or a linter, sourced files only set that up, so they stay.
func (s *survey) releaseLibraries() {
	if len(s.programs) > 0 || s.unconfined {
		return
	}
	for _, file := range s.sourced {
		if s.isUnderTest(file) {
			delete(s.scripts, file)
		}
	}
}

// isUnderTest reports whether the check looks at the output of a function in file, and no
// function in it sounds like an assertion.
func (s *survey) isUnderTest(file string) bool {
	code, _ := s.files.ReadFile(file) // one that cannot be read has no functions
	var functions []string
	for _, match := range functionDefinition().FindAllStringSubmatch(string(code), -1) {
		functions = append(functions, match[1]+match[2])
	}
	if isOfHarness(file) || slices.ContainsFunc(functions, isOfHarness) {
		return false
	}
	return slices.ContainsFunc(functions, func(name string) bool { return s.judged[name] })
}

func isOfHarness(name string) bool {
	return testfiles.SoundsLikeCheck(name) || harnessWords.MatchWord(name)
}
