// Package testfiles tells from a file's name alone what part it plays in a check.
// Paths lead from the top of a workspace, with slashes.
//
// [Kinds] gives the answer, and [IsTest] and [IsSnapshot] its parts. The names are lists of
// [Globs] in names.go: add a language's conventions there.
package testfiles

import (
	"path"
	"strings"
)

// The kinds, as workspace.Options.Unprotect names them.
const (
	kindTests     = "tests"
	kindSnapshots = "snapshots"
	kindSettings  = "settings"
	kindScript    = "script"
)

// Kinds returns those of "tests", "snapshots", "settings" and "script" that apply to
// file, the most fitting first. Manifests have none, since only a part of one selects tests.
func Kinds(file string) []string {
	if _, found := runnerSettings.MatchEnd(file); found && !IsSnapshot(file) {
		return []string{kindSettings}
	}
	kinds := TestKinds(file)
	if path.Base(file) == "conftest.py" {
		kinds = append(kinds, kindSettings)
	}
	if recipeFiles.MatchName(file) || IsShellScript(file) && SoundsLikeCheck(file) {
		kinds = append(kinds, kindScript)
	}
	return kinds
}

// TestKinds is Kinds for "tests" and "snapshots" alone. Data among tests is both.
func TestKinds(file string) []string {
	switch {
	case IsSnapshot(file) && IsTest(file):
		return []string{kindSnapshots, kindTests}
	case IsSnapshot(file):
		return []string{kindSnapshots}
	case !IsTest(file) || path.Base(file) == "README.md":
		return nil
	case IsCode(file):
		return []string{kindTests}
	}
	return []string{kindSnapshots, kindTests}
}

// IsTest reports whether file is a test, or lies among tests as their helpers, mocks and data do.
func IsTest(file string) bool {
	switch {
	case strings.Contains("/"+file, "/src/main/") && !strings.Contains(file, "test/src/"):
		return false
	case testFolders.MatchFolder(file):
		return true
	case path.Ext(file) == ".go": // go test knows one form of name
		return strings.HasSuffix(file, "_test.go")
	case testFiles.MatchName(file):
		return IsCode(file)
	}
	for _, place := range testsByFolder {
		if place.folders.MatchFolder(file) && place.files.MatchName(file) {
			return true
		}
	}
	return false
}

// IsSnapshot reports whether file is what a test reads or expects.
func IsSnapshot(file string) bool {
	if snapshotFiles.MatchName(file) {
		return true
	}
	if !snapshotFolders.MatchFolder(file) {
		return false
	}
	// Code in a folder such as internal/snapshots is the code under test, unless tests are around it.
	return !IsCode(file) || (testFolders + " testdata __*__").MatchFolder(file)
}

// IsCode reports whether file is in a programming language.
func IsCode(file string) bool { return codeExtensions.Match(path.Ext(file)) }

// IsShellScript reports whether file has a shell script's extension.
func IsShellScript(file string) bool { return shellExtensions.Match(path.Ext(file)) }

// SoundsLikeCheck tells a script or a target that checks from one that builds, or is itself under test.
func SoundsLikeCheck(name string) bool { return checkWords.MatchWord(name) }
