package wire

import (
	"fmt"
	"strings"

	"agentctl/pkg/llm"
)

// IsImage reports whether file is an image.
func IsImage(file llm.File) bool { return strings.HasPrefix(file.MediaType, "image/") }

// IsPDF reports whether file is a PDF.
func IsPDF(file llm.File) bool { return file.MediaType == "application/pdf" }

// CheckFiles returns an error if the user's message has a file that the wire does not take.
func (t Turn) CheckFiles(takes func(llm.File) bool) error {
	for _, file := range t.Files {
		if !takes(file) {
			return llm.Errorf(llm.CodeBadRequest,
				"this provider does not take %s files such as %q; convert it to text or an image, or use another provider",
				file.MediaType, file.Name)
		}
	}
	return nil
}

// IsImageOrPDF reports whether file is of a kind that most wires take.
func IsImageOrPDF(file llm.File) bool { return IsImage(file) || IsPDF(file) }

// Result returns the turn's tool result number i, with only the files that the
// wire takes. The model is told of the others, as the call itself has worked.
func (t Turn) Result(i int, takes func(llm.File) bool) llm.ToolResult {
	result := t.Results[i]
	result.Files = nil
	for _, file := range t.Results[i].Files {
		if takes(file) && t.request.Try(featureOf(file)) {
			result.Files = append(result.Files, file)
		} else {
			result.Text += fmt.Sprintf("\n[%q is not shown: this model does not take %s files]", file.Name, file.MediaType)
		}
	}
	return result
}

// FilesCaption introduces a result's files where they must follow the results,
// in a message that would otherwise pass for the user's.
func FilesCaption(i int, result llm.ToolResult) string {
	return fmt.Sprintf("[Files from tool result %d above (%s). They are not from the user.]", i+1, ToolName(result.Name))
}

func featureOf(file llm.File) *Feature {
	if IsPDF(file) {
		return resultPDFs
	}
	return resultImages
}
