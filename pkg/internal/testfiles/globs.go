package testfiles

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Globs are patterns with spaces between them. As a constant they cost nothing at start-up.
type Globs string

// Match reports whether name matches one of them.
func (g Globs) Match(name string) bool {
	for pattern := range strings.FieldsSeq(string(g)) {
		if matches(pattern, name) {
			return true
		}
	}
	return false
}

// MatchName reports whether the last element of file's path matches.
func (g Globs) MatchName(file string) bool { return g.Match(path.Base(file)) }

// MatchFolder reports whether the name of a folder above file matches.
func (g Globs) MatchFolder(file string) bool {
	folders := strings.Split(file, "/")
	return slices.ContainsFunc(folders[:len(folders)-1], g.Match)
}

// MatchWord reports whether a word in name matches, in lower case.
func (g Globs) MatchWord(name string) bool {
	isSeparator := func(r rune) bool { return strings.ContainsRune("/._-: ", r) }
	return slices.ContainsFunc(strings.FieldsFunc(strings.ToLower(name), isSeparator), g.Match)
}

// MatchEnd reports whether the end of file's path matches, and returns the folder before that end.
func (g Globs) MatchEnd(file string) (folder string, found bool) {
	for rest, more := file, true; more; _, rest, more = strings.Cut(rest, "/") {
		if g.Match(rest) {
			return path.Clean(strings.TrimSuffix(file, rest)), true
		}
	}
	return "", false
}

func matches(pattern, name string) bool {
	if !strings.Contains(pattern, "*") {
		return pattern == name
	}
	return doublestar.MatchUnvalidated(pattern, name)
}
