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
	vendor   Vendor
	api      string
	endpoint llm.Endpoint
	price    *llm.Price // the user's own

	official    bool // it is the vendor's own service, which the table describes
	keyOptional bool
}

func (c Catalog) locate(v Vendor, choice Choice) (server, error) {
	address, err := c.baseURL(v, choice)
	if err != nil {
		return server{}, err
	}
	s := server{vendor: v, price: choice.Price}
	known, _ := find(builtIn, v.Name)
	s.official = v.Name == vendorAzure || strings.HasPrefix(known.BaseURL+"/", address.Scheme+"://"+address.Host+"/")
	s.keyOptional = choice.BaseURL != "" || (!s.official && v.KeyEnv == known.KeyEnv)
	if s.price == nil && (choice.BaseURL == "" || choice.BaseURL == v.BaseURL) {
		s.price = (*llm.Price)(v.Price)
	}

	if s.api, err = s.pickAPI(choice); err != nil {
		return server{}, err
	}
	// These two are usually named by their host alone.
	if address.Path == "" && v.Name == vendorAzure {
		address.Path = "/openai/v1"
	}
	if address.Path == "" && v.Name == vendorOllama && isOpenAI(s.api) {
		address.Path = "/v1"
	}

	s.endpoint = llm.Endpoint{BaseURL: address.String(), IdleTimeout: c.IdleTimeout, Transport: c.Transport}
	return s, c.authorize(&s.endpoint, v, choice)
}

func (c Catalog) baseURL(v Vendor, choice Choice) (*url.URL, error) {
	text, source := trim(choice.BaseURL), option.Name("BaseURL")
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
		return nil, fmt.Errorf("provider %q has no address; set %s", v.Name, cmp.Or(v.baseURLEnv, option.Name("BaseURL")+", or base-url in its row of providers"))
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

func (s server) pickAPI(choice Choice) (string, error) {
	usual := cmp.Or(s.vendor.API, apiChat)
	if s.vendor.API == "" && s.vendor.Name == vendorOpenAI && s.official {
		usual = apiResponses
	}
	api := cmp.Or(choice.API, usual)
	if err := checkAPI(api); err != nil {
		return "", err
	}
	spoken := api == usual || (isOpenAI(api) && isOpenAI(usual)) || (s.vendor.Name == vendorOllama && api != apiGemini)
	if !spoken && s.official && choice.BaseURL == "" {
		return "", fmt.Errorf("provider %q does not speak the %s API at its usual address; drop %s, or give %s",
			s.vendor.Name, api, option.Name("API"), option.Name("BaseURL"))
	}
	return api, nil
}

func isOpenAI(api string) bool { return api == apiChat || api == apiResponses }

type client interface {
	llm.Provider
	Models(context.Context) ([]string, error)
}

func (s server) connect(model string) client {
	dialect := s.vendor.dialect
	if s.vendor.Name == vendorOpenAI && !s.vendor.made(model) {
		dialect = openai.Dialect{} // another server, standing in through OpenAI's variables
	}
	switch s.api {
	case apiResponses:
		return openai.NewResponses(s.endpoint, dialect)
	case apiAnthropic:
		return anthropic.New(s.endpoint, anthropic.Options{MaxOutputTokens: claudeOutputLimit})
	case apiGemini:
		return gemini.New(s.endpoint)
	case apiOllama:
		return ollama.New(s.endpoint)
	default:
		return openai.NewChat(s.endpoint, dialect)
	}
}

// claudeOutputLimit is the model's own, whoever serves it.
func claudeOutputLimit(model string) int { return lookUp(vendorAnthropic, model).outputLimit }

func (s server) describe(model string) ModelInfo {
	var facts facts
	if s.official {
		facts = lookUp(s.vendor.Name, model)
	}
	return ModelInfo{Provider: s.vendor.Name, Model: model, ContextWindow: facts.contextWindow, Price: cmp.Or(s.price, facts.price)}
}
