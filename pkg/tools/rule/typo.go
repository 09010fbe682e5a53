package rule

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Meant returns the one of tools that a rule which names none was probably meant
// for, or "". It is strict, since rules for tools that a run lacks are normal:
// gitlab__search is no typo for github__search.
func (r Rule) Meant(tools []string) string {
	typed, _, starred := strings.Cut(strings.ToLower(r.Tool), "*")
	if starred && !strings.HasSuffix(r.Tool, "*") {
		return ""
	}
	resembles := resemblesName
	if starred {
		resembles = resemblesPrefix
	}
	for _, tool := range tools {
		if resembles(typed, strings.ToLower(tool)) {
			return tool
		}
	}
	return ""
}

func resemblesName(typed, name string) bool {
	if name == "shell" && (typed == "bash" || typed == "sh") {
		return true
	}
	lacksServer := strings.HasSuffix(name, "__"+typed)
	lacksEnd := strings.HasPrefix(name, typed+"_")
	return isTypo(typed, name) || lacksServer || lacksEnd
}

// resemblesPrefix reports whether typed, which stood before a *, is a typo for the start of name.
func resemblesPrefix(typed, name string) bool {
	if len(typed) <= 3 {
		return false
	}
	for length := len(typed) - 1; length <= min(len(typed)+1, len(name)); length++ {
		if isTypo(typed, name[:length]) {
			return true
		}
	}
	return false
}

// isTypo reports whether one wrong key, or two swapped, turn a into b.
func isTypo(a, b string) bool {
	distance := levenshtein.ComputeDistance(a, b)
	return distance <= 1 || distance == 2 && slices.Equal(sorted(a), sorted(b))
}

func sorted(text string) []byte { return slices.Sorted(slices.Values([]byte(text))) }
