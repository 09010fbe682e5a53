package catalog

import "agentctl/pkg/llm/openai"

// The vendors that other code refers to by name.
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

// builtIn is the table of vendors. To add one:
//
//  1. Add a row. For a server that copies OpenAI's chat API, Name, BaseURL, KeyEnv
//     and a default Model are enough; see "together". [Vendor] explains the other
//     fields, and [openai.Dialect] the ways in which such servers differ.
//  2. If LiteLLM lists its prices, add it to the map of vendors in internal/generate/litellm.go,
//     and run `make prices`. That downloads all prices anew, into models.tsv.
//  3. Run `make docs`, which writes docs/vendors.md from this table.
//
// A vendor with an API of its own also needs a wire: see package internal/wire in
// pkg/llm, and then add it to [APIs] and [server.connect].
var builtIn = []Vendor{
	{
		Name: vendorOpenAI, BaseURL: "https://api.openai.com/v1", baseURLEnv: "OPENAI_BASE_URL",
		KeyEnv: "OPENAI_API_KEY", Model: "gpt-6.1-sol", regionalHosts: []string{"*.api.openai.com"},
		headerEnvs: []headerEnv{
			{"OPENAI_ORG_ID", "OpenAI-Organization"}, {"OPENAI_PROJECT_ID", "OpenAI-Project"}, {"OPENAI_CUSTOM_HEADERS", ""},
		},
		ownModels: []string{"gpt-[0-9]*", "o[0-9]", "o[0-9]-*", "chatgpt-*", "codex-*", "ft:*"},
		dialect:   openai.Dialect{MaxCompletionTokens: true, Schema: openai.SchemaWithTools, Cache: openai.CacheKey},
	},
	{
		Name: vendorAnthropic, API: apiAnthropic, BaseURL: "https://api.anthropic.com", baseURLEnv: "ANTHROPIC_BASE_URL",
		KeyEnv: "ANTHROPIC_API_KEY", tokenEnv: "ANTHROPIC_AUTH_TOKEN", headerEnvs: []headerEnv{{"ANTHROPIC_CUSTOM_HEADERS", ""}},
		Model: "claude-sonnet-4-6", ownModels: []string{"claude-*"},
	},
	{
		Name: "gemini", API: apiGemini, BaseURL: "https://generativelanguage.googleapis.com", baseURLEnv: "GOOGLE_GEMINI_BASE_URL",
		KeyEnv: "GOOGLE_API_KEY", otherKeyEnv: "GEMINI_API_KEY", Model: "gemini-3.8-flash", ownModels: []string{"gemini-*"},
	},
	{
		Name: vendorOllama, API: apiOllama, BaseURL: "http://127.0.0.1:11434", baseURLEnv: "OLLAMA_HOST",
		KeyEnv: "OLLAMA_API_KEY", onlyByName: true,
	},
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
		ownModels: []string{"deepseek-chat", "deepseek-reasoner", "deepseek-v*-pro", "deepseek-v*-flash", "deepseek-flash"},
		dialect: openai.Dialect{
			Reasoning: openai.ReasoningThinking, Efforts: [3]string{"low", "high", "high"},
			Echo: openai.EchoAlways, Schema: openai.SchemaNever,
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
		ownModels: []string{"*stral*-latest", "*stral*-[0-9][0-9][0-9][0-9]"},
		dialect: openai.Dialect{
			NineCharIDs: true, NoUserAfterTool: true, DocumentURL: true,
			Efforts: [3]string{"high", "high", "high"}, Echo: openai.EchoThinkingPart, Cache: openai.CacheKey,
		},
	},
	{
		Name: "moonshot", BaseURL: "https://api.moonshot.ai/v1", KeyEnv: "MOONSHOT_API_KEY", Model: "kimi-k3",
		ownModels: []string{"kimi-*", "moonshot-*"},
		dialect:   openai.Dialect{Reasoning: openai.ReasoningThinking, Echo: openai.EchoAlways, Schema: openai.SchemaNever},
	},
	{
		Name: vendorOpenRouter, BaseURL: "https://openrouter.ai/api/v1", KeyEnv: "OPENROUTER_API_KEY",
		Model:   "anthropic/claude-sonnet-4.6",
		dialect: openai.Dialect{Reasoning: openai.ReasoningObject, Cache: openai.CacheControl},
	},
	{
		Name: "qwen", BaseURL: "https://dashscope.aliyuncs.com/compatible-mode/v1", baseURLEnv: "DASHSCOPE_BASE_URL",
		KeyEnv: "DASHSCOPE_API_KEY", Model: "qwen3.8-max",
		ownModels: []string{"qwen*-max*", "qwen*-plus*", "qwen*-flash*", "qwen*-turbo*"},
		dialect:   openai.Dialect{Reasoning: openai.ReasoningEnableThinking, Schema: openai.SchemaNever},
	},
	{
		Name: "qwen-intl", BaseURL: "https://dashscope-intl.aliyuncs.com/compatible-mode/v1",
		KeyEnv: "DASHSCOPE_API_KEY", onlyByName: true, Model: "qwen3.8-max",
		dialect: openai.Dialect{Reasoning: openai.ReasoningEnableThinking, Schema: openai.SchemaNever},
	},
	{Name: "together", BaseURL: "https://api.together.xyz/v1", KeyEnv: "TOGETHER_API_KEY", Model: "zai-org/GLM-5.3"},
	{
		Name: vendorVercel, BaseURL: "https://ai-gateway.vercel.sh/v1", KeyEnv: "AI_GATEWAY_API_KEY",
		Model:   "anthropic/claude-sonnet-4.6",
		dialect: openai.Dialect{Reasoning: openai.ReasoningObject, Cache: openai.CacheGateway},
	},
	{Name: "xai", BaseURL: "https://api.x.ai/v1", KeyEnv: "XAI_API_KEY", Model: "grok-4.5", ownModels: []string{"grok-*"}},
	{Name: vendorCustom},
}
