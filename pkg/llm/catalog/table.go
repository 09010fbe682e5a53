package catalog

import (
	"cmp"
	_ "embed"
	"math"
	"strconv"
	"strings"

	"agentctl/pkg/llm"
)

// table has a line for each model; its first lines name the columns. It is searched
// as text, so that no run pays for parsing it. `make prices` writes it.
//
//go:embed models.tsv
var table string

// facts are one row of the table. Zero is unknown.
type facts struct {
	contextWindow, outputLimit int
	notes                      string
	regionalFactor             float64
	standard, flex, priority   string // prices
}

// The notes of a row.
const (
	noteRetired   = "retired"
	noteNoImages  = "no-images"
	noteNoPDFs    = "no-pdfs"
	noteShortPath = "short-path" // on Bedrock it is under /v1, and not /openai/v1
)

func (f facts) has(note string) bool { return strings.Contains(f.notes, note) }

// KnownModels returns every current model of the built-in table as "provider/model".
func KnownModels() []string {
	var names []string
	for _, v := range builtIn {
		for _, model := range modelsInTable(v.Name) {
			names = append(names, v.Name+"/"+model)
		}
	}
	return names
}

func modelsInTable(vendor string) []string {
	var models []string
	for line := range strings.Lines(table) {
		if rest, ok := strings.CutPrefix(line, vendor+"\t"); ok {
			model, row, _ := strings.Cut(rest, "\t")
			if !parseFacts(row).has(noteRetired) {
				models = append(models, model)
			}
		}
	}
	return models
}

// lookUp finds a model by its name, or by the alias that leaves out its date,
// as "claude-haiku-4-5" does. No other likeness counts: prices differ too much.
func lookUp(vendor, model string) facts {
	if vendor == vendorOpenRouter || vendor == vendorVercel {
		if original := lookUpAtMaker(model); original.standard != "" {
			return original
		}
	}
	start := "\n" + vendor + "\t" + model
	_, row, found := strings.Cut(table, start+"\t")
	if !found {
		_, dated, _ := strings.Cut(table, start+"-20")
		var date string
		date, row, _ = strings.Cut(dated, "\t")
		if len(date) != len("YYMMDD") || strings.Trim(date, "0123456789") != "" {
			return facts{}
		}
	}
	return parseFacts(row)
}

// lookUpAtMaker reads a gateway's name for a closed model, which it sells at
// the maker's price. The makers' rows are the more current.
func lookUpAtMaker(model string) facts {
	maker, name, _ := strings.Cut(model, "/")
	switch maker {
	case vendorAnthropic:
		return lookUp(maker, strings.ReplaceAll(name, ".", "-"))
	case vendorOpenAI:
		return lookUp(maker, name)
	case "google":
		return lookUp("gemini", name)
	case "xai", "x-ai":
		return lookUp("xai", name)
	}
	return facts{}
}

func parseFacts(row string) facts {
	row, _, _ = strings.Cut(row, "\n")
	var fields [7]string
	copy(fields[:], strings.Split(strings.TrimSuffix(row, "\r"), "\t"))
	f := facts{notes: fields[2], standard: fields[4], flex: fields[5], priority: fields[6]}
	f.contextWindow, _ = strconv.Atoi(fields[0])
	f.outputLimit, _ = strconv.Atoi(fields[1])
	f.regionalFactor, _ = strconv.ParseFloat(fields[3], 64)
	return f
}

// price returns nil if it is unknown. An unknown flex price counts as the standard
// one, which it never exceeds.
func (f facts) price(tier llm.ServiceTier, regional bool) *llm.Price {
	text := f.standard
	switch tier {
	case llm.TierFlex:
		text = cmp.Or(f.flex, f.standard)
	case llm.TierPriority:
		text = f.priority
	}
	factor := 1.0
	if regional {
		factor = cmp.Or(f.regionalFactor, 1)
	}
	return parseRates(text, factor)
}

// parseRates reads "RATES", and any ">TOKENS:RATES" after it.
func parseRates(text string, factor float64) *llm.Price {
	if text == "" {
		return nil
	}
	text, long, _ := strings.Cut(text, ">")
	var numbers [4]float64
	for i, field := range strings.SplitN(text, ",", len(numbers)) {
		rate, _ := strconv.ParseFloat(field, 64)
		numbers[i] = math.Round(rate*factor*1e6) / 1e6
	}
	price := priceOf(numbers)
	after, long, _ := strings.Cut(long, ":")
	price.LongAfter, _ = strconv.Atoi(after)
	price.Long = parseRates(long, factor)
	return price
}
