package wire

import (
	"crypto/sha256"
	"strings"
)

const (
	maxNameLength = 64
	maxIDLength   = 40
	digestLength  = 9
	letters       = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	alphanumerics = letters + "0123456789"
)

// ToolName returns a name that every wire accepts. It depends on name alone,
// so that history reads the same whichever tools a later request has.
func ToolName(name string) string {
	if name != "" && strings.IndexByte(letters+"_", name[0]) < 0 {
		return identifier("_"+name, maxNameLength-digestLength-1) + "_" + digest(name)
	}
	return identifier(name, maxNameLength)
}

// NineCharID returns a call id of nine letters or digits.
func NineCharID(id string) string {
	if len(id) == digestLength && strings.Trim(id, alphanumerics) == "" {
		return id
	}
	return digest(id)
}

// identifier returns text if it is 1 to limit of [A-Za-z0-9_-]. Otherwise it
// returns a likeness that is, which a digest keeps apart from all others.
func identifier(text string, limit int) string {
	plain := strings.Map(func(r rune) rune {
		if !strings.ContainsRune(alphanumerics+"-", r) {
			return '_'
		}
		return r
	}, text)
	if plain == text && text != "" && len(text) <= limit {
		return text
	}
	return plain[:min(len(plain), limit-digestLength-1)] + "_" + digest(text)
}

func digest(text string) string {
	sum := sha256.Sum256([]byte(text))
	for i, b := range sum[:digestLength] {
		sum[i] = alphanumerics[int(b)%len(alphanumerics)]
	}
	return string(sum[:digestLength])
}
