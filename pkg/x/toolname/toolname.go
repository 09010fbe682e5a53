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

// Fit returns text if it is 1 to limit characters of [A-Za-z0-9_-]. Otherwise it cleans
// and shortens text, and adds a digest so that different texts stay different.
func Fit(text string, limit int) string {
	const digestBytes = 3
	plain := strings.Map(func(r rune) rune {
		switch {
		case r == '-', '0' <= r && r <= '9', 'a' <= r && r <= 'z', 'A' <= r && r <= 'Z':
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
