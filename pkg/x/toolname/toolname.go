// Package toolname fits the names of tools, and the ids of their calls, to
// what every provider accepts.
package toolname

import (
	"crypto/sha256"
	"fmt"
	"strings"
)

// MaxLength is the length of the longest name that every provider accepts.
const MaxLength = 64

// Fit returns text if it is 1 to limit of [A-Za-z0-9_-]. Otherwise it returns a
// likeness that is, which ends in a digest to keep it apart from its neighbours.
func Fit(text string, limit int) string {
	const digestBytes = 3
	plain := strings.Map(func(r rune) rune {
		if r == '-' || '0' <= r && r <= '9' || 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' {
			return r
		}
		return '_'
	}, text)
	if plain == text && text != "" && len(text) <= limit {
		return text
	}
	digest := sha256.Sum256([]byte(text))
	return fmt.Sprintf("%.*s_%x", limit-1-2*digestBytes, plain, digest[:digestBytes])
}
