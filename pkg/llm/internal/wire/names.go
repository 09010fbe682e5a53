package wire

import (
	"crypto/sha256"
	"strings"

	"agentctl/pkg/x/toolname"
)

const (
	maxIDLength   = 40
	alphanumerics = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"
)

// ToolName returns a name that every wire accepts. It depends on name alone,
// so that history reads the same whichever tools a later request has.
func ToolName(name string) string {
	if name != "" && strings.IndexByte("0123456789-", name[0]) >= 0 {
		name = "." + name // Gemini wants a letter or "_" first, and Fit turns the dot into "_"
	}
	return toolname.Fit(name, toolname.MaxLength)
}

// NineCharID returns a call id of nine letters or digits.
func NineCharID(id string) string {
	const length = 9
	if len(id) == length && strings.Trim(id, alphanumerics) == "" {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	for i, b := range sum[:length] {
		sum[i] = alphanumerics[int(b)%len(alphanumerics)]
	}
	return string(sum[:length])
}
