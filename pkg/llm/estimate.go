package llm

import "slices"

const (
	bytesPerToken    = 4
	tokensPerMessage = 4
	// Vendors scale images down, so their cost hardly depends on their size.
	tokensPerImage = 1500
	// A PDF costs about 2,000 tokens a page, and a page is about 50 KB.
	pdfBytesPerToken = 25
)

// EstimateTokens guesses the tokens in a text of this many bytes, for when no
// provider has counted them. Dense text can be twice the estimate or more.
func EstimateTokens(bytes int) int { return (bytes + bytesPerToken - 1) / bytesPerToken }

// EstimateTokens guesses the input tokens of the request.
func (r Request) EstimateTokens() int {
	bytes := len(r.System)
	for _, tool := range r.Tools {
		bytes += len(tool.Name) + len(tool.Description) + len(tool.Input)
	}
	tokens := EstimateTokens(bytes)
	for _, message := range r.Messages {
		tokens += message.EstimateTokens()
	}
	return tokens
}

// EstimateTokens is the message's share of [Request.EstimateTokens].
func (m *Message) EstimateTokens() int {
	tokens := tokensPerMessage + EstimateTokens(m.textBytes())
	for _, file := range m.AllFiles() {
		if file.MediaType == "application/pdf" {
			tokens += max(tokensPerImage, len(file.Data)/pdfBytesPerToken)
		} else {
			tokens += tokensPerImage
		}
	}
	return tokens
}

// Size returns roughly how many bytes the message takes in memory.
func (m *Message) Size() int {
	bytes := m.textBytes()
	for _, file := range m.AllFiles() {
		bytes += len(file.Data)
	}
	if m.Native != nil {
		bytes += len(m.Native.State)
	}
	if last := m.encoding.Load(); last != nil {
		bytes += len(last.data)
	}
	return bytes
}

func (m *Message) textBytes() int {
	bytes := len(m.Text)
	for _, call := range m.Calls {
		bytes += len(call.Name) + len(call.Arguments)
	}
	for _, result := range m.Results {
		bytes += len(result.Text)
	}
	return bytes
}

// AllFiles returns the message's own files and those of its tool results.
func (m *Message) AllFiles() []File {
	files := slices.Clip(m.Files)
	for _, result := range m.Results {
		files = append(files, result.Files...)
	}
	return files
}
