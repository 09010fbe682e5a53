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
func (s *Setup) addModels(ctx context.Context) error { return s.addModelsThrough(ctx, nil) }

// addModelsThrough is addModels with a transport for all calls, or nil for the default one.
func (s *Setup) addModelsThrough(ctx context.Context, through http.RoundTripper) error {
	vendors := reachableVendors(s.settings)
	vendors.Transport = through
	vendors.KeyOptional = s.callsNoModel
	first, err := s.resolve(ctx, vendors)
	if err != nil {
		return err
	}
	s.models = []catalog.Resolved{first}
	for _, name := range s.settings.Model.Fallbacks {
		fallback, err := vendors.Resolve(ctx, catalog.Choice{Model: name})
		if err != nil {
			return fmt.Errorf("--fallback %s: %w", name, err)
		}
		s.models = append(s.models, fallback)
	}
	for _, name := range s.extraModelNames() {
		extra, err := s.resolveExtra(ctx, vendors, name)
		if err != nil {
			return fmt.Errorf("the model %s: %w", name, err)
		}
		s.models = append(s.models, extra)
	}
	var models []llm.Model
	for _, resolved := range s.models {
		models = append(models, resolved.Model)
	}
	s.useModels(models)
	if !s.callsNoModel {
		first.Prepare(ctx)
	}
	return nil
}

// CallNoModel makes the build look the models up without needing a key or opening a connection.
// Call it before the build.
func (s *Setup) CallNoModel() { s.callsNoModel = true }

// resolve finds the main model.
func (s *Setup) resolve(ctx context.Context, vendors catalog.Catalog) (catalog.Resolved, error) {
	choice, err := modelChoice(s.settings)
	if err != nil {
		return catalog.Resolved{}, err
	}
	resolved, err := vendors.Resolve(ctx, choice)
	if err != nil {
		return resolved, err
	}
	// The vendor of a bare name is known only now. If some settings were for another, start again without them.
	if own := s.settings.ForVendor(resolved.Model.Vendor); !reflect.DeepEqual(own.Model, s.settings.Model) {
		s.settings = own
		return s.resolve(ctx, vendors)
	}
	return resolved, nil
}

// useModels divides a list that is in the order of Setup.models.
func (s *Setup) useModels(models []llm.Model) {
	firstExtra := max(1, len(models)-len(s.extraModelNames()))
	s.Config.Model = models[0]
	s.Config.Fallbacks = models[1:firstExtra]
	s.extraModels = models[firstExtra:]
}

// reachableVendors returns a catalog that can make calls.
func reachableVendors(settings config.Settings) catalog.Catalog {
	vendors := settings.Model.Vendors()
	vendors.IdleTimeout = settings.Limits.IdleTimeout
	vendors.ExpectKeyCommand, vendors.RunKeyCommand = keyCommands(settings)
	return vendors
}

func modelChoice(settings config.Settings) (choice catalog.Choice, err error) {
	choice = catalog.Choice{
		Provider:    settings.Model.Provider,
		Model:       settings.Model.Name,
		BaseURL:     settings.Model.BaseURL,
		API:         settings.Model.API,
		KeyCommand:  settings.Model.KeyCommand,
		ServiceTier: llm.ServiceTier(settings.Model.ServiceTier),
	}
	for _, header := range settings.Model.Headers {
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
	if settings.Model.Price != "" {
		choice.Price, err = catalog.ParsePrice(settings.Model.Price)
	}
	return choice, err
}

// keyCommands returns the functions that prepare and run a command which prints a key. Such a
// command may run again after the model has written files, so its own files are pinned first.
func keyCommands(settings config.Settings) (expect func(string), run func(context.Context, string) (string, error)) {
	runner := &process.Runner{}
	pins := map[string]*process.Pins{}
	expect = func(line string) { pins[line] = runner.Pin(process.ShellArgs(line)) }
	return expect, func(ctx context.Context, line string) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, settings.Limits.IdleTimeout)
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
func ListModels(ctx context.Context, settings config.Settings) ([]catalog.ModelInfo, error) {
	choice, err := modelChoice(settings)
	if err != nil {
		return nil, err
	}
	return reachableVendors(settings).Models(ctx, choice)
}
