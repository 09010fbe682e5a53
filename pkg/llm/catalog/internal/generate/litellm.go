package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

// vendors maps LiteLLM's providers to ours. A provider is listed only if it is
// the same service at the same address: other regions have other prices.
var vendors = map[string]string{
	"anthropic":                  "anthropic",
	"azure":                      "azure",
	"bedrock_converse":           "bedrock",
	"bedrock_mantle":             "bedrock",
	"cerebras":                   "cerebras",
	"dashscope":                  "qwen-intl",
	"deepseek":                   "deepseek",
	"fireworks_ai":               "fireworks",
	"gemini":                     "gemini",
	"groq":                       "groq",
	"mistral":                    "mistral",
	"moonshot":                   "moonshot",
	"openai":                     "openai",
	"openrouter":                 "openrouter",
	"qwen_ai_platform":           "qwen",
	"together_ai":                "together",
	"vertex_ai-anthropic_models": "vertex",
	"vertex_ai-language-models":  "vertex",
	"vertex_ai":                  "vertex",
	"xai":                        "xai",
}

// An entry is one model. Its keys are made up of parts, so no struct can list them.
type entry map[string]any

func (e entry) number(key string) float64 {
	n, _ := e[key].(float64)
	return n
}

func (e entry) text(key string) string {
	s, _ := e[key].(string)
	return s
}

func (t table) addLiteLLM(source string) error {
	data, err := load(source)
	if err != nil {
		return err
	}
	var entries map[string]entry
	if err := json.Unmarshal(data, &entries); err != nil {
		return fmt.Errorf("%s: %w", source, err)
	}
	missing := maps.Clone(vendors)
	// A name may come with and without its provider. The longer form goes last, and wins.
	shortestFirst := func(a, b string) int { return cmp.Or(len(a)-len(b), cmp.Compare(a, b)) }
	for _, key := range slices.SortedFunc(maps.Keys(entries), shortestFirst) {
		e := entries[key]
		provider := e.text("litellm_provider")
		prefix, _, _ := strings.Cut(provider, "-")
		name := strings.TrimPrefix(key, prefix+"/")
		chats := e.text("mode") == "chat" || e.text("mode") == "responses"
		if chats && vendors[provider] != "" && reachable(provider, name, e) {
			delete(missing, provider)
			t[vendors[provider]+"\t"+name] = e.row()
		}
	}
	if len(missing) > 0 {
		return fmt.Errorf("%s no longer lists %v", source, slices.Sorted(maps.Keys(missing)))
	}
	return nil
}

func load(source string) ([]byte, error) {
	if !strings.Contains(source, "://") {
		return os.ReadFile(source)
	}
	response, err := http.Get(source)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answered %s", source, response.Status)
	}
	return io.ReadAll(response.Body)
}

// reachable leaves out names that are only LiteLLM's keys for a price, and
// models on APIs that agentctl does not speak.
func reachable(provider, name string, e entry) bool {
	switch vendors[provider] {
	case "fireworks":
		return strings.HasPrefix(name, "accounts/")
	case "together", "groq", "openrouter":
		return strings.Contains(name, "/")
	case "vertex":
		return (strings.HasPrefix(name, "gemini-") || strings.HasPrefix(name, "claude-")) && !strings.Contains(name, "/")
	}
	if provider == "bedrock_converse" { // only by an inference profile or with a version, which lead to bedrock-runtime
		onRuntime := strings.Contains(name, ":") || strings.Contains(name, ".openai.") || strings.Contains(name, ".xai.")
		routed := strings.Contains(name, ".anthropic.") || onRuntime && e["supported_endpoints"] != nil
		return routed && !strings.Contains(name, "/")
	}
	return !strings.Contains(name, "/") && !strings.HasPrefix(name, "ft:")
}

func (e entry) row() row {
	r := row{
		window: e.number("max_input_tokens"), output: e.number("max_output_tokens"),
		regional: max(e.number("regional_endpoint_uplift_multiplier"), e.number("regional_processing_uplift_multiplier_us"),
			e.number("regional_processing_uplift_multiplier_eu")),
		prices: [3]string{e.price(""), e.price("_flex"), e.price("_priority")},
	}
	retirement := e.text("deprecation_date")
	for _, note := range []struct {
		name    string
		applies bool
	}{
		{"retired", retirement != "" && retirement <= time.Now().Format(time.DateOnly)},
		{"no-images", e["supports_vision"] == false},
		{"no-pdfs", e["supports_pdf_input"] == false || e["supports_pdf_input"] == nil && e["supports_vision"] == false},
		{"short-path", e.text("litellm_provider") == "bedrock_mantle" && e["use_openai_responses_path"] != true},
	} {
		if note.applies {
			r.notes = append(r.notes, note.name)
		}
	}
	return r
}

var longPrompt = regexp.MustCompile(`^input_cost_per_token(_above_(\d+)k_tokens)$`)

// price returns the rates of the service tier whose keys end in tier.
func (e entry) price(tier string) string {
	if ranges, ok := e["tiered_pricing"].([]any); ok && tier == "" {
		return rangedPrice(ranges)
	}
	price := e.rates(tier, 1)
	long := map[int]string{} // by the size of prompt above which they apply
	for key := range e {
		if match := longPrompt.FindStringSubmatch(key); match != nil {
			thousands, _ := strconv.Atoi(match[2])
			// Where a tier lists no rates for long prompts, it changes them as it does the others.
			factor := e.number("input_cost_per_token"+tier) / e.number("input_cost_per_token")
			long[thousands*1000] = cmp.Or(e.rates(match[1]+tier, 1), e.rates(match[1], factor))
		}
	}
	for _, after := range slices.Sorted(maps.Keys(long)) {
		if price != "" && long[after] != "" {
			price += fmt.Sprintf(">%d:%s", after, long[after])
		}
	}
	return price
}

func rangedPrice(ranges []any) (price string) {
	for i, item := range ranges {
		part, _ := item.(map[string]any)
		bounds, _ := part["range"].([]any)
		rates := entry(part).rates("", 1)
		if len(bounds) == 0 || rates == "" {
			return ""
		}
		if i > 0 {
			price += fmt.Sprintf(">%.0f:", bounds[0])
		}
		price += rates
	}
	return price
}

func (e entry) rates(suffix string, factor float64) string {
	rate := func(key string) float64 { return e.number(key+suffix) * 1e6 * factor }
	return rates(rate("input_cost_per_token"), rate("output_cost_per_token"),
		rate("cache_read_input_token_cost"), rate("cache_creation_input_token_cost"))
}
