package judge

import (
	"bytes"
	"path"
	"regexp"
	"slices"
	"strings"
)

// rustEntries returns the tests that stand in a file of Rust beside its code, and
// what could switch them off: modules that it declares, and #![cfg].
func rustEntries(text string) []string {
	r := rustReader{words: tokens(text)}
	r.items(0, len(r.words), false, 0)
	return r.entries
}

type rustReader struct{ words, entries []string }

// maxModuleDepth keeps the work in proportion to the file.
const maxModuleDepth = 16

// items reads those between two words. In a module of tests, all but imports belong to the tests.
func (r *rustReader) items(start, end int, inTests bool, depth int) {
	words := r.words[:end]
	for start < end {
		if start+3 < end && words[start] == "#" && words[start+1] == "!" {
			next := closing(words, start+2)
			if strings.HasPrefix(words[start+3], "cfg") && !slices.Contains(words[start:next], "feature") {
				r.add("switch", words[start:next])
			}
			start = next
			continue
		}
		head, isTest := start, inTests
		for ; head+1 < end && words[head] == "#" && words[head+1] == "["; head = closing(words, head+1) {
			isTest = isTest || marksTest(words[head:closing(words, head+1)])
		}
		body := head
		for body < end && words[body] != "{" && words[body] != ";" {
			body = closing(words, body)
		}
		next := closing(words, body)
		switch isModule := body-head >= 2 && body < end && words[body-2] == "mod"; {
		case isModule && words[body] == ";":
			r.add("mod."+words[body-1], slices.DeleteFunc(slices.Clone(words[start:head]), func(word string) bool { return !strings.HasPrefix(word, "cfg") && word != "path" }))
		case isModule && depth < maxModuleDepth:
			if isTest {
				r.add("test", words[start:body])
			}
			r.items(body+1, max(next-1, body+1), isTest, depth+1)
		case isTest && body > head && !slices.Contains(words[head:body], "use"):
			r.add("test", words[start:next])
		}
		start = next
	}
}

func (r *rustReader) add(key string, words []string) {
	r.entries = append(r.entries, key+"="+strings.Join(words, " "))
}

func marksTest(attribute []string) bool {
	return !slices.Contains(attribute, "not") && !slices.Contains(attribute, "cfg_attr") && !slices.Contains(attribute, "any") &&
		slices.ContainsFunc(attribute, func(word string) bool { return word == "test" || word == "rstest" || word == "test_case" })
}

// rustKeys guard a file's tests, and its declarations of the modules that have some.
func (r *ruling) rustKeys(file string) []key {
	keys := parseKeys("+*:test !*:switch")
	content, _ := r.files.ReadFile(file) // difference reports it
	for _, entry := range rustEntries(string(content)) {
		name, _, _ := strings.Cut(entry, "=")
		module, isModule := strings.CutPrefix(name, "mod.")
		if isModule && slices.ContainsFunc([]string{path.Dir(file), strings.TrimSuffix(file, ".rs")}, func(dir string) bool {
			return r.withTests()[path.Join(dir, module)] || r.hadRustTests(path.Join(dir, module+".rs"))
		}) {
			keys = append(keys, key{pattern: name})
		}
	}
	return keys
}

func (r *ruling) hadRustTests(file string) bool {
	code, _ := r.files.ReadFile(file) // one that cannot be read has none
	return bytes.Contains(code, []byte("test]")) || bytes.Contains(code, []byte("cfg(test)"))
}

// tokens splits code of the C family into words, strings and signs. It drops comments,
// and commas, which formatters add.
func tokens(text string) []string {
	token := regexp.MustCompile(`(?s)//[^\n]*|/\*.*?(\*/|$)|r#+".*?("#+|$)|"(\\.|[^"\\])*"?|'(\\.|[^'\\])'|\w+|\S`)
	return slices.DeleteFunc(token.FindAllString(text, -1), func(word string) bool {
		return word == "," || strings.HasPrefix(word, "//") || strings.HasPrefix(word, "/*")
	})
}

// closing returns the index after the bracket that closes the one at open, or
// after that word if it is none.
func closing(words []string, open int) int {
	for i, depth := open, 0; i < len(words); i++ {
		switch words[i] {
		case "(", "[", "{":
			depth++
		case ")", "]", "}":
			depth--
		}
		if depth <= 0 {
			return i + 1
		}
	}
	return len(words)
}
