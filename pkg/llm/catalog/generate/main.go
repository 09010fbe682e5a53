// Command generate writes the catalog's table of models from Catwalk
// (charm.land/catwalk), which Charmbracelet publishes under the MIT licence.
// It is a module of its own so that agentctl does not depend on Catwalk.
package main

import (
	"log"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"

	"charm.land/catwalk/pkg/catwalk"
	"charm.land/catwalk/pkg/embedded"
)

// vendors maps Catwalk's providers to ours. A provider is listed only if it is
// the same service at the same address: other regions have other prices.
var vendors = map[catwalk.InferenceProvider]string{
	"alibaba-singapore": "qwen-intl",
	"anthropic":         "anthropic",
	"azure":             "azure",
	"cerebras":          "cerebras",
	"deepseek":          "deepseek",
	"fireworks":         "fireworks",
	"gemini":            "gemini",
	"groq":              "groq",
	"moonshot":          "moonshot",
	"openai":            "openai",
	"openrouter":        "openrouter",
	"vercel":            "vercel",
	"xai":               "xai",
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: generate FILE")
	}
	var rows []string
	for _, provider := range embedded.GetAll() {
		vendor, ok := vendors[provider.ID]
		if !ok {
			continue
		}
		delete(vendors, provider.ID)
		for _, model := range provider.Models {
			rows = append(rows, row(vendor, model))
		}
	}
	if len(vendors) > 0 {
		log.Fatalf("Catwalk no longer lists %v", vendors)
	}
	slices.Sort(rows)
	table := "# Code generated from charm.land/catwalk; DO NOT EDIT. See LICENSE.catwalk.\n" +
		"# vendor, model, context window, output limit, then dollars for a million tokens\n" +
		"# of input, output, cache reads and cache writes. An empty field is unknown.\n" +
		strings.Join(slices.Compact(rows), "")
	if err := os.WriteFile(os.Args[1], []byte(table), 0o644); err != nil {
		log.Fatal(err)
	}
}

func row(vendor string, model catwalk.Model) string {
	fields := []string{vendor, model.ID}
	read, write := cachePrices(model)
	for _, number := range []float64{
		float64(model.ContextWindow), float64(model.DefaultMaxTokens),
		model.CostPer1MIn, model.CostPer1MOut, read, write,
	} {
		field := "" // Catwalk writes 0 both for "free" and for "unknown"
		if number > 0 {
			field = strconv.FormatFloat(math.Round(number*1e6)/1e6, 'f', -1, 64)
		}
		fields = append(fields, field)
	}
	return strings.Join(fields, "\t") + "\n"
}

// cachePrices sorts out Catwalk's two cache prices. "In" is meant to be the
// write and "out" the read, but some rows have the read in "in", with nothing
// or the plain output price in "out". So their sizes decide: a read costs less
// than plain input, and a write costs more.
func cachePrices(model catwalk.Model) (read, write float64) {
	for _, price := range []float64{model.CostPer1MInCached, model.CostPer1MOutCached} {
		if price > 0 && price < model.CostPer1MIn {
			read = price
		}
	}
	if model.CostPer1MInCached > model.CostPer1MIn {
		write = model.CostPer1MInCached
	}
	return read, write
}
