package catalog

import (
	_ "embed"
	"strconv"
	"strings"

	"agentctl/pkg/llm"
)

//go:generate go run -C generate . ../models.tsv

// table is searched as text, so that no run pays for parsing it.
//
//go:embed models.tsv
var table string

// facts are one row of the table. Zero is unknown.
type facts struct {
	contextWindow, outputLimit int
	price                      *llm.Price
}

// KnownModels returns every model of the built-in table as "provider/model".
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
			model, _, _ := strings.Cut(rest, "\t")
			models = append(models, model)
		}
	}
	return models
}

// lookUp finds a model by its name, or by the alias that leaves out its date,
// as "claude-haiku-4-5" does. No other likeness counts: prices differ too much.
func lookUp(vendor, model string) facts {
	start := "\n" + vendor + "\t" + model
	_, rest, found := strings.Cut(table, start+"\t")
	if !found {
		_, dated, _ := strings.Cut(table, start+"-20")
		var date string
		date, rest, _ = strings.Cut(dated, "\t")
		if len(date) != len("YYMMDD") || strings.Trim(date, "0123456789") != "" {
			return facts{}
		}
	}
	row, _, _ := strings.Cut(rest, "\n")
	var numbers [6]float64
	for i, field := range strings.SplitN(strings.TrimSuffix(row, "\r"), "\t", len(numbers)) {
		numbers[i], _ = strconv.ParseFloat(field, 64)
	}
	result := facts{contextWindow: int(numbers[0]), outputLimit: int(numbers[1])}
	if price := priceOf([4]float64(numbers[2:])); price.Input > 0 && price.Output > 0 {
		result.price = price
	}
	return result
}
