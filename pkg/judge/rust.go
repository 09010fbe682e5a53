package judge

import (
	"regexp"
	"slices"
	"strings"
)

// rustTests returns the tests that stand in a file of Rust beside its code: each
// function or module with an attribute that names test, and the attributes around it.
// Of a module only the head counts, so that it can gain tests.
func rustTests(text string) (all []string) {
	if !strings.Contains(text, "test") && !strings.Contains(text, "#![") {
		return nil
	}
	words := tokens(text)
	for i := 0; i < len(words); i++ {
		start, isTest := i, false
		if i+3 < len(words) && words[i] == "#" && words[i+1] == "!" && words[i+3] == "cfg" { // it can switch off all below it
			i = closing(words, i+2) - 1
			all = append(all, "switch="+strings.Join(words[start:i+1], " "))
			continue
		}
		for i+1 < len(words) && words[i] == "#" && words[i+1] == "[" {
			end := closing(words, i+1)
			isTest = isTest || !slices.Contains(words[i:end], "not") && !slices.Contains(words[i:end], "cfg_attr") &&
				slices.ContainsFunc(words[i:end], func(word string) bool { return word == "test" || word == "rstest" || word == "test_case" })
			i = end
		}
		if !isTest {
			continue
		}
		head := i
		for i < len(words) && words[i] != "{" && words[i] != ";" {
			i++
		}
		if item := words[head:i]; slices.Contains(item, "fn") {
			i = closing(words, i) - 1
		} else if !slices.Contains(item, "mod") {
			continue
		}
		all = append(all, "test="+strings.Join(words[start:min(i+1, len(words))], " "))
	}
	return all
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
