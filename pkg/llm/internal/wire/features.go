package wire

// A Feature is a part of a request that some servers refuse, in one form or in
// all. Its phrases are in lower case, and are looked for in the server's error.
type Feature struct {
	name string
	// phrases mean that the server will always refuse this form, so later
	// requests go without it from the start.
	phrases []string
	// oneOffPhrases may be the fault of one request, and change only that one.
	oneOffPhrases []string
	// blameRank is set for the features that are refused in too many wordings to
	// list. The highest is dropped first after a refusal that no phrase fits.
	blameRank int
	// warning is raised when the caller asked for the feature and has lost it.
	warning string
}

// The features, each with what is sent once it has been refused. To get round a
// new kind of refusal, add a phrase. For a new field, add a row, and call
// [Request.Try] or [Request.Form] where the field is written.
var (
	// Temperature is left out.
	Temperature = &Feature{name: "temperature", phrases: []string{"temperature"}, warning: "the temperature was left out"}
	// Effort goes down from max to xhigh and high, and is then left out.
	Effort = &Feature{
		name:    "effort",
		phrases: []string{"reasoning", "effort"},
		warning: "the level of reasoning was changed or left out",
	}
	// Schema is left out with no warning, as the caller checks the answer in any case.
	Schema = &Feature{
		name: "schema",
		phrases: []string{
			"json_schema", "response_format", "text.format", "output_config.format", "structured output",
			"response_schema", "response_json_schema", "response mime type", "grammar",
		},
		blameRank: 2,
	}
	// MaxTokensField switches between max_tokens and max_completion_tokens. The
	// limit itself is never dropped.
	MaxTokensField = &Feature{name: "max_completion_tokens", phrases: []string{"max_completion_tokens"}}
	// GuessedMaxTokens is the limit for a model whose own is unknown, on a wire
	// that demands one. It gives way to a limit that every model takes.
	GuessedMaxTokens = &Feature{name: "max_tokens", phrases: []string{"max_tokens"}}
	// StreamOptions is left out.
	StreamOptions = &Feature{name: "stream_options", phrases: []string{"stream_options", "include_usage"}}
	// CacheHints are left out.
	CacheHints = &Feature{name: "cache", phrases: []string{"prompt_cache_key", "cache_control", "provideroptions"}}
	// SystemRole becomes the role "developer".
	SystemRole = &Feature{
		name:    "system",
		phrases: []string{"does not support 'system'", "use 'developer'", "system messages are not allowed"},
	}
	// NullContent becomes "". Its phrases are broad because servers word this in
	// many ways, and a wrong guess costs only one request.
	NullContent = &Feature{
		name:    "null",
		phrases: []string{"content must be a string", "invalid message content type: <nil>", "content", "null", "nonetype", "<nil>"},
	}
	// ChatAPI gives way to the Responses API, for models that call tools only there.
	ChatAPI = &Feature{name: "chat", phrases: []string{"function tools with reasoning", "v1/responses"}}

	// ReasoningOff becomes the lowest level that the model takes, or no setting.
	ReasoningOff = &Feature{name: "off", phrases: []string{"reasoning", "thinking"}}
	// AdaptiveThinking becomes a budget of tokens.
	AdaptiveThinking = &Feature{name: "adaptive", phrases: []string{"adaptive", "effort"}}
	// ThinkingLevels become a budget of tokens on Gemini, and a switch on Ollama.
	ThinkingLevels = &Feature{name: "levels", phrases: []string{"think"}}
	// ReasoningContent in the history is demanded by some servers and refused by
	// others. It is added to every assistant message, and then taken from all.
	ReasoningContent = &Feature{name: "reasoning_content", phrases: []string{"reasoning_content"}}
	// EncryptedReasoning is not asked for.
	EncryptedReasoning = &Feature{
		name:    "encrypted",
		phrases: []string{"encrypted content is not supported", "reasoning.encrypted_content"},
	}
	// ReasoningSummary is not asked for. OpenAI gives it only to verified organizations.
	ReasoningSummary = &Feature{name: "summary", phrases: []string{"reasoning summar", "reasoning.summary"}}

	// signedState is left out of the history. A signature goes stale when the
	// messages before it change.
	signedState = &Feature{name: "state", oneOffPhrases: []string{"signature", "invalid_encrypted_content"}}
	// resultImages and resultPDFs are the files in tool results. Each is replaced by
	// a line that tells the model so. One damaged file does not rule out later ones.
	resultImages = &Feature{
		name: "images",
		phrases: []string{
			"image input", "support image", "variant `image_url`", "not a multimodal", "support vision",
			"content must be a string", "should be 'input text'",
		},
		oneOffPhrases: []string{"image"},
		blameRank:     1,
		warning:       "the model was not shown the images in tool results",
	}
	resultPDFs = &Feature{
		name:          "pdfs",
		phrases:       []string{"file input", "support file", "variant `file`", "content must be a string", "should be 'input text'"},
		oneOffPhrases: []string{"pdf"},
		blameRank:     3,
		warning:       "the model was not shown the PDFs in tool results",
	}
)
