// Package suggest finds the name that a user probably meant.
package suggest

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Hint returns the end of an error message about the unknown name typed: the
// nearest known name if one is near, else otherwise.
func Hint(typed string, known []string, otherwise string) string {
	typed = strings.ToLower(typed)
	nearest, limit := "", max(2, len(typed)/3)+1
	for _, name := range known {
		distance := levenshtein.ComputeDistance(typed, strings.ToLower(name))
		if len(typed) > 2 && strings.HasPrefix(name, typed) {
			distance = min(distance, 2)
		}
		if distance < limit {
			nearest, limit = name, distance
		}
	}
	if nearest == "" {
		return otherwise
	}
	return fmt.Sprintf("did you mean %q?", nearest)
}
