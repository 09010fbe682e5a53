package catalog

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/suggest"
)

// A ModelRow describes one model of a [Vendor], such as a gateway's alias or a
// deployment on Azure.
type ModelRow struct {
	Name string `yaml:"name" json:"name"`
	// Like is a "provider/model" of the built-in table, which gives what the row leaves out.
	Like          string `yaml:"like,omitempty" json:"like,omitempty"`
	Price         *Price `yaml:"price,omitempty" json:"price,omitempty"`
	ContextWindow int    `yaml:"context-window,omitempty" json:"context-window,omitempty"`
}

func (m ModelRow) facts() facts {
	vendor, model, _ := strings.Cut(m.Like, "/")
	return lookUp(vendor, model)
}

func (m ModelRow) check(vendor string) error {
	switch {
	case m.Name == "":
		return fmt.Errorf("a model of provider %q has no name; give it one", vendor)
	case m.ContextWindow < 0:
		return fmt.Errorf("the model %s/%s has a negative context-window; give a number of tokens", vendor, m.Name)
	case m.Like != "" && m.facts() == facts{}:
		return fmt.Errorf("the model %s/%s is like %q, which is not in the table; %s", vendor, m.Name, m.Like,
			suggest.Hint(m.Like, KnownModels(), "name one as PROVIDER/MODEL, from `agentctl models`"))
	}
	return nil
}

// describe returns all that is known of a model, but for its Provider. The
// choice comes first, then the model's row, the vendor's row and the table.
func (s server) describe(name string) llm.Model {
	var row ModelRow
	if i := slices.IndexFunc(s.vendor.Models, func(m ModelRow) bool { return m.Name == name }); i >= 0 {
		row = s.vendor.Models[i]
	}
	var known facts
	if row.Like != "" {
		known = row.facts()
	} else if s.listedAs != "" {
		known = lookUp(s.listedAs, name)
	}
	// Anthropic's wire needs a limit, which is the model's own whoever serves it.
	if s.api == apiAnthropic && known.outputLimit == 0 {
		known.outputLimit = lookUp(vendorAnthropic, name).outputLimit
	}

	listPrice := known.price(s.tier, s.regional)
	rowPrice := (*llm.Price)(row.Price)
	if rowPrice == nil && row.Like != "" {
		rowPrice = listPrice
	}
	return llm.Model{
		Vendor:          s.vendor.Name,
		Name:            name,
		ContextWindow:   cmp.Or(row.ContextWindow, known.contextWindow),
		MaxOutputTokens: known.outputLimit,
		Price:           cmp.Or(s.price, rowPrice, (*llm.Price)(s.vendor.Price), listPrice),
		NoImages:        known.has(noteNoImages),
		NoPDFs:          known.has(noteNoPDFs) || s.api == apiOllama,
	}
}
