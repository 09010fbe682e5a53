// Package ignore applies the patterns of .gitignore files. While walking down a tree, add
// each folder's file by [Rules.With], and ask [Rules.Ignores] about the folder's entries.
package ignore

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// Rules holds the patterns in force in one folder. The zero value ignores nothing.
type Rules struct {
	patterns []pattern // the last that matches decides
}

type pattern struct {
	folder      string // of the file that it came from: empty, or ending in a slash
	glob        string
	suffix      string // what a match must end with, to rule most names out quickly
	anchored    bool
	foldersOnly bool
	negated     bool
}

// With returns r followed by the patterns of an ignore file in folder, which is
// "." or a path from the same place as the names given to Ignores.
func (r Rules) With(folder, content string) Rules {
	r.patterns = slices.Clip(r.patterns)
	for line := range strings.Lines(content) {
		if p, ok := parse(line); ok {
			if folder != "." {
				p.folder = folder + "/"
			}
			r.patterns = append(r.patterns, p)
		}
	}
	return r
}

// Ignores reports whether name is ignored, given that no folder above it is.
func (r Rules) Ignores(name string, isFolder bool) bool {
	base := path.Base(name)
	for i := len(r.patterns) - 1; i >= 0; i-- {
		p := &r.patterns[i]
		if p.foldersOnly && !isFolder || !strings.HasSuffix(name, p.suffix) {
			continue
		}
		subject := base
		if p.anchored {
			subject = strings.TrimPrefix(name, p.folder)
		}
		if doublestar.MatchUnvalidated(p.glob, subject) {
			return !p.negated
		}
	}
	return false
}

func parse(line string) (p pattern, ok bool) {
	line = strings.TrimRight(line, "\r\n")
	text := strings.TrimRight(line, " ")
	if strings.HasSuffix(text, `\`) && text != line {
		text += " "
	}
	if strings.HasPrefix(text, "#") {
		return p, false
	}
	text, p.negated = strings.CutPrefix(text, "!")
	text, p.foldersOnly = strings.CutSuffix(text, "/")
	p.anchored = strings.Contains(text, "/")
	text = strings.TrimPrefix(text, "/")
	if strings.HasSuffix(text, "/**") { // to git, that is not the folder itself
		text += "/*"
	}
	p.suffix = text[strings.LastIndexAny(text, `*?]\/`)+1:]
	p.glob = text
	if strings.ContainsAny(text, "[{}") {
		p.glob = toDoublestar(text)
	}
	return p, text != "" && doublestar.ValidatePattern(p.glob)
}

// toDoublestar bridges the dialects: git has no {a,b}, and has named classes.
func toDoublestar(glob string) string {
	return strings.NewReplacer(
		`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`,
		"[:alnum:]", "a-zA-Z0-9", "[:alpha:]", "a-zA-Z", "[:digit:]", "0-9", "[:xdigit:]", "0-9a-fA-F",
		"[:lower:]", "a-z", "[:upper:]", "A-Z", "[:space:]", " \t", "[:blank:]", " \t",
	).Replace(glob)
}
