package catalog

import (
	"cmp"
	"fmt"
	"path"
	"slices"

	"agentctl/pkg/llm/openai"
	"agentctl/pkg/x/option"
	"agentctl/pkg/x/suggest"
)

// A Vendor is a service that runs models. The exported fields are a row of
// "providers" in a config file. A row with a built-in name changes only the
// fields that it sets.
type Vendor struct {
	Name       string            `yaml:"name"`
	API        string            `yaml:"api,omitempty"` // one of [APIs]; empty means chat
	BaseURL    string            `yaml:"base-url,omitempty"`
	KeyEnv     string            `yaml:"key-env,omitempty"`
	KeyCommand string            `yaml:"key-command,omitempty"`
	Headers    map[string]string `yaml:"headers,omitempty"`
	Price      *Price            `yaml:"price,omitempty"` // of all its models
	Model      string            `yaml:"model,omitempty"` // used when none is named
	Models     []ModelRow        `yaml:"models,omitempty"`

	otherKeyEnv string
	tokenEnv    string // a last choice, sent as a bearer token; it selects no vendor
	headerEnvs  []headerEnv
	baseURLEnv  string
	onlyByName  bool // its key variable may be set for another purpose, so it selects no vendor

	// Patterns for its hosts beside that of BaseURL.
	hosts, regionalHosts []string
	// route is set for a cloud, whose address and wire depend on the model.
	route func(c Catalog, model string, hasAddress bool) (route, error)
	// makes has patterns for the names of its own hosted models. Open models,
	// which a user may well mean to run locally, must not match.
	makes   []string
	dialect openai.Dialect
}

// A headerEnv is a variable with the value of one header, or, if that is
// empty, with a "Name: value" on each line.
type headerEnv struct{ variable, header string }

// Vendors that need more than a row.
const (
	vendorOpenAI     = "openai"
	vendorAnthropic  = "anthropic"
	vendorOllama     = "ollama"
	vendorAzure      = "azure"
	vendorBedrock    = "bedrock"
	vendorVertex     = "vertex"
	vendorOpenRouter = "openrouter"
	vendorVercel     = "vercel"
	vendorCustom     = "custom" // whatever answers at a base URL; it gets no key from a variable
)

var builtIn = []Vendor{
	{
		Name: vendorOpenAI, BaseURL: "https://api.openai.com/v1", baseURLEnv: "OPENAI_BASE_URL",
		KeyEnv: "OPENAI_API_KEY", Model: "gpt-6.1-sol", regionalHosts: []string{"*.api.openai.com"},
		headerEnvs: []headerEnv{{"OPENAI_ORG_ID", "OpenAI-Organization"}, {"OPENAI_PROJECT_ID", "OpenAI-Project"}, {"OPENAI_CUSTOM_HEADERS", ""}},
		makes:      []string{"gpt-[0-9]*", "o[0-9]", "o[0-9]-*", "chatgpt-*", "codex-*", "ft:*"},
		dialect:    openai.Dialect{MaxCompletionTokens: true, Schema: openai.SchemaWithTools, Cache: openai.CacheKey},
	},
	{
		Name: vendorAnthropic, API: apiAnthropic, BaseURL: "https://api.anthropic.com", baseURLEnv: "ANTHROPIC_BASE_URL",
		KeyEnv: "ANTHROPIC_API_KEY", tokenEnv: "ANTHROPIC_AUTH_TOKEN", headerEnvs: []headerEnv{{"ANTHROPIC_CUSTOM_HEADERS", ""}},
		Model: "claude-sonnet-4-6", makes: []string{"claude-*"},
	},
	{
		Name: "gemini", API: apiGemini, BaseURL: "https://generativelanguage.googleapis.com", baseURLEnv: "GOOGLE_GEMINI_BASE_URL",
		KeyEnv: "GOOGLE_API_KEY", otherKeyEnv: "GEMINI_API_KEY", Model: "gemini-3.8-flash", makes: []string{"gemini-*"},
	},
	{Name: vendorOllama, API: apiOllama, BaseURL: "http://127.0.0.1:11434", baseURLEnv: "OLLAMA_HOST", KeyEnv: "OLLAMA_API_KEY", onlyByName: true},
	{
		Name: vendorAzure, baseURLEnv: "AZURE_OPENAI_ENDPOINT", KeyEnv: "AZURE_OPENAI_API_KEY", tokenEnv: "AZURE_OPENAI_AD_TOKEN",
		dialect: openai.Dialect{KeyHeader: "api-key", MaxCompletionTokens: true, Schema: openai.SchemaWithTools, Cache: openai.CacheKey},
	},
	{
		Name: vendorBedrock, route: bedrockRoute, hosts: []string{"bedrock-runtime.*.amazonaws.com", "bedrock-mantle.*.api.aws"},
		KeyEnv: "AWS_BEARER_TOKEN_BEDROCK", onlyByName: true, Model: "global.anthropic.claude-sonnet-5-5",
	},
	{
		Name: vendorVertex, route: vertexRoute, hosts: []string{"aiplatform.googleapis.com"},
		regionalHosts: []string{"*-aiplatform.googleapis.com", "aiplatform.*.rep.googleapis.com"},
		KeyEnv:        "CLOUDSDK_AUTH_ACCESS_TOKEN", onlyByName: true, Model: "gemini-3.8-flash",
	},
	{
		Name: "cerebras", BaseURL: "https://api.cerebras.ai/v1", KeyEnv: "CEREBRAS_API_KEY", Model: "gpt-oss-120b",
		dialect: openai.Dialect{Echo: openai.EchoReasoning, Cache: openai.CacheKey},
	},
	{
		Name: "deepseek", BaseURL: "https://api.deepseek.com/v1", KeyEnv: "DEEPSEEK_API_KEY", Model: "deepseek-v4-pro",
		makes: []string{"deepseek-chat", "deepseek-reasoner", "deepseek-v*-pro", "deepseek-v*-flash", "deepseek-flash"},
		dialect: openai.Dialect{
			Reasoning: openai.ReasoningThinking, Efforts: [3]string{"low", "high", "high"}, Echo: openai.EchoAlways, Schema: openai.SchemaNever,
		},
	},
	{
		Name: "fireworks", BaseURL: "https://api.fireworks.ai/inference/v1", KeyEnv: "FIREWORKS_API_KEY",
		Model: "accounts/fireworks/models/glm-5p3",
	},
	{
		Name: "groq", BaseURL: "https://api.groq.com/openai/v1", KeyEnv: "GROQ_API_KEY", Model: "openai/gpt-oss-120b",
		dialect: openai.Dialect{Echo: openai.EchoReasoning, Schema: openai.SchemaNever}, // it does not stream under a schema
	},
	{
		Name: "mistral", BaseURL: "https://api.mistral.ai/v1", KeyEnv: "MISTRAL_API_KEY", Model: "mistral-large-latest",
		makes: []string{"*stral*-latest", "*stral*-[0-9][0-9][0-9][0-9]"},
		dialect: openai.Dialect{
			NineCharIDs: true, NoUserAfterTool: true, DocumentURL: true,
			Efforts: [3]string{"high", "high", "high"}, Echo: openai.EchoThinkingPart, Cache: openai.CacheKey,
		},
	},
	{
		Name: "moonshot", BaseURL: "https://api.moonshot.ai/v1", KeyEnv: "MOONSHOT_API_KEY", Model: "kimi-k3",
		makes:   []string{"kimi-*", "moonshot-*"},
		dialect: openai.Dialect{Reasoning: openai.ReasoningThinking, Echo: openai.EchoAlways, Schema: openai.SchemaNever},
	},
	{
		Name: vendorOpenRouter, BaseURL: "https://openrouter.ai/api/v1", KeyEnv: "OPENROUTER_API_KEY", Model: "anthropic/claude-sonnet-4.6",
		dialect: openai.Dialect{Reasoning: openai.ReasoningObject, Cache: openai.CacheControl},
	},
	{
		Name: "qwen", BaseURL: "https://dashscope.aliyuncs.com/compatible-mode/v1", baseURLEnv: "DASHSCOPE_BASE_URL",
		KeyEnv: "DASHSCOPE_API_KEY", Model: "qwen3.8-max",
		makes:   []string{"qwen*-max*", "qwen*-plus*", "qwen*-flash*", "qwen*-turbo*"},
		dialect: openai.Dialect{Reasoning: openai.ReasoningEnableThinking, Schema: openai.SchemaNever},
	},
	{
		Name: "qwen-intl", BaseURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
		KeyEnv: "DASHSCOPE_API_KEY", onlyByName: true, Model: "qwen3.8-max",
		dialect: openai.Dialect{Reasoning: openai.ReasoningEnableThinking, Schema: openai.SchemaNever},
	},
	{Name: "together", BaseURL: "https://api.together.xyz/v1", KeyEnv: "TOGETHER_API_KEY", Model: "zai-org/GLM-5.3"},
	{
		Name: vendorVercel, BaseURL: "https://ai-gateway.vercel.sh/v1", KeyEnv: "AI_GATEWAY_API_KEY", Model: "anthropic/claude-sonnet-4.6",
		dialect: openai.Dialect{Reasoning: openai.ReasoningObject, Cache: openai.CacheGateway},
	},
	{Name: "xai", BaseURL: "https://api.x.ai/v1", KeyEnv: "XAI_API_KEY", Model: "grok-4.5", makes: []string{"grok-*"}},
	{Name: vendorCustom},
}

// VendorNames returns the name of every vendor, sorted.
func (c Catalog) VendorNames() []string {
	var names []string
	for _, v := range slices.Concat(c.Custom, builtIn) {
		names = append(names, v.Name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// KeyVariables returns every environment variable that may hold a vendor's
// key, sorted, so that they can be kept from child processes.
func (c Catalog) KeyVariables() []string {
	var names []string
	for _, v := range slices.Concat(c.Custom, builtIn) {
		names = append(names, v.keyVariables()...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Moved reports whether a variable such as OPENAI_BASE_URL or OLLAMA_HOST
// replaces the provider's own address.
func (c Catalog) Moved(provider string) bool {
	v, err := c.vendor(provider)
	return err == nil && c.getenv(v.baseURLEnv) != ""
}

func (c Catalog) vendor(name string) (Vendor, error) {
	v, isBuiltIn := find(builtIn, name)
	row, isCustom := find(c.Custom, name)
	if !isBuiltIn && !isCustom {
		return Vendor{}, fmt.Errorf("unknown provider %q; %s", name,
			suggest.Hint(name, c.VendorNames(), "use one of "+list(c.VendorNames())+", or give "+option.BaseURL.String()))
	}
	v.Name, v.KeyCommand, v.Headers, v.Price, v.Models = name, row.KeyCommand, row.Headers, row.Price, row.Models
	v.API, v.Model = cmp.Or(row.API, v.API), cmp.Or(row.Model, v.Model)
	if row.BaseURL != "" {
		v.BaseURL, v.baseURLEnv = row.BaseURL, ""
	}
	if row.KeyEnv != "" {
		v.KeyEnv, v.otherKeyEnv, v.tokenEnv, v.headerEnvs = row.KeyEnv, "", "", nil
	}
	return v, nil
}

func find(vendors []Vendor, name string) (Vendor, bool) {
	for _, v := range vendors {
		if v.Name == name {
			return v, true
		}
	}
	return Vendor{}, false
}

func (v Vendor) keyVariables() []string {
	return slices.DeleteFunc([]string{v.KeyEnv, v.otherKeyEnv, v.tokenEnv}, func(name string) bool { return name == "" })
}

func (v Vendor) made(model string) bool { return matchesAny(v.makes, model) }

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
