package catalog

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/option"
	"agentctl/pkg/x/suggest"
)

// discoveryTimeout is the longest wait for a list of models that the user did not ask for.
const discoveryTimeout = 10 * time.Second

// choose returns the vendor and the model's name, which is empty if the vendor
// is to decide. It never guesses between vendors.
func (c Catalog) choose(ctx context.Context, choice Choice) (Vendor, string, error) {
	if err := c.checkRows(); err != nil {
		return Vendor{}, "", err
	}
	provider := trim(choice.Provider)
	model := trim(choice.Model)
	if hasControl(model) {
		return Vendor{}, "", fmt.Errorf("the model name %q has a control character; remove it", model)
	}
	prefix, rest, hasSlash := strings.Cut(model, "/")
	var err error
	switch {
	case provider != "": // then a slash is part of the model's name
	case slices.Contains(c.VendorNames(), prefix) && hasSlash:
		provider, model = prefix, rest
	case choice.BaseURL != "":
		provider = vendorCustom
	case hasSlash:
		provider = prefix // unknown, which is reported below
	case model != "":
		provider, err = c.vendorOf(ctx, model)
	default:
		provider, model, err = c.discover(ctx)
	}
	if err != nil {
		return Vendor{}, "", err
	}
	vendor, err := c.vendor(provider)
	return vendor, model, err
}

func (c Catalog) checkRows() error {
	for i, row := range c.Custom {
		if row.Name == "" || strings.Contains(row.Name, "/") {
			return fmt.Errorf("a row of providers is named %q; give it a name, without a slash", row.Name)
		}
		if _, repeated := find(c.Custom[:i], row.Name); repeated {
			return fmt.Errorf("providers has two rows named %q; remove one", row.Name)
		}
		for _, model := range row.Models {
			if err := model.check(row.Name); err != nil {
				return err
			}
		}
	}
	return nil
}

// vendorOf finds the vendor of a bare model name.
func (c Catalog) vendorOf(ctx context.Context, model string) (string, error) {
	if !strings.Contains(model, ":") { // only Ollama's names have a tag
		for _, v := range builtIn {
			if v.ownsModel(model) {
				return v.Name, nil
			}
		}
	}
	installed, err := c.installed(ctx)
	if err != nil {
		return "", err
	}
	if slices.Contains(installed, model) || slices.Contains(installed, model+":latest") {
		return vendorOllama, nil
	}
	if slices.Contains(c.VendorNames(), model) {
		return "", fmt.Errorf("%q is a provider, not a model; use %s, or %s",
			model, option.Provider.With(model), option.Model.With(model+"/MODEL"))
	}
	candidates := installed
	for _, v := range builtIn {
		// A name that only starts a hosted one, as "qwen3" does, is more likely an open model.
		unlikely := func(name string) bool { return !v.ownsModel(name) || strings.HasPrefix(name, model) }
		candidates = append(candidates, slices.DeleteFunc(modelsInTable(v.Name), unlikely)...)
	}
	return "", fmt.Errorf("the model %q is neither well known nor installed in a local Ollama; %s", model,
		suggest.Hint(model, candidates, "name its provider, as in "+option.Model.With("PROVIDER/"+model)))
}

// discover picks the one vendor that has a key, or else a local model.
func (c Catalog) discover(ctx context.Context) (provider, model string, err error) {
	var providers, variables []string
	for _, name := range c.VendorNames() {
		v, _ := c.vendor(name)
		variable := c.firstSet(v.keyVariables())
		if variable != "" && !v.onlyByName && variable != v.tokenEnv {
			providers = append(providers, name)
			variables = append(variables, variable)
		}
	}
	if len(providers) == 1 {
		return providers[0], "", nil
	}
	if len(providers) > 1 {
		return "", "", fmt.Errorf("no model is named, and several providers have a key (%s); choose with %s or %s, from %s",
			list(variables), option.Model.With("PROVIDER/MODEL"), option.Provider, list(providers))
	}
	installed, err := c.installed(ctx)
	if err != nil {
		return "", "", err
	}
	if i := slices.IndexFunc(installed, chatsLocally); i >= 0 {
		return vendorOllama, installed[i], nil
	}
	return "", "", errors.New("no model is named and none was found; " +
		"set a key such as OPENAI_API_KEY, ANTHROPIC_API_KEY or GEMINI_API_KEY, " +
		"or start Ollama and run `ollama pull qwen3`, or give a server with " + option.BaseURL.String())
}

// installed returns the local Ollama's models, and none if it does not answer.
func (c Catalog) installed(ctx context.Context) ([]string, error) {
	vendor, _ := c.vendor(vendorOllama)
	server, err := c.locate(vendor, Choice{}, "")
	if err != nil {
		return nil, err
	}
	names, _ := server.listModels(ctx)
	return names, context.Cause(ctx)
}

// onlyModel asks a server that has no default model which one to use.
func (s server) onlyModel(ctx context.Context) (string, error) {
	if s.vendor.Name == vendorAzure { // it lists what could be deployed, not what is
		return "", errors.New("no model is named; name your deployment, as in " + option.Model.With("azure/DEPLOYMENT"))
	}
	names, err := s.listModels(ctx)
	switch {
	case ctx.Err() != nil:
		return "", context.Cause(ctx)
	case err != nil:
		// Not wrapped: the missing name is the fault to report, not the server's.
		return "", fmt.Errorf("no model is named, and the server gave no list (%s); name one with %s", err.Error(), option.Model)
	case s.vendor.Name == vendorOllama:
		if i := slices.IndexFunc(names, chatsLocally); i >= 0 {
			return names[i], nil
		}
		return "", errors.New("no chat model is installed in Ollama; get one, as with `ollama pull qwen3`")
	case len(names) == 1:
		return names[0], nil
	}
	return "", fmt.Errorf("no model is named, and the server has %d; name one with %s, from `agentctl models`", len(names), option.Model)
}

func (s server) listModels(ctx context.Context) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	return s.connect(llm.Model{}).Models(ctx)
}

// chatsLocally rules out, by name, Ollama's embedding models and those that it
// forwards to its cloud.
func chatsLocally(name string) bool {
	name = strings.ToLower(name)
	marks := []string{"embed", "minilm", "bge-", "paraphrase-", ":cloud", "-cloud"}
	return !slices.ContainsFunc(marks, func(mark string) bool { return strings.Contains(name, mark) })
}
