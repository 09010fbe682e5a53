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

	// The fields below are only for the built-in vendors.

	otherKeyEnv string      // is read if KeyEnv is not set
	tokenEnv    string      // is read last, and sent as a bearer token; setting it selects no vendor
	baseURLEnv  string      // replaces BaseURL
	headerEnvs  []headerEnv // the variables for headers that the vendor's own SDK reads
	// onlyByName keeps a key from selecting the vendor when no model is named,
	// because the variable may be set for another purpose.
	onlyByName bool

	// hosts and regionalHosts are patterns for the vendor's own hosts beside that of
	// BaseURL. The table of prices applies there, at a regional rate for the second.
	hosts, regionalHosts []string
	// route is set for a cloud, whose address and wire depend on the model.
	route func(c Catalog, model string, hasAddress bool) (route, error)
	// ownModels has patterns for the models that select this vendor by their bare
	// name. Open models, which a user may well mean to run locally, must not match.
	ownModels []string
	// dialect is how the vendor departs from OpenAI's wires, if it speaks one.
	dialect openai.Dialect
}

// A headerEnv is a variable that holds the value of one header. If header is empty,
// the variable holds a "Name: value" on each line.
type headerEnv struct{ variable, header string }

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

// vendor returns a vendor's built-in row, with the changes of its custom row.
func (c Catalog) vendor(name string) (Vendor, error) {
	v, isBuiltIn := find(builtIn, name)
	row, isCustom := find(c.Custom, name)
	if !isBuiltIn && !isCustom {
		return Vendor{}, fmt.Errorf("unknown provider %q; %s", name,
			suggest.Hint(name, c.VendorNames(), "use one of "+list(c.VendorNames())+", or give "+option.BaseURL.String()))
	}
	v.Name = name
	v.API = cmp.Or(row.API, v.API)
	v.Model = cmp.Or(row.Model, v.Model)
	v.KeyCommand = row.KeyCommand
	v.Headers = row.Headers
	v.Price = row.Price
	v.Models = row.Models
	if row.BaseURL != "" {
		v.BaseURL = row.BaseURL
		v.baseURLEnv = ""
	}
	if row.KeyEnv != "" { // then none of the vendor's usual credentials may be sent
		v.KeyEnv = row.KeyEnv
		v.otherKeyEnv = ""
		v.tokenEnv = ""
		v.headerEnvs = nil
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

func (v Vendor) ownsModel(model string) bool { return matchesAny(v.ownModels, model) }

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}
