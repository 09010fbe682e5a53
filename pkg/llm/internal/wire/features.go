package wire

// A Feature is a part of a request that some servers refuse, in one form or in
// all. Its phrases are in lower case, and are looked for in the refusal.
type Feature struct {
	name string
	// signs say that the server will always refuse this form, so later
	// requests go without it from the start.
	signs []string
	// hints may be the fault of one request, and change only that one.
	hints []string
	// suspicion ranks the features that are refused in too many ways to list.
	// The highest takes the blame for a refusal that no phrase fits.
	suspicion int
	// warning is for a feature that the caller asked for, and has now lost.
	warning string
}

// The features. To get round a new kind of refusal, add a row or a phrase, and
// ask [Request.Try] or [Request.Form] where the field is written.
var (
	Temperature = &Feature{name: "temperature", signs: []string{"temperature"}, warning: "the temperature was left out"}
	Effort      = &Feature{
		name: "effort", signs: []string{"reasoning", "effort"},
		warning: "the level of reasoning was changed or left out",
	}
	// Schema is a help, as the caller checks the answer in any case.
	Schema = &Feature{
		name: "schema", suspicion: 2,
		signs: []string{"json_schema", "response_format", "text.format", "output_config.format", "structured output",
			"response_schema", "response_json_schema", "response mime type", "grammar"},
	}
	MaxTokensField = &Feature{name: "max_completion_tokens", signs: []string{"max_completion_tokens"}}
	// GuessedMaxTokens stands where a wire needs a limit and the model's is unknown.
	GuessedMaxTokens = &Feature{name: "max_tokens", signs: []string{"max_tokens"}}
	StreamOptions    = &Feature{name: "stream_options", signs: []string{"stream_options", "include_usage"}}
	CacheHints       = &Feature{name: "cache", signs: []string{"prompt_cache_key", "cache_control", "provideroptions"}}
	SystemRole       = &Feature{name: "system", signs: []string{"does not support 'system'", "use 'developer'", "system messages are not allowed"}}
	// NullContent is refused in many wordings. To blame it wrongly costs only one request.
	NullContent = &Feature{name: "null", signs: []string{"content must be a string", "invalid message content type: <nil>", "content", "null", "nonetype", "<nil>"}}
	// ChatAPI is refused for models that call tools only through Responses.
	ChatAPI = &Feature{name: "chat", signs: []string{"function tools with reasoning", "v1/responses"}}

	// ReasoningOff is refused by models that always reason, or never.
	ReasoningOff     = &Feature{name: "off", signs: []string{"reasoning", "thinking"}}
	AdaptiveThinking = &Feature{name: "adaptive", signs: []string{"adaptive", "effort"}}
	ThinkingLevels   = &Feature{name: "levels", signs: []string{"think"}}
	// ReasoningContent in the history is demanded by some servers and refused by others.
	ReasoningContent   = &Feature{name: "reasoning_content", signs: []string{"reasoning_content"}}
	EncryptedReasoning = &Feature{name: "encrypted", signs: []string{"encrypted content is not supported", "reasoning.encrypted_content"}}
	// ReasoningSummary is only for verified organizations.
	ReasoningSummary = &Feature{name: "summary", signs: []string{"reasoning summar", "reasoning.summary"}}

	// signedState goes stale when the history before it changes.
	signedState = &Feature{name: "state", hints: []string{"signature", "invalid_encrypted_content"}}
	// Files in tool results. One that is damaged or too large gives only a hint.
	resultImages = &Feature{
		name: "images", suspicion: 1, hints: []string{"image"}, warning: "the model was not shown the images in tool results",
		signs: []string{"image input", "support image", "variant `image_url`", "not a multimodal", "support vision",
			"content must be a string", "should be 'input text'"},
	}
	resultPDFs = &Feature{
		name: "pdfs", suspicion: 3, hints: []string{"pdf"}, warning: "the model was not shown the PDFs in tool results",
		signs: []string{"file input", "support file", "variant `file`", "content must be a string", "should be 'input text'"},
	}
)
