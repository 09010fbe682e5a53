package llm

const (
	bytesPerToken    = 4
	tokensPerMessage = 4
	// Vendors scale images down, so their cost hardly depends on their size.
	tokensPerImage = 1500
	// A PDF costs about 2,000 tokens a page, and a page is about 50 KB.
	pdfBytesPerToken = 25
)

// EstimateTokens guesses the size of the request from its length in bytes, for
// when no provider has counted it. Dense text can be twice the estimate or more.
func (r Request) EstimateTokens() int {
	bytes := len(r.System)
	for _, tool := range r.Tools {
		bytes += len(tool.Name) + len(tool.Description) + len(tool.Input)
	}
	tokens := bytes / bytesPerToken
	for _, message := range r.Messages {
		tokens += message.EstimateTokens()
	}
	return tokens
}

// EstimateTokens is the message's share of [Request.EstimateTokens].
func (m *Message) EstimateTokens() int {
	bytes := len(m.Text)
	for _, call := range m.Calls {
		bytes += len(call.Name) + len(call.Arguments)
	}
	for _, result := range m.Results {
		bytes += len(result.Text)
	}
	tokens := tokensPerMessage + bytes/bytesPerToken
	for _, file := range m.Files {
		if file.MediaType == "application/pdf" {
			tokens += max(tokensPerImage, len(file.Data)/pdfBytesPerToken)
		} else {
			tokens += tokensPerImage
		}
	}
	return tokens
}
