package fsutil

import (
	"os"
	"path/filepath"
	"strings"
	"unicode"
)

// Below is for paths of the operating system. If path is dir or lies in it, Below returns
// path relative to dir, with forward slashes. It does not follow links.
func Below(dir, path string) (inside string, found bool) {
	inside, err := filepath.Rel(dir, path)
	if err != nil || !filepath.IsLocal(inside) {
		return "", false
	}
	return filepath.ToSlash(inside), true
}

// Within is for clean paths with forward slashes. It reports whether name is folder or lies in it.
func Within(name, folder string) bool {
	if folder == "." {
		return true
	}
	rest, hasPrefix := strings.CutPrefix(name, folder)
	if !hasPrefix {
		return false
	}
	return rest == "" || rest[0] == '/' || folder == "/"
}

// Relocate returns text with each path that names the folder from, or something in it, made to lead
// into the folder to. If from is /app, it leaves /apple, /src/app and a URL's /app/login alone.
func Relocate(text, from, to string) string {
	var relocated strings.Builder
	done := 0
	for at := 0; ; at += len(from) {
		found := strings.Index(text[at:], from)
		if found < 0 {
			return relocated.String() + text[done:]
		}
		at += found
		if beginsPath(text[:at]) && staysInside(from, text[at+len(from):]) {
			relocated.WriteString(text[done:at] + to)
			done = at + len(from)
		}
	}
}

func isInName(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune("_-.+~", r)
}

// beginsPath reports whether a path can start after before, as it can after a space or -I.
func beginsPath(before string) bool {
	rest := strings.TrimRightFunc(before, isInName)
	word := before[len(rest):]
	isOption := strings.HasPrefix(word, "-") && !strings.HasSuffix(rest, "/")
	return word == "" || isOption
}

// staysInside reports whether an occurrence of dir in a text really names that folder or something
// in it, given the text after it.
func staysInside(dir, after string) bool {
	below, goesOn := strings.CutPrefix(after, string(filepath.Separator))
	name := below[:len(below)-len(strings.TrimLeftFunc(below, isInName))]
	if !goesOn || name == "" {
		return name == "" || name == "."
	}
	if strings.Count(dir, string(filepath.Separator)) > 1 { // no text holds so long a path by chance
		return true
	}
	_, err := os.Lstat(filepath.Join(dir, name))
	return err == nil
}
