package judge

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// among reports whether name matches one of a list of globs.
func among(list, name string) bool {
	for pattern := range strings.FieldsSeq(list) {
		if pattern == name || strings.Contains(pattern, "*") && doublestar.MatchUnvalidated(pattern, name) {
			return true
		}
	}
	return false
}

// folderAmong returns file's path up to the first folder whose name is among list, or "".
func folderAmong(list, file string) string {
	for end := 0; ; end++ {
		length := strings.IndexByte(file[end:], '/')
		if length < 0 {
			return ""
		}
		if end += length; among(list, file[end-length:end]) {
			return file[:end]
		}
	}
}

// endsIn reports whether the end of file's path matches one of a list of globs, and
// returns the folder before that end.
func endsIn(list, file string) (folder string, found bool) {
	for pattern := range strings.FieldsSeq(list) {
		for rest, more := file, true; more; _, rest, more = strings.Cut(rest, "/") {
			if doublestar.MatchUnvalidated(pattern, rest) {
				return path.Clean(strings.TrimSuffix(file, rest)), true
			}
		}
	}
	return "", false
}

func isCode(file string) bool { return among(codeFiles, path.Base(file)) }

func isSnapshot(file string) bool {
	// Code in a folder such as internal/snapshots is the work, unless tests are around it.
	inFolder := folderAmong(snapshotFolders, file) != "" && (!isCode(file) || folderAmong("testdata __*__ "+testFolders, file) != "")
	return inFolder || among(snapshotFiles, path.Base(file))
}

func isTest(file string) bool {
	name := path.Base(file)
	switch {
	case strings.Contains("/"+file, "/src/main/") && !strings.Contains(file, "test/src/"):
		return false
	case strings.HasSuffix(name, ".go") && strings.HasPrefix(name, "test_") && folderAmong(testFolders, file) == "":
		return strings.HasSuffix(name, "_test.go")
	}
	return folderAmong(testFolders, file) != "" || among(testFiles, name) && (isCode(file) || path.Ext(name) == ".feature") ||
		folderAmong("check checks", file) != "" && path.Ext(name) == ".sh" || folderAmong("spec", file) != "" && among("*.rb *[sS]pec.js", name)
}

// soundsLikeCheck reports whether a word in name says that it is for checking.
func soundsLikeCheck(name string) bool { return hasWord(checkWords, name) }

func hasWord(list, name string) bool {
	words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return strings.ContainsRune("/._-: ", r) })
	return slices.ContainsFunc(words, func(word string) bool { return among(list, word) })
}
