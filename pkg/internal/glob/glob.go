// Package glob matches texts and workspace paths against the globs that users write.
//
// [Text] is for plain text. For paths, [Check] a glob first, and then match it by
// [SurelyCovers] if it grants something, or by [MayCover] if it forbids something:
//
//	Glob      SurelyCovers               MayCover, which also ignores case
//	*.md      such files at the top      such files at any depth
//	docs/*    files directly in docs     everything under docs
//	docs/     everything under docs      everything under any folder named docs
//	./go.mod  that file                  that file, and no other go.mod
package glob

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Text reports whether pattern matches all of text. A * stands for any run of
// characters, and nothing else is special.
func Text(pattern, text string) bool {
	piece, pattern, starred := strings.Cut(pattern, "*")
	text, ok := strings.CutPrefix(text, piece)
	if !starred {
		return ok && text == ""
	}
	for ok {
		piece, pattern, starred = strings.Cut(pattern, "*")
		if !starred {
			return strings.HasSuffix(text, piece)
		}
		_, text, ok = strings.Cut(text, piece)
	}
	return false
}

// Check returns an error if pattern is not a glob for paths.
func Check(pattern string) error {
	if len(pattern) > 1024 || strings.Count(pattern, "{") > 4 || combinations(pattern) > 256 {
		return fmt.Errorf("%.200q is too complex a glob; keep to 1,024 bytes, and four {...} groups that give 256 combinations", pattern)
	}
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf("%.200q is not a valid glob; close each [ and {, or escape it with a backslash", pattern)
	}
	return nil
}

// combinations is at least the number of ways to choose among a pattern's
// alternatives, each of which a match may have to try.
func combinations(pattern string) int {
	count := 1
	for _, group := range strings.Split(pattern, "{")[1:] {
		count *= strings.Count(group, ",") + 1
	}
	return count
}

// SurelyCovers matches the paths that pattern spells out from the top of the
// workspace, and no others. It is for globs that grant something.
func SurelyCovers(pattern, name string) bool {
	if pattern == "*" || strings.HasSuffix(pattern, "/") {
		pattern = strings.TrimSuffix(pattern, "*") + "**"
	}
	return doublestar.MatchUnvalidated(path.Clean(pattern), name)
}

// MayCover matches every path that pattern could be meant for: in any case, below a
// folder that matches, and at any depth if pattern has no slash before its end.
// It is for globs that forbid something.
func MayCover(pattern, name string) bool {
	pattern, name = fold(Anchor(pattern)), fold(name)
	return pattern == "." || doublestar.MatchUnvalidated(pattern, name) || doublestar.MatchUnvalidated(pattern+"/**", name)
}

// Anchor returns pattern as seen from the top of the workspace.
func Anchor(pattern string) string {
	if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
		pattern = "**/" + pattern
	}
	return path.Clean(pattern)
}

// Split separates the leading names of a pattern that hold no wildcard.
func Split(pattern string) (fixed, rest string) {
	wildcard := strings.IndexAny(pattern, `*?[{\`)
	if wildcard < 0 {
		return pattern, ""
	}
	fixed, _ = path.Split(pattern[:wildcard])
	return path.Clean(fixed), pattern[len(fixed):]
}

// Join is the inverse of Split, for a path that may hold special characters. The
// result is anchored at the top of the workspace.
func Join(fixed, rest string) string { return "./" + path.Join(Escape(fixed), rest) }

// Escape returns the glob that matches name alone.
func Escape(name string) string {
	return strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`, "}", `\}`).Replace(name)
}

// Readings returns pattern, and the same with its brackets, then its braces too,
// taken as parts of names such as [id] and {{project}}.
func Readings(pattern string) []string {
	brackets := strings.NewReplacer(`\\`, `\\`, `\[`, `\[`, "[", `\[`).Replace(pattern)
	braces := strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`).Replace(brackets)
	return slices.Compact([]string{pattern, brackets, braces})
}

// IsList reports whether pattern has a comma that is neither escaped nor inside
// braces or brackets, as several globs written as one would.
func IsList(pattern string) bool {
	depth := 0
	for i := 0; i < len(pattern); i++ {
		switch pattern[i] {
		case '\\':
			i++
		case '{', '[':
			depth++
		case '}', ']':
			depth--
		case ',':
			if depth <= 0 {
				return true
			}
		}
	}
	return false
}

func fold(text string) string { return strings.ToLower(strings.ToUpper(text)) }
