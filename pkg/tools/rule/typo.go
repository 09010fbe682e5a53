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
	for _, tool := range tools {
		name := strings.ToLower(tool)
		if starred {
			for _, length := range []int{len(typed) - 1, len(typed), len(typed) + 1} {
				if len(typed) > 3 && length <= len(name) && strings.HasSuffix(r.Tool, "*") && slipped(typed, name[:length]) {
					return tool
				}
			}
			continue
		}
		lacksServer, lacksEnd := strings.HasSuffix(name, "__"+typed), strings.HasPrefix(name, typed+"_")
		if slipped(typed, name) || lacksServer || lacksEnd || name == "shell" && (typed == "bash" || typed == "sh") {
			return tool
		}
	}
	return ""
}

// slipped reports whether one wrong key, or two swapped, turn a into b.
func slipped(a, b string) bool {
	distance := levenshtein.ComputeDistance(a, b)
	return distance <= 1 || distance == 2 && slices.Equal(sorted(a), sorted(b))
}

func sorted(text string) []byte { return slices.Sorted(slices.Values([]byte(text))) }
