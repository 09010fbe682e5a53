package config

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"agentctl/pkg/llm/catalog"
)

// Model says which model answers, and how to reach it.
type Model struct {
	Name, Provider string
	BaseURL, API   string
	Headers        []string
	KeyCommand     string
	Price          string
	ServiceTier    string
	Fallbacks      []string
	Providers      []catalog.Vendor // only a config file has these
}

func (m *Model) declare(f *pflag.FlagSet) {
	f.StringVarP(&m.Name, "model", "m", "", "the `MODEL`, as provider/model or a well-known name")
	f.StringVar(&m.Provider, "provider", "", "the provider's `NAME`, if --model does not give it")
	f.StringVar(&m.BaseURL, "base-url", "", "the provider's `URL`; a key is then optional")
	f.StringVar(&m.API, "api", "", "the `API` of an OpenAI-style server: responses or chat")
	f.StringArrayVar(&m.Headers, "header", nil, "send this `HEADER`, as 'Name: value' (repeatable)")
	f.StringVar(&m.KeyCommand, "key-command", "", "get the key from this `COMMAND`, and again after a 401")
	f.StringVar(&m.Price, "price", "", "dollars for a million tokens, as `IN,OUT`")
	f.StringVar(&m.ServiceTier, "service-tier", "", "the `TIER` of service: flex is cheaper and slower, priority the reverse")
	f.StringSliceVar(&m.Fallbacks, "fallback", nil, "a `MODEL` that takes over when quota or retries run out (repeatable)")
}

func (m *Model) validate(given Sources) error {
	return cmp.Or(given.NotEmpty("model", m.Name), given.NotEmpty("base-url", m.BaseURL))
}

// Vendors is enough of a catalog to look up names and variables.
func (m Model) Vendors() catalog.Catalog { return catalog.Catalog{Custom: m.Providers} }

// VendorOf returns the provider that a model's name starts with, if any.
func (m Model) VendorOf(model string) string {
	if name, _, ok := strings.Cut(model, "/"); ok && slices.Contains(m.Vendors().VendorNames(), name) {
		return name
	}
	return ""
}
