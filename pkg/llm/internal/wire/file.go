package wire

import (
	"strings"

	"agentctl/pkg/llm"
)

// IsImage reports whether file is an image.
func IsImage(file llm.File) bool { return strings.HasPrefix(file.MediaType, "image/") }

// IsPDF reports whether file is a PDF.
func IsPDF(file llm.File) bool { return file.MediaType == "application/pdf" }

// Unsupported is the error for a file that a wire cannot carry.
func Unsupported(file llm.File) error {
	return llm.Errorf(llm.CodeBadRequest, "this provider does not take %s files such as %q; convert it to text or an image, or use another provider", file.MediaType, file.Name)
}
