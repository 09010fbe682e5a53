package secret

import (
	"bytes"
	"iter"
	"path"
	"strings"
)

// IsDotenv reports whether name, a path with slashes, is that of a file of variables
// such as .env, .env.local or prod.env. An example such as .env.example is not.
func IsDotenv(name string) bool { return holdsVariables(name) && !isExample(name) }

func holdsVariables(name string) bool {
	base := strings.ToLower(path.Base(name))
	return matchesAny(base, strings.HasPrefix, ".env.", ".env-", ".env_") ||
		matchesAny(base, strings.HasSuffix, ".env", ".envrc", ".dev.vars", ".flaskenv")
}

func isExample(name string) bool {
	base := strings.ToLower(path.Base(name))
	return matchesAny(base, strings.Contains, "example", "sample", "template", ".dist", ".tpl", ".defaults", ".schema")
}

// An entry is a value in a file of settings. Text outside any setting, such as a
// comment, comes word by word, with no name.
type entry struct {
	name       string
	start, end int
}

// entries reads NAME=value and NAME: value, also quoted, exported or commented out.
func entries(text []byte, from int) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for at := from; at < len(text); {
			e, next := entryAt(text, at)
			if e.name != "" && !yield(e) {
				return
			}
			at = next + lineLength(text[next:])
			for word := range bytes.FieldsSeq(text[next:at]) {
				next += bytes.Index(text[next:], word) + len(word)
				if !yield(entry{"", next - len(word), next}) {
					return
				}
			}
			at++
		}
	}
}

// entryAt reads the entry of the line that begins at start, and says where it ends.
func entryAt(text []byte, start int) (e entry, next int) {
	lineEnd := start + lineLength(text[start:])
	line := bytes.TrimLeft(text[start:lineEnd], "\uFEFF \t")
	commented := bytes.HasPrefix(line, []byte("#"))
	line = bytes.TrimPrefix(bytes.TrimLeft(line, "# \t"), []byte("export "))
	separators := "=:"
	if commented || bytes.HasPrefix(line, []byte("//")) { // prose, or a registry in .npmrc
		separators = "="
	}
	cut := bytes.IndexAny(line, separators)
	name := bytes.TrimSpace(line[:max(cut, 0)])
	if !isEntryName(name) {
		return entry{}, start
	}
	value := bytes.TrimLeft(line[cut+1:], " \t")
	e = entry{name: string(name), start: lineEnd - len(value)}
	if len(value) > 0 && bytes.IndexByte([]byte("\"'`"), value[0]) >= 0 {
		length := quotedLength(text[e.start:])
		endsOnThisLine := length < len(value)
		if length > 0 && (endsOnThisLine || !commented) {
			return entry{e.name, e.start + 1, e.start + length}, e.start + length + 1
		}
	}
	if comment := bytes.Index(text[e.start-1:lineEnd], []byte(" #")); comment >= 0 {
		value = value[:max(comment-1, 0)]
	}
	e.end = e.start + len(bytes.TrimRight(value, " \t\r"))
	return e, e.end
}

// isEntryName is false for a line of base64 that happens to end in "=".
func isEntryName(name []byte) bool {
	if len(name) == 0 || runLength(name, "_-./:@", probeLength) < len(name) {
		return false
	}
	return !looksRandom(name) || count(name, isLower) == 0
}

// quotedLength returns the offset of the quote that closes the one at the start, or 0.
func quotedLength(text []byte) int {
	for at := 1; at < min(len(text), maxSecretLength); at++ {
		if text[at] == text[0] {
			return at
		} else if text[at] == '\\' && text[0] == '"' {
			at++
		}
	}
	return 0
}

// dotenvSecrets returns all that is not plainly harmless in a .env file.
func dotenvSecrets(text []byte, from int) (spans []span) {
	for e := range entries(text, from) {
		value := string(text[e.start:e.end])
		if !isHarmless(e.name, value) {
			spans = append(spans, span{e.start, e.start, e.end, kindOf(e.name)})
		}
	}
	return spans
}

// isProse reports whether a word outside any setting, as in a comment, is harmless.
func isProse(word string) bool {
	if len(word) < minSecretLength || count([]byte(word), isAlphanumeric) == 0 {
		return true
	}
	return isWords(strings.Trim(word, `#.,;:!?()"'-=*`)) || isLocation(word)
}

func isHarmless(name, value string) bool {
	switch {
	case name == "":
		return isProse(value)
	case value == "", value == "true", value == "false", strings.HasPrefix(value, "${") && isWords(strings.Trim(value, "${}")):
		return true
	case holdsSecret(name):
		return false
	}
	return isLocation(value) || len(value) <= 24 && isPlain(value)
}
