package assemble

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"agentctl/internal/config"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/catalog"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/x/clip"
)

// addModels finds the model and its fallbacks, and starts to connect.
func (u *Setup) addModels(ctx context.Context) error { return u.addModelsThrough(ctx, nil) }

func (u *Setup) addModelsThrough(ctx context.Context, through http.RoundTripper) error {
	vendors := reachableVendors(u.settings)
	vendors.Transport = through
	vendors.KeyOptional = u.callsNoModel
	first, err := u.resolve(ctx, vendors)
	if err != nil {
		return err
	}
	u.models = []catalog.Resolved{first}
	models := []llm.Model{first.Model}
	for _, name := range u.settings.Model.Fallbacks {
		fallback, err := vendors.Resolve(ctx, catalog.Choice{Model: name})
		if err != nil {
			return fmt.Errorf("--fallback %s: %w", name, err)
		}
		u.models, models = append(u.models, fallback), append(models, fallback.Model)
	}
	for _, name := range u.ownModels() {
		own, err := u.resolveBeside(ctx, vendors, name)
		if err != nil {
			return fmt.Errorf("the model %s: %w", name, err)
		}
		u.models, models = append(u.models, own), append(models, own.Model)
	}
	u.useModels(models)
	if !u.callsNoModel {
		first.Prepare(ctx)
	}
	return nil
}

// CallNoModel has the models only named: no key is needed, and no connection is opened.
func (u *Setup) CallNoModel() { u.callsNoModel = true }

func (u *Setup) resolve(ctx context.Context, vendors catalog.Catalog) (catalog.Resolved, error) {
	choice, err := modelChoice(u.settings)
	if err != nil {
		return catalog.Resolved{}, err
	}
	resolved, err := vendors.Resolve(ctx, choice)
	if err != nil {
		return resolved, err
	}
	// A bare name tells its vendor only now.
	if own := u.settings.ForVendor(resolved.Model.Vendor); !reflect.DeepEqual(own.Model, u.settings.Model) {
		u.settings = own
		return u.resolve(ctx, vendors)
	}
	return resolved, nil
}

func (u *Setup) useModels(models []llm.Model) {
	shared := max(1, len(models)-len(u.ownModels()))
	u.Config.Model, u.Config.Fallbacks, u.subAgentModels = models[0], models[1:shared], models[shared:]
}

// reachableVendors returns a catalog that can make calls.
func reachableVendors(s config.Settings) catalog.Catalog {
	vendors := s.Model.Vendors()
	vendors.IdleTimeout = s.Limits.IdleTimeout
	vendors.ExpectKeyCommand, vendors.RunKeyCommand = keyCommands(s)
	return vendors
}

func modelChoice(s config.Settings) (choice catalog.Choice, err error) {
	choice = catalog.Choice{Provider: s.Model.Provider, Model: s.Model.Name, BaseURL: s.Model.BaseURL, API: s.Model.API, KeyCommand: s.Model.KeyCommand}
	choice.ServiceTier = llm.ServiceTier(s.Model.ServiceTier)
	for _, header := range s.Model.Headers {
		name, value, ok := strings.Cut(header, ":")
		if !ok || strings.Contains(name, " ") {
			// The text is left out, since it may hold a key.
			return choice, errors.New("a --header is malformed; write it as 'Name: value'")
		}
		if choice.Header == nil {
			choice.Header = http.Header{}
		}
		choice.Header.Add(name, strings.TrimSpace(value))
	}
	if s.Model.Price != "" {
		choice.Price, err = catalog.ParsePrice(s.Model.Price)
	}
	return choice, err
}

// keyCommands returns the functions that prepare and run them. They may run again
// after the model has written files, so theirs are pinned before the run.
func keyCommands(s config.Settings) (expect func(string), run func(context.Context, string) (string, error)) {
	runner, pins := &process.Runner{}, map[string]*process.Pins{}
	expect = func(line string) { pins[line] = runner.Pin(process.ShellArgs(line)) }
	return expect, func(ctx context.Context, line string) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, s.Limits.IdleTimeout)
		defer cancel()
		var key, complaint clip.Buffer
		err := runner.Run(ctx, process.Command{
			Args: process.ShellArgs(line), Stdout: &key, Stderr: &complaint, FullEnv: true, Pins: pins[line],
		})
		if said := strings.TrimSpace(complaint.String()); err != nil && said != "" {
			err = fmt.Errorf("%w: %.300s", err, said)
		}
		return key.String(), err
	}
}

// ListModels asks the provider of the settings for its models.
func ListModels(ctx context.Context, s config.Settings) ([]catalog.ModelInfo, error) {
	choice, err := modelChoice(s)
	if err != nil {
		return nil, err
	}
	return reachableVendors(s).Models(ctx, choice)
}
