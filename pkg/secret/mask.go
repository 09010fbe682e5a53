package secret

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// maxMaskLength bounds a mask in any spelling.
const maxMaskLength = 128

// label matches the inside of a mask, however a model has escaped it for Markdown, HTML or a URL.
var label = sync.OnceValue(func() *regexp.Regexp {
	const colon = `(?:\\*: ?|%3A|&#58;|&#x3A;|&colon;)`
	return regexp.MustCompile(`^(?i)secret` + colon + `([a-z0-9\\_-]+?)` + colon + `([0-9]+)`)
})

// readLabel returns the mask whose inside begins text, and the length of that inside, or 0.
func readLabel(text string) (mask string, length int) {
	match := label().FindStringSubmatch(text[:min(len(text), maxMaskLength)])
	if match == nil {
		return "", 0
	}
	kind := strings.ReplaceAll(strings.ToLower(match[1]), `\`, "")
	return maskStart + strings.ReplaceAll(kind, "_", "-") + ":" + match[2] + "]", len(match[0])
}

// Masks returns the masks in text, sorted and as they were given. It also finds those that
// are escaped, in other case or without their brackets.
func Masks(text string) []string {
	masks := map[string]bool{}
	for _, word := range []string{"secret", "Secret", "SECRET"} {
		for rest := text; ; rest = rest[len(word):] {
			start := strings.Index(rest, word)
			if start < 0 {
				break
			}
			rest = rest[start:]
			if mask, length := readLabel(rest); length > 0 {
				masks[mask] = true
			}
		}
	}
	return slices.Sorted(maps.Keys(masks))
}

// maskAtEnd returns the mask in brackets that ends text, and where it starts. Its letters may be
// in any case, and backslashes may escape its punctuation.
func maskAtEnd(text string) (mask string, start int) {
	start = strings.LastIndexByte(text, '[')
	if start < 0 {
		return "", 0
	}
	mask, length := readLabel(text[start+1:])
	escape, isClosed := strings.CutSuffix(text[start+1+length:], "]")
	if !isClosed || strings.Trim(escape, `\`) != "" {
		return "", 0
	}
	// A backslash before the opening bracket alone may be the text's own, as in a path.
	return mask, len(strings.TrimSuffix(text[:start], escape))
}

// openMask returns the offset from which the end of text may still become a mask.
func openMask(text string) int {
	start := strings.LastIndexByte(text, '[')
	if start < 0 || !mayBecomeMask(text[start:]) {
		start = len(text)
	}
	return len(strings.TrimRight(text[:start], `\`))
}

func mayBecomeMask(text string) bool {
	if len(text) > maxMaskLength || strings.Contains(text, "]") {
		return false
	}
	text = strings.ToLower(strings.ReplaceAll(text, `\`, ""))
	return strings.HasPrefix(text, maskStart) || strings.HasPrefix(maskStart, text)
}
