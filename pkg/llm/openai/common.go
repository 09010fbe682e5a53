package openai

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net/http"
	"slices"
	"strings"

	goopenai "github.com/sashabaranov/go-openai"
	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

// schemaName is what the API is told to call the answer's schema.
const schemaName = "answer"

func listModels(ctx context.Context, client *wire.Client) ([]string, error) {
	list, err := wire.WithHTTPClient(ctx, client, func(httpClient *http.Client) (goopenai.ModelsList, error) {
		config := goopenai.DefaultConfig("")
		config.BaseURL, config.HTTPClient = "http://endpoint", httpClient
		return goopenai.NewClientWithConfig(config).ListModels(ctx)
	})
	var names []string
	for _, model := range list.Models {
		names = append(names, model.ID)
	}
	return names, err
}

// sendsSchema reports whether the server is asked to enforce the answer's schema.
func (d Dialect) sendsSchema(req *wire.Request) bool {
	switch {
	case len(req.Schema) == 0, d.Schema == SchemaNever:
		return false
	case d.Schema == SchemaWithTools:
		return gjson.GetBytes(req.Schema, "type").Str == "object" && req.Try(wire.Schema)
	}
	return len(req.Tools) == 0 && req.Try(wire.Schema)
}

// isStrict reports whether strict mode takes schema. Outside that mode a schema
// only guides the model.
func isStrict(root gjson.Result) bool {
	return root.Get("type").Str == "object" && !root.Get("anyOf").Exists() && wire.EverySchema(root, func(schema gjson.Result) bool {
		typed := schema.Get("type").Exists() || schema.Get("$ref").Exists() || schema.Get("anyOf").Exists()
		return typed && len(schema.Get("required").Array()) == len(schema.Get("properties").Map()) &&
			wire.Closed(schema, "allOf", "oneOf", "not", "if", "dependentRequired", "dependentSchemas",
				"patternProperties", "propertyNames", "uniqueItems", "contains", "prefixItems")
	})
}

// effort returns the level to ask for, or "" to ask for none.
func (d Dialect) effort(req *wire.Request) string {
	index := slices.Index([]llm.Effort{llm.EffortLow, llm.EffortMedium, llm.EffortHigh}, req.Reasoning)
	switch {
	case req.Reasoning == llm.EffortOff:
		return req.Form(wire.ReasoningOff, "none", "minimal", "low", "")
	case req.Reasoning == llm.EffortXHigh, req.Reasoning == llm.EffortMax:
		return req.Form(wire.Effort, append(req.Efforts(), "")...)
	case index < 0:
		return string(req.Reasoning)
	}
	return req.Form(wire.Effort, slices.Compact([]string{cmp.Or(d.Efforts[index], string(req.Reasoning)), "high", ""})...)
}

// addService adds the members that bear on a call's price.
func (d Dialect) addService(out *wire.JSON, req *wire.Request) {
	if req.ServiceTier != "" {
		out.Add(`"service_tier":?`, string(req.ServiceTier))
	}
	const fewestCached = 512 // no vendor caches a shorter prompt
	shared, isShared := req.Shared()
	if d.Cache == CacheAutomatic || !req.GoesOn() && !isShared || req.EstimateTokens() < fewestCached || !req.Try(wire.CacheHints) {
		return
	}
	switch {
	case d.Cache == CacheKey && isShared:
		out.Add(`"prompt_cache_key":?`, cacheKey(req.System+shared.Text))
	case d.Cache == CacheKey:
		out.Add(`"prompt_cache_key":?`, conversationKey(req.Messages))
	case !req.GoesOn(): // the others would cache all of a request that never comes again
	case d.Cache == CacheGateway:
		out.Add(`"providerOptions":{"gateway":{"caching":"auto"}}`)
	case strings.Contains(req.Model, "claude"):
		out.Add(cacheMark)
	}
}

const cacheMark = `"cache_control":{"type":"ephemeral"}`

// marksShared reports whether the start that other conversations share must end in a cacheMark.
func (d Dialect) marksShared(req *wire.Request) bool {
	_, isShared := req.Shared()
	return isShared && d.Cache == CacheControl && strings.Contains(req.Model, "claude") && req.Try(wire.CacheHints)
}

// conversationKey is the same for all requests that start with the same message.
func conversationKey(messages []*llm.Message) string {
	if len(messages) == 0 {
		return cacheKey("")
	}
	return cacheKey(messages[0].Text)
}

func cacheKey(text string) string {
	const sample = 1024
	digest := sha256.Sum256(fmt.Append(nil, len(text), text[:min(len(text), sample)], text[max(0, len(text)-sample):]))
	return hex.EncodeToString(digest[:16])
}

// root takes a base URL that names a whole endpoint.
func root(path string) string { return wire.Without("/chat/completions", "/responses")(path) }

// partForms holds one wire's templates for the parts of a message.
type partForms struct {
	text, image, pdf string
	marksShared      bool
}

func (f partForms) userMessage(turn wire.Turn) (wire.JSON, error) {
	for _, file := range turn.Files {
		if !wire.AnyFile(file) {
			return nil, wire.Unsupported(file)
		}
	}
	out := wire.Format(`{"role":"user","content":`)
	shared, own := turn.Parts()
	isMarked := f.marksShared && turn.EndsShared()
	if len(shared.Files) == 0 && !isMarked { // so its text already starts with all that is shared
		f.addContent(&out, turn.Text, turn.Files)
		out.Add(`}`)
		return out, nil
	}
	out.Add(`[`)
	f.addParts(&out, "", shared.Files)
	f.addParts(&out, shared.Text, nil)
	if isMarked {
		out = out[:len(out)-1] // reopens the last part
		out.Add(cacheMark + "}")
	}
	f.addParts(&out, own.Text, own.Files)
	out.Add(`]}`)
	return out, nil
}

// addContent adds a string, or a list of parts if there are files.
func (f partForms) addContent(out *wire.JSON, text string, files []llm.File) {
	if len(files) == 0 {
		out.Add(`?`, text)
		return
	}
	out.Add(`[`)
	f.addParts(out, text, files)
	out.Add(`]`)
}

func (f partForms) addParts(out *wire.JSON, text string, files []llm.File) {
	if text != "" {
		out.Add(f.text, text)
	}
	for _, file := range files {
		if wire.IsPDF(file) {
			out.Add(f.pdf, cmp.Or(file.Name, "document.pdf"), wire.DataURL(file))
		} else {
			out.Add(f.image, wire.DataURL(file))
		}
	}
}

// readUsage reads a usage object whose counts have the given names.
func readUsage(report gjson.Result, input, output string) *llm.Usage {
	if !report.Get(input).Exists() && !report.Get(output).Exists() {
		return nil
	}
	usage := &llm.Usage{
		InputTokens:  wire.Int(report, input),
		OutputTokens: wire.Int(report, output),
		CachedTokens: cmp.Or(wire.Int(report, input+"_details.cached_tokens"), wire.Int(report, "prompt_cache_hit_tokens"),
			wire.Int(report, "cache_read_input_tokens"), wire.Int(report, "cached_tokens")),
		CacheWriteTokens: cmp.Or(wire.Int(report, input+"_details.cache_write_tokens"), wire.Int(report, "cache_creation_input_tokens")),
		ReportedCost:     readCost(report),
	}
	// Some vendors count reasoning beside the output, which shows in the total.
	reasoning := wire.Int(report, output+"_details.reasoning_tokens")
	if usage.InputTokens+usage.OutputTokens+reasoning == wire.Int(report, "total_tokens") {
		usage.OutputTokens += reasoning
	}
	return usage
}

// readCost reads what gateways and xAI add to a usage object.
func readCost(report gjson.Result) float64 {
	const ticksPerDollar, plausible = 1e10, 1e6
	cost := cmp.Or(report.Get("cost").Num, report.Get("cost.total_cost").Num, report.Get("cost_in_usd_ticks").Num/ticksPerDollar)
	if report.Get("is_byok").Bool() { // the cost is the gateway's fee, and the vendor bills the rest
		upstream := report.Get("cost_details.upstream_inference_cost").Num
		if upstream == 0 {
			return 0
		}
		cost += upstream
	}
	if cost < 0 || !(cost < plausible) {
		return 0
	}
	return cost
}
