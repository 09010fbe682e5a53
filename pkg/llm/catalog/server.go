package catalog

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"

	"agentctl/pkg/llm"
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
	host     string
	model    string // for which the server was located; it may be empty
	endpoint llm.Endpoint
	price    *llm.Price // the user's own
	tier     llm.ServiceTier

	// listedAs names the vendor whose own service is at this address. It is empty
	// for a gateway or a local server, to which the table of prices does not apply.
	listedAs    string
	regional    bool // the address is one region of that service, which may cost more
	keyOptional bool
	bearerKey   bool // the key is a bearer token, even on a wire with its own header for keys
}

// locate finds the address, the wire and the key for a model, which may be empty.
func (c Catalog) locate(v Vendor, choice Choice, model string) (server, error) {
	address, usualAPI, err := c.address(v, choice, model)
	if err != nil {
		return server{}, err
	}
	if choice.BaseURL != "" && choice.BaseURL != v.BaseURL {
		v.Price, v.Models = nil, nil // they describe another server
	}

	s := server{vendor: v, host: address.Hostname(), model: model, price: choice.Price, tier: choice.ServiceTier}
	builtInRow, _ := find(builtIn, v.Name)
	s.listedAs, s.regional = builtInRow.ownerOf(address)
	// A server that the user runs may need no key, unless its row names a variable for one.
	mayBeSelfHosted := s.listedAs == "" || v.Name == vendorOllama
	s.keyOptional = choice.BaseURL != "" || mayBeSelfHosted && v.KeyEnv == builtInRow.KeyEnv

	if usualAPI == "" {
		usualAPI = s.inferAPI(choice, address.Path)
	}
	s.api, err = s.pickAPI(choice, usualAPI)
	if err != nil {
		return server{}, err
	}
	if address.Path == "" {
		address.Path = s.defaultPath(usualAPI)
	}
	s.endpoint = llm.Endpoint{BaseURL: address.String(), IdleTimeout: c.IdleTimeout, Transport: c.Transport}

	if err := s.checkTier(); err != nil {
		return server{}, err
	}
	if err := c.authorize(&s, choice); err != nil {
		return server{}, err
	}
	return s, nil
}

// address returns the server's base URL, and the wire that the vendor's row or its
// cloud's route names, if either does.
func (c Catalog) address(v Vendor, choice Choice, model string) (address *url.URL, api string, err error) {
	address, err = c.givenAddress(v, choice)
	if err != nil {
		return nil, "", err
	}
	hasPath := address != nil && address.Path != ""
	if v.route != nil && !hasPath {
		route, err := v.route(c, model, address != nil)
		if err != nil {
			return nil, "", err
		}
		if address == nil {
			address, _ = url.Parse(route.origin)
		}
		address.Path = route.path
		return address, cmp.Or(v.API, route.api), nil
	}
	if address == nil {
		setting := cmp.Or(v.baseURLEnv, option.BaseURL.String()+", or base-url in its row of providers")
		return nil, "", fmt.Errorf("provider %q has no address; set %s", v.Name, setting)
	}
	return address, v.API, nil
}

// inferAPI returns the usual wire of a server whose vendor's row names none.
func (s server) inferAPI(choice Choice, path string) string {
	if s.vendor.Name == vendorAzure && !isOpenAI(choice.API) && isClaudeOnAzure(path, s.model) {
		return apiAnthropic
	}
	hasResponses := s.listedAs == vendorOpenAI || s.listedAs == vendorAzure
	if hasResponses && !strings.Contains(path, "/deployments/") { // Azure's older addresses have only chat
		return apiResponses
	}
	return apiChat
}

// defaultPath completes the address of Azure or Ollama, which users name by the host alone.
func (s server) defaultPath(usualAPI string) string {
	isClaudeByName := s.vendor.API == "" && usualAPI == apiAnthropic
	switch {
	case s.vendor.Name == vendorAzure && isClaudeByName:
		return azureClaudePath
	case s.listedAs == vendorAzure:
		return "/openai/v1"
	case s.vendor.Name == vendorOllama && isOpenAI(s.api):
		return "/v1"
	}
	return ""
}

// ownerOf returns the vendor whose own service is at address: v itself, Azure when
// it is reached through OpenAI's row, or "".
func (v Vendor) ownerOf(address *url.URL) (name string, regional bool) {
	onHosts := func(patterns ...string) bool { return address.Scheme == "https" && matchesAny(patterns, address.Host) }
	switch {
	case v.Name == vendorAzure, v.Name == vendorOpenAI && onHosts(azureHosts...):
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
	if err != nil || !isHTTP(address) {
		// The text is not shown: it may hold a password.
		return nil, fmt.Errorf("%s is not an HTTP address; write it like https://host/v1 or http://localhost:8080/v1", source)
	}
	address.Path = strings.TrimRight(address.Path, "/")
	return address, nil
}

func isHTTP(address *url.URL) bool {
	return address.Hostname() != "" && (address.Scheme == "http" || address.Scheme == "https")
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

// pickAPI returns the wire that the user chose, or else the usual one.
func (s server) pickAPI(choice Choice, usual string) (string, error) {
	api := cmp.Or(choice.API, usual)
	if err := checkAPI(api); err != nil {
		return "", err
	}
	isMovedCloud := s.vendor.route != nil && s.vendor.BaseURL != ""
	atUsualAddress := s.listedAs != "" && choice.BaseURL == "" && !isMovedCloud
	if atUsualAddress && !s.speaks(api, usual) {
		return "", fmt.Errorf("provider %q does not speak the %s API at its usual address; drop %s, or give %s",
			s.vendor.Name, api, option.API, option.BaseURL)
	}
	return api, nil
}

// speaks reports whether a vendor's own service takes api, given its usual wire.
func (s server) speaks(api, usual string) bool {
	if s.vendor.Name == vendorOllama && api != apiGemini {
		return true
	}
	return api == usual || isOpenAI(api) && isOpenAI(usual)
}

// ServiceTiers returns the values of [Choice.ServiceTier].
func ServiceTiers() []string { return []string{string(llm.TierFlex), string(llm.TierPriority)} }

func (s server) checkTier() error {
	switch {
	case s.tier == "":
	case !slices.Contains(ServiceTiers(), string(s.tier)):
		hint := suggest.Hint(string(s.tier), ServiceTiers(), "use one of "+list(ServiceTiers()))
		return fmt.Errorf("unknown service tier %q; %s", s.tier, hint)
	case s.api == apiAnthropic, s.api == apiOllama:
		return fmt.Errorf("the %s API has no %s tier; drop %s", s.api, s.tier, option.ServiceTier)
	}
	return nil
}

func isOpenAI(api string) bool { return api == apiChat || api == apiResponses }
