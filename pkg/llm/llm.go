// Package llm is the vendor-neutral vocabulary for talking to a language
// model: a [Provider] answers a [Request] with a [Reply].
//
//	found, err := catalog.Catalog{}.Resolve(ctx, catalog.Choice{Model: "ollama/qwen3"})
//	...
//	reply, err := found.Model.Provider.Generate(ctx, llm.Request{
//		Model:    found.Model.Name,
//		Messages: []*llm.Message{{Role: llm.RoleUser, Text: "Name a prime"}},
//	}, func(delta llm.Delta) { fmt.Print(delta.Text) })
//
// That is one call. Package agent adds tools, retries and limits.
//
// A wire is one API's format of requests and replies. Packages openai, anthropic,
// gemini and ollama each provide a Provider for theirs, and say what they send.
// Package catalog picks one by a model's name; a new vendor is a row in its
// builtin.go. Package llmtest scripts a model, and package replay records one.
// The doc of internal/wire says when a reply counts as whole, and what happens when a
// server refuses a field.
package llm

import (
	"context"
	"encoding/json"
	"strings"

	"agentctl/pkg/secret"
)

// A Provider answers requests. It must be safe for concurrent use.
type Provider interface {
	// Generate makes one model call, without retries. It passes each piece of
	// the reply to emit as it arrives, on the caller's goroutine; a provider
	// that cannot stream need not call emit at all.
	//
	// A nil error means that the reply is whole. A failure is an *Error, or
	// the cause of ctx, and its Reply holds only the usage reported so far.
	Generate(ctx context.Context, req Request, emit func(Delta)) (Reply, error)
}

// A Model is one model of one vendor, and the way to reach it.
type Model struct {
	Vendor   string
	Name     string
	Provider Provider

	ContextWindow   int    // in tokens; 0 if unknown
	MaxOutputTokens int    // of one reply; 0 if unknown
	Price           *Price // nil if unknown

	// These are set if the model is known not to take such files.
	NoImages, NoPDFs bool
}

// Takes reports whether the model may be able to read a file of this type.
func (m Model) Takes(mediaType string) bool {
	if strings.HasPrefix(mediaType, "image/") {
		return !m.NoImages
	}
	return mediaType == "application/pdf" && !m.NoPDFs
}

// A Request is everything that a model sees in one call.
type Request struct {
	Model    string
	System   string
	Messages []*Message
	Tools    []Tool

	// Facts is a copy of the text that differs from run to run, such as the date. The
	// original is at the end of System, or of the first message if that is Shared. A
	// provider ignores Facts; a replay uses it to compare requests without that text.
	Facts string
	// OwnMaxTokens is the value that MaxTokens had before a budget lowered it, and nil
	// if none did. A replay compares this value.
	OwnMaxTokens *int

	// Schema is a JSON Schema for the answer. A provider enforces it where it
	// can do so without disabling Tools, and otherwise ignores it.
	Schema json.RawMessage

	// OnWarning, if set, gets what a provider passes to [Request.Warn].
	OnWarning func(code, message string) `json:"-"`
	// Secrets, if set, is told the provider's credentials, so that no tool shows them.
	Secrets *secret.Masker `json:"-"`

	Options
}

// WantedTokens returns the limit on the reply, not counting a budget's; 0 if none.
func (r Request) WantedTokens() int {
	if r.OwnMaxTokens != nil {
		return *r.OwnMaxTokens
	}
	return r.MaxTokens
}

// Options tune a model. Zero values leave the vendor's defaults alone.
type Options struct {
	Temperature *float64
	MaxTokens   int // for one reply
	Reasoning   Effort
	// ServiceTier asks for slower or faster service, at another price. Set it
	// in a catalog.Choice to get the Price that goes with it.
	ServiceTier ServiceTier

	// Params sets any other field of the request body. A key is a dotted path.
	Params map[string]json.RawMessage
}

// Effort is how much a model reasons before it answers.
type Effort string

// The levels of reasoning.
const (
	EffortOff    Effort = "off"
	EffortLow    Effort = "low"
	EffortMedium Effort = "medium"
	EffortHigh   Effort = "high"
	EffortXHigh  Effort = "xhigh"
	EffortMax    Effort = "max"
)

// ServiceTier is a class of service that OpenAI, Google and others sell.
type ServiceTier string

// The tiers beside the standard one.
const (
	TierFlex     ServiceTier = "flex"
	TierPriority ServiceTier = "priority"
)

// A Tool tells a model about a function that it may call.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Input       json.RawMessage `json:"input"` // a JSON Schema for an object
}
