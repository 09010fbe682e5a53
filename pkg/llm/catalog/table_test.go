package catalog_test

import (
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/catalog"
)

// keyed resolves a choice without a key in any variable.
func keyed(t *testing.T, choice catalog.Choice) llm.Model {
	t.Helper()
	c, _ := newCatalog(env{"AWS_REGION": "r", "GOOGLE_CLOUD_PROJECT": "p", "AZURE_OPENAI_ENDPOINT": "https://r.test"})
	c.Custom[0].Models = []catalog.ModelRow{
		{Name: "smart", Like: "anthropic/claude-haiku-4-5"},
		{Name: "cheap", Like: "anthropic/claude-haiku-4-5", Price: &catalog.Price{Input: 5, Output: 6}, ContextWindow: 9},
	}
	choice.Header = http.Header{"Authorization": {"Bearer k"}}
	return resolve(t, c, choice).Model
}

func TestFacts(t *testing.T) {
	haiku, own := &llm.Price{Input: 1, Output: 5, CacheRead: 0.1, CacheWrite: 1.25}, &llm.Price{Input: 7, Output: 8}
	for _, tt := range []struct {
		choice catalog.Choice
		window int
		price  *llm.Price
	}{
		{catalog.Choice{Model: "claude-haiku-4-5"}, 200_000, haiku},
		{catalog.Choice{Model: "openrouter/anthropic/claude-haiku-4.5"}, 200_000, haiku},
		{catalog.Choice{Model: "claude-haiku-4-5", Price: own}, 200_000, own},
		{catalog.Choice{Model: "claude-haiku-4"}, 0, nil},
		{catalog.Choice{Model: "claude-haiku-4-5", Provider: "anthropic", BaseURL: "http://one.test"}, 0, nil},
		{catalog.Choice{Model: "corp/claude-haiku-4-5"}, 0, &llm.Price{Input: 1, Output: 2}},
		{catalog.Choice{Model: "corp/smart"}, 200_000, haiku},
		{catalog.Choice{Model: "corp/cheap"}, 9, &llm.Price{Input: 5, Output: 6}},
		{catalog.Choice{Model: "corp/smart", BaseURL: "http://one.test"}, 0, nil},
	} {
		if m := keyed(t, tt.choice); m.ContextWindow != tt.window || !cmp.Equal(m.Price, tt.price) {
			t.Errorf("%+v: got %d and %v, want %d and %v", tt.choice, m.ContextWindow, m.Price, tt.window, tt.price)
		}
	}
}

func TestPriceFollowsLengthTierAndRegion(t *testing.T) {
	for _, tt := range []struct {
		choice catalog.Choice
		tokens int
		want   float64
	}{
		{catalog.Choice{}, 272_000, 0.544},
		{catalog.Choice{}, 400_000, 1.6},
		{catalog.Choice{ServiceTier: llm.TierFlex}, 400_000, 0.8},
		{catalog.Choice{ServiceTier: llm.TierPriority}, 100_000, 0.4},
		{catalog.Choice{BaseURL: "https://eu.api.openai.com/v1"}, 400_000, 1.76},
	} {
		tt.choice.Model = "openai/gpt-6.1-sol"
		if got := keyed(t, tt.choice).Price.Cost(llm.Usage{InputTokens: tt.tokens}); math.Abs(got-tt.want) > 1e-9 {
			t.Errorf("%d tokens with %+v cost %v, want %v", tt.tokens, tt.choice, got, tt.want)
		}
	}
}

func TestFilesThatAModelTakes(t *testing.T) {
	for model, want := range map[string][2]bool{
		"claude-opus-5": {true, true}, "deepseek-v4-pro": {false, false}, "ollama/m": {true, false}, "corp/unknown": {true, true},
	} {
		if m := keyed(t, catalog.Choice{Model: model}); [2]bool{m.Takes("image/png"), m.Takes("application/pdf")} != want {
			t.Errorf("%s is %+v", model, m)
		}
	}
}

// After `make prices`, this finds a default model that its vendor has retired.
func TestDefaultModelsAreCurrent(t *testing.T) {
	c, n := newCatalog(nil)
	known := catalog.KnownModels()
	for _, vendor := range (catalog.Catalog{}).VendorNames() {
		if slices.Contains([]string{"azure", "custom", "ollama"}, vendor) { // they have no default
			continue
		}
		if models, err := c.Models(t.Context(), catalog.Choice{Provider: vendor}); len(models) == 0 || len(n.requests) > 0 {
			t.Fatalf("Models(%s): %v after %d requests", vendor, err, len(n.requests))
		}
		if m := keyed(t, catalog.Choice{Provider: vendor}); m.Price == nil || m.ContextWindow == 0 || !slices.Contains(known, vendor+"/"+m.Name) {
			t.Errorf("the default model of %s, %s, is retired or not in the table", vendor, m.Name)
		}
	}
}

func TestModelsInTheDocsAreCurrent(t *testing.T) {
	known := catalog.KnownModels()
	vendors := slices.DeleteFunc(catalog.Catalog{}.VendorNames(), func(name string) bool { return name == "ollama" })
	named := regexp.MustCompile(`(?:-m|--model|--fallback|model:|like:|MODEL:|MODEL=) ?["']?((?:` + strings.Join(vendors, "|") + `)/[a-z][\w./:@-]*\w)`)
	found := 0
	for _, pattern := range []string{"README.md", "action.yml", "docs/*.md", "examples/*.*", "examples/*/*.*"} {
		paths, _ := filepath.Glob(filepath.Join("../../..", pattern))
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			for _, match := range named.FindAllStringSubmatch(string(text), -1) {
				if found++; !slices.Contains(known, match[1]) {
					t.Errorf("%s names %s, which is retired or not in the table", path, match[1])
				}
			}
		}
	}
	if found < 5 {
		t.Errorf("found only %d names", found)
	}
}
