package catalog

import (
	"cmp"
	"context"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/ollama"
	"agentctl/pkg/llm/transport"
)

// A Catalog resolves names. The zero value knows the built-in vendors and
// reads the process's environment.
type Catalog struct {
	Custom []Vendor            // adds vendors, or changes built-in ones
	Getenv func(string) string // nil means os.Getenv
	// RunKeyCommand returns what a key command printed. It is first called when
	// a request needs the key. Nil refuses key commands.
	RunKeyCommand func(ctx context.Context, command string) (string, error)
	// ExpectKeyCommand, if set, is called by Resolve with each key command that
	// RunKeyCommand may later be given.
	ExpectKeyCommand func(command string)
	// KeyOptional lets Resolve do without a key, for a caller that will not call the model.
	KeyOptional bool

	IdleTimeout time.Duration     // as in llm.Endpoint
	Transport   http.RoundTripper // as in llm.Endpoint; it may be an [Observer]
}

// An Observer is a transport that must also see what comes of each model call.
type Observer interface {
	http.RoundTripper
	// Observe returns the Provider to use in place of one that sends through it.
	Observe(llm.Provider) llm.Provider
}

// A Choice is what the user said about the model. Every field may be empty.
type Choice struct {
	Provider    string
	Model       string // "provider/model" or a bare name; with Provider, only a name
	BaseURL     string
	API         string // one of [APIs]
	KeyCommand  string
	Header      http.Header
	Price       *llm.Price
	ServiceTier llm.ServiceTier // one of [ServiceTiers]
}

// Resolved is a model that is ready to call, and how it is reached.
type Resolved struct {
	Model       llm.Model
	API         string
	BaseURL     string // as the user gave it, so it may hold credentials
	ServiceTier llm.ServiceTier

	hasKeyCommand bool // Prepare must then send no request, which would run it early
}

// Prepare starts what the first call would have to wait for, and returns at
// once: the connection, and Ollama's description of the model.
func (r Resolved) Prepare(ctx context.Context) {
	if provider, ok := r.Model.Provider.(*ollama.Provider); ok && !r.hasKeyCommand {
		go provider.Prepare(ctx, r.Model.Name)
	} else {
		transport.Preconnect(ctx, r.BaseURL)
	}
}

// Resolve returns the chosen model. It asks a server only when the choice
// leaves the model open, or names one that only a local Ollama could know.
func (c Catalog) Resolve(ctx context.Context, choice Choice) (Resolved, error) {
	vendor, name, err := c.choose(ctx, choice)
	if err != nil {
		return Resolved{}, err
	}
	name = cmp.Or(name, vendor.Model)
	server, err := c.locate(vendor, choice, name)
	if err != nil {
		return Resolved{}, err
	}
	if err := server.checkKey(); err != nil && !c.KeyOptional {
		return Resolved{}, err
	}
	if name == "" {
		name, err = server.onlyModel(ctx)
		if err != nil {
			return Resolved{}, err
		}
	}
	model := server.describe(name)
	model.Provider = server.provider(model)
	if observer, ok := c.Transport.(Observer); ok {
		model.Provider = observer.Observe(model.Provider)
	}
	return Resolved{
		Model: model, API: server.api, BaseURL: server.endpoint.BaseURL, ServiceTier: server.tier,
		hasKeyCommand: server.endpoint.RenewKey != nil,
	}, nil
}

// Offline returns r's model with a Provider that encodes requests just as
// r's would, but has no key and sends them through transport. r needs no Provider.
func Offline(r Resolved, transport http.RoundTripper) (llm.Model, error) {
	if err := checkAPI(r.API); err != nil {
		return llm.Model{}, err
	}
	vendor, _ := find(builtIn, r.Model.Vendor)
	endpoint := llm.Endpoint{BaseURL: r.BaseURL, Transport: transport}
	server := server{vendor: vendor, api: r.API, tier: r.ServiceTier, endpoint: endpoint}
	r.Model.MaxOutputTokens = cmp.Or(r.Model.MaxOutputTokens, server.describe(r.Model.Name).MaxOutputTokens)
	r.Model.Provider = server.provider(r.Model)
	return r.Model, nil
}

// A ModelInfo describes one model of a vendor.
type ModelInfo struct {
	Provider      string     `json:"provider"`
	Model         string     `json:"model"`
	ContextWindow int        `json:"contextWindow,omitempty"` // 0 if unknown
	Price         *llm.Price `json:"price"`                   // nil if unknown
}

// Models lists the chosen vendor's models: from its row and the built-in table,
// without a key, where those cover the server, and otherwise as the server reports them.
func (c Catalog) Models(ctx context.Context, choice Choice) ([]ModelInfo, error) {
	vendor, _, err := c.choose(ctx, choice)
	if err != nil {
		return nil, err
	}
	server := server{vendor: vendor, listedAs: vendor.Name, price: choice.Price, tier: choice.ServiceTier}
	// Locating a cloud takes a region or a project, which listing its models does not need.
	isUsualCloud := vendor.route != nil && vendor.BaseURL == "" && choice.BaseURL == ""
	if !isUsualCloud {
		server, err = c.locate(vendor, choice, vendor.Model)
		if err != nil {
			return nil, err
		}
	}
	var names []string
	for _, row := range server.vendor.Models {
		names = append(names, row.Name)
	}
	for _, name := range modelsInTable(server.listedAs) {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 {
		if err := server.checkKey(); err != nil {
			return nil, err
		}
		names, err = server.connect(llm.Model{}).Models(ctx)
		if err != nil {
			return nil, err
		}
	}
	models := make([]ModelInfo, len(names))
	for i, name := range names {
		model := server.describe(name)
		models[i] = ModelInfo{Provider: vendor.Name, Model: name, ContextWindow: model.ContextWindow, Price: model.Price}
	}
	return models, nil
}

func (c Catalog) getenv(name string) string {
	if name == "" {
		return ""
	}
	getenv := c.Getenv
	if getenv == nil {
		getenv = os.Getenv
	}
	return trim(getenv(name))
}

// trim removes what files and editors leave around a value.
func trim(value string) string { return strings.TrimSpace(strings.TrimPrefix(value, "\uFEFF")) }

// list names the first few of names in a message.
func list(names []string) string {
	const most = 20
	if len(names) > most {
		return strings.Join(names[:most], ", ") + ", ..."
	}
	return strings.Join(names, ", ")
}
