package check

import (
	"bytes"
	"path"
	"strings"

	"agentctl/pkg/internal/testfiles"
)

// This file decides which files that a check runs are its own scripts, and which are the code under test.

// script records a file that a command runs, unless it is the code under test. It follows a shell script.
func (s *survey) script(file string, at place) {
	if !s.reaches(file) || installFolders.MatchFolder(file) {
		return
	}
	if strings.Contains(file, "*") && s.isNew("glob "+file, at) {
		s.scriptsMatching(file, at)
		return
	}
	content, err := s.files.ReadFile(file)
	if bytes.IndexByte(content, 0) >= 0 { // a program that was built
		return
	}
	isShell := isShellScript(file, content)
	countsIfMissing := isMissingCheck(file, at) || s.unconfined && testfiles.IsCode(file)
	if err != nil && !isShell && !countsIfMissing { // a program that has yet to be built
		return
	}
	isUnderTest := at.judged || !at.direct && !isShell
	if isUnderTest && !s.unconfined && !testfiles.SoundsLikeCheck(file) {
		return
	}
	s.scripts[file] = true
	if !isShell || isShellTest(file) && !s.unconfined { // what a test runs is the code under test
		return
	}
	for _, dir := range []string{at.dir, path.Dir(file)} {
		s.follow(string(content), place{dir: dir, output: at.output, copied: at.copied})
	}
}

func (s *survey) scriptsMatching(pattern string, at place) {
	for file := range s.files.Paths() {
		if matched, _ := path.Match(pattern, file); matched {
			s.script(file, at)
		}
	}
}

func isMissingCheck(file string, at place) bool {
	return !at.judged && testfiles.SoundsLikeCheck(file) && testfiles.IsCode(file)
}

func isShellScript(file string, content []byte) bool {
	first, _, _ := bytes.Cut(content, []byte("\n"))
	if bytes.HasPrefix(first, []byte("#!")) {
		return bytes.Contains(first, []byte("sh"))
	}
	return testfiles.IsShellScript(file)
}

// isShellTest goes by the name alone, since a folder of tests also holds the scripts that run them.
func isShellTest(file string) bool { return testfiles.IsTest(path.Base(file)) }
