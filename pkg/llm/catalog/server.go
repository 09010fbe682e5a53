package catalog

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/anthropic"
	"agentctl/pkg/llm/gemini"
	"agentctl/pkg/llm/ollama"
	"agentctl/pkg/llm/openai"
	"agentctl/pkg/x/option"
	"agentctl/pkg/x/suggest"
)

const (
	apiChat      = "chat"
	apiResponses = "responses"
	apiAnthropic = "anthropic"
	apiGemini    = "gemini"
	apiOllama    = "ollama"
)

// APIs returns the names of the wires.
func APIs() []string { return []string{apiChat, apiResponses, apiAnthropic, apiGemini, apiOllama} }

func checkAPI(api string) error {
	if slices.Contains(APIs(), api) {
		return nil
	}
	return fmt.Errorf("unknown API %q; %s", api, suggest.Hint(api, APIs(), "use one of "+list(APIs())))
}

// A server is a vendor at one address.
type server struct {
	vendor      Vendor
	api         string
	host, model string // that it was located for
	endpoint    llm.Endpoint
	price       *llm.Price // the user's own
	tier        llm.ServiceTier

	listedAs    string // the vendor whose own service this is, if any: the table describes only those
	regional    bool   // it is one region of that service, which may cost more
	keyOptional bool
	bearerKey   bool // on a wire that has a header of its own for keys
}

// locate finds the server of a model, which may be empty.
func (c Catalog) locate(v Vendor, choice Choice, model string) (server, error) {
	address, err := c.givenAddress(v, choice)
	if err != nil {
		return server{}, err
	}
	usualAPI := v.API
	if v.route != nil && (address == nil || address.Path == "") {
		route, err := v.route(c, model, address != nil)
		if err != nil {
			return server{}, err
		}
		if address == nil {
			address, _ = url.Parse(route.origin)
		}
		address.Path, usualAPI = route.path, cmp.Or(v.API, route.api)
	}
	if address == nil {
		return server{}, fmt.Errorf("provider %q has no address; set %s", v.Name, cmp.Or(v.baseURLEnv, option.BaseURL.String()+", or base-url in its row of providers"))
	}
	if choice.BaseURL != "" && choice.BaseURL != v.BaseURL {
		v.Price, v.Models = nil, nil // they describe another server
	}

	s := server{vendor: v, host: address.Hostname(), model: model, price: choice.Price, tier: choice.ServiceTier}
	known, _ := find(builtIn, v.Name)
	s.listedAs, s.regional = known.ownerOf(address)
	s.keyOptional = choice.BaseURL != "" || (s.listedAs == "" || v.Name == vendorOllama) && v.KeyEnv == known.KeyEnv
	if v.Name == vendorAzure && usualAPI == "" && !isOpenAI(choice.API) && isClaudeOnAzure(address.Path, model) {
		usualAPI, address.Path = apiAnthropic, cmp.Or(address.Path, azureClaudePath)
	}
	if usualAPI == "" && (s.listedAs == vendorOpenAI || s.listedAs == vendorAzure) && !strings.Contains(address.Path, "/deployments/") {
		usualAPI = apiResponses
	}
	if s.api, err = s.pickAPI(choice, cmp.Or(usualAPI, apiChat)); err != nil {
		return server{}, err
	}
	// These two are usually named by their host alone.
	if address.Path == "" && s.listedAs == vendorAzure {
		address.Path = "/openai/v1"
	}
	if address.Path == "" && v.Name == vendorOllama && isOpenAI(s.api) {
		address.Path = "/v1"
	}

	s.endpoint = llm.Endpoint{BaseURL: address.String(), IdleTimeout: c.IdleTimeout, Transport: c.Transport}
	err = cmp.Or(s.checkTier(), c.authorize(&s, choice))
	return s, err
}

// ownerOf returns the vendor whose own service is at address, if v leads there.
func (v Vendor) ownerOf(address *url.URL) (name string, regional bool) {
	onHosts := func(patterns ...string) bool { return address.Scheme == "https" && matchesAny(patterns, address.Host) }
	switch {
	case v.Name == vendorAzure, v.Name == vendorOpenAI && onHosts("*.openai.azure.com", "*.cognitiveservices.azure.com", "*.services.ai.azure.com"):
		return vendorAzure, false
	case strings.HasPrefix(v.BaseURL+"/", address.Scheme+"://"+address.Host+"/"), onHosts(v.hosts...):
		return v.Name, false
	case onHosts(v.regionalHosts...):
		return v.Name, true
	}
	return "", false
}

// givenAddress returns nil if neither the user nor the vendor's row has one.
func (c Catalog) givenAddress(v Vendor, choice Choice) (*url.URL, error) {
	text, source := trim(choice.BaseURL), option.BaseURL.String()
	if text == "" {
		text, source = c.getenv(v.baseURLEnv), v.baseURLEnv
		if text != "" && v.Name == vendorOllama {
			text = ollamaURL(text)
		}
	}
	if text == "" {
		text, source = v.BaseURL, fmt.Sprintf("base-url of provider %q", v.Name)
	}
	if text == "" {
		return nil, nil
	}
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || (address.Scheme != "http" && address.Scheme != "https") {
		// The text is not shown: it may hold a password.
		return nil, fmt.Errorf("%s is not an HTTP address; write it like https://host/v1 or http://localhost:8080/v1", source)
	}
	address.Path = strings.TrimRight(address.Path, "/")
	return address, nil
}

// ollamaURL reads OLLAMA_HOST, where the scheme, host and port are all optional.
func ollamaURL(host string) string {
	host = strings.Trim(host, `"'`)
	if strings.Contains(host, "://") {
		return host
	}
	if host == "ollama.com" {
		return "https://" + host
	}
	address, path, _ := strings.Cut(host, "/")
	name, port, err := net.SplitHostPort(address)
	if err != nil {
		name, port = strings.Trim(address, "[]"), "11434"
	}
	if name == "" || net.ParseIP(name).IsUnspecified() { // the server's way to say "every address"
		name = "127.0.0.1"
	}
	return "http://" + net.JoinHostPort(name, port) + "/" + path
}

func (s server) pickAPI(choice Choice, usual string) (string, error) {
	api := cmp.Or(choice.API, usual)
	if err := checkAPI(api); err != nil {
		return "", err
	}
	spoken := api == usual || (isOpenAI(api) && isOpenAI(usual)) || (s.vendor.Name == vendorOllama && api != apiGemini)
	if !spoken && s.listedAs != "" && choice.BaseURL == "" && (s.vendor.route == nil || s.vendor.BaseURL == "") {
		return "", fmt.Errorf("provider %q does not speak the %s API at its usual address; drop %s, or give %s",
			s.vendor.Name, api, option.API, option.BaseURL)
	}
	return api, nil
}

// ServiceTiers returns the values of [Choice.ServiceTier].
func ServiceTiers() []string { return []string{string(llm.TierFlex), string(llm.TierPriority)} }

func (s server) checkTier() error {
	switch {
	case s.tier == "":
	case !slices.Contains(ServiceTiers(), string(s.tier)):
		return fmt.Errorf("unknown service tier %q; %s", s.tier, suggest.Hint(string(s.tier), ServiceTiers(), "use one of "+list(ServiceTiers())))
	case s.api == apiAnthropic, s.api == apiOllama:
		return fmt.Errorf("the %s API has no %s tier; drop %s", s.api, s.tier, option.ServiceTier)
	}
	return nil
}

func isOpenAI(api string) bool { return api == apiChat || api == apiResponses }

type client interface {
	llm.Provider
	Models(context.Context) ([]string, error)
}

// connect returns a client for model, which may be the zero Model.
func (s server) connect(model llm.Model) client {
	dialect := s.vendor.dialect
	if s.vendor.Name == vendorOpenAI && !s.vendor.made(model.Name) {
		dialect = openai.Dialect{} // another server, standing in through OpenAI's variables
	}
	if s.bearerKey {
		dialect.KeyHeader = ""
	}
	switch s.api {
	case apiResponses:
		return openai.NewResponses(s.endpoint, dialect)
	case apiAnthropic:
		return anthropic.New(s.endpoint, anthropic.Options{MaxOutputTokens: func(string) int { return model.MaxOutputTokens }, BearerKey: s.bearerKey})
	case apiGemini:
		return gemini.New(s.endpoint)
	case apiOllama:
		return ollama.New(s.endpoint)
	default:
		return openai.NewChat(s.endpoint, dialect)
	}
}

// provider returns a client that asks for the tier which model's price is for.
func (s server) provider(model llm.Model) llm.Provider {
	if s.tier == "" {
		return s.connect(model)
	}
	return inTier{s.connect(model), s.tier}
}

type inTier struct {
	llm.Provider
	tier llm.ServiceTier
}

func (p inTier) Generate(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
	req.ServiceTier = p.tier
	return p.Provider.Generate(ctx, req, emit)
}
