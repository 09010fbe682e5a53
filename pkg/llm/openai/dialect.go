package openai

// A Dialect is how one vendor departs from the common ground. The zero value
// suits a generic compatible server.
type Dialect struct {
	// KeyHeader names the header that holds the bare key, such as Azure's
	// "api-key". Empty means "Authorization: Bearer".
	KeyHeader string
	// MaxCompletionTokens sends max_completion_tokens in place of max_tokens.
	MaxCompletionTokens bool
	// NineCharIDs sends call ids as nine letters or digits, as Mistral demands.
	NineCharIDs bool
	// NoUserAfterTool puts a word from the assistant between tool results and
	// a user message, as Mistral demands.
	NoUserAfterTool bool
	// Reasoning is how the chat wire spells an llm.Effort.
	Reasoning ReasoningStyle
	// Schema is how far the server can enforce llm.Request.Schema.
	Schema SchemaSupport
	// Efforts renames the levels low, medium and high, for a vendor that has
	// fewer. With ReasoningThinking, they are sent beside the switch.
	Efforts [3]string
	// Echo is how the chat wire gives a model its own reasoning back.
	Echo EchoStyle
	// Cache is how a vendor is asked to cache the conversation.
	Cache CacheStyle
	// DocumentURL sends a PDF as a document_url part, as Mistral demands.
	DocumentURL bool
}

// EchoStyle is a way to send earlier reasoning back.
type EchoStyle int

// The styles, each with where it puts the reasoning.
const (
	EchoReasoningContent EchoStyle = iota // "reasoning_content", if it came that way
	EchoAlways                            // the same, but in every assistant message, as DeepSeek and Moonshot
	EchoReasoning                         // "reasoning", as Groq and Cerebras
	EchoThinkingPart                      // a "thinking" part of the content, as Mistral
)

// CacheStyle is a way to ask for caching, where it is not wholly automatic.
type CacheStyle int

// The styles, each with the field that it sends.
const (
	CacheAutomatic CacheStyle = iota
	CacheKey                  // "prompt_cache_key", as OpenAI, Mistral and Cerebras
	CacheControl              // "cache_control" for Claude, as OpenRouter
	CacheGateway              // "providerOptions": {"gateway": {"caching": "auto"}}, as Vercel
)

// ReasoningStyle is a way to ask for more or less reasoning.
type ReasoningStyle int

// The styles, each with the field that it sends.
const (
	ReasoningEffort         ReasoningStyle = iota // "reasoning_effort": "high"
	ReasoningObject                               // "reasoning": {"effort": "high"}, as OpenRouter
	ReasoningThinking                             // "thinking": {"type": "enabled"}, as DeepSeek and Z.ai
	ReasoningEnableThinking                       // "enable_thinking": true, as Qwen
)

// SchemaSupport says when a server is given the answer's JSON Schema.
type SchemaSupport int

// The levels of support.
const (
	// SchemaWithoutTools suits a server that enforces a schema with a grammar,
	// under which the model can call no tool.
	SchemaWithoutTools SchemaSupport = iota
	// SchemaWithTools suits OpenAI, where the model may still call tools.
	SchemaWithTools
	// SchemaNever suits a vendor that has no json_schema output.
	SchemaNever
)
