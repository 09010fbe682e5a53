package llm

import "net/http"

// SniffLength is how much of a file [MediaTypeOf] looks at.
const SniffLength = 512

// MediaTypeOf returns the media type of a file from its first bytes, or "" if a
// [File] cannot be of that type.
func MediaTypeOf(start []byte) string {
	switch kind := http.DetectContentType(start); kind {
	case "image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf":
		return kind
	}
	return ""
}
