package process

import (
	"slices"
	"strings"
	"unicode"
)

// copiesSecret ignores secrets that would match by chance: very short ones, and
// short lower-case words such as "postgres".
func copiesSecret(value string, secrets []string) bool {
	return slices.ContainsFunc(secrets, func(secret string) bool {
		if len(secret) >= 12 {
			return strings.Contains(value, secret)
		}
		return len(secret) >= 6 && value == secret && strings.TrimFunc(secret, unicode.IsLower) != ""
	})
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func startsWith(prefixes ...string) func(string) bool {
	return func(text string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
	}
}
