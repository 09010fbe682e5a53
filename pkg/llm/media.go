package llm

import "net/http"

// SniffLength is how much of a file [MediaTypeOf] looks at.
const SniffLength = 512

// MediaTypeOf returns the type of a file that starts so, if a [File] can be of
// that type, and otherwise "".
func MediaTypeOf(start []byte) string {
	switch kind := http.DetectContentType(start); kind {
	case "image/png", "image/jpeg", "image/gif", "image/webp", "application/pdf":
		return kind
	}
	return ""
}
