package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/catalog"
	"agentctl/pkg/llm/transport"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/x/clip"
)

// addModels finds the model and its fallbacks, and starts to connect.
func (u *setup) addModels(ctx context.Context) error { return u.addModelsThrough(ctx, nil) }

func (u *setup) addModelsThrough(ctx context.Context, through http.RoundTripper) error {
	vendors := u.catalog()
	vendors.Transport = through
	first, err := u.resolve(ctx, vendors)
	if err != nil {
		return err
	}
	u.models = []catalog.Resolved{first}
	models := []llm.Model{first.Model}
	for _, name := range u.fallbacks {
		fallback, err := vendors.Resolve(ctx, catalog.Choice{Model: name})
		if err != nil {
			return fmt.Errorf("--fallback %s: %w", name, err)
		}
		u.models, models = append(u.models, fallback), append(models, fallback.Model)
	}
	u.useModels(models)
	transport.Preconnect(ctx, u.models[0].BaseURL)
	return nil
}

func (s *settings) resolve(ctx context.Context, vendors catalog.Catalog) (catalog.Resolved, error) {
	choice, err := s.choice()
	if err != nil {
		return catalog.Resolved{}, err
	}
	resolved, err := vendors.Resolve(ctx, choice)
	if err == nil && s.dropForeign(resolved.Model.Vendor) { // a bare name tells its vendor only now
		return s.resolve(ctx, vendors)
	}
	return resolved, err
}

func (u *setup) useModels(models []llm.Model) {
	u.config.Model, u.config.Fallbacks = models[0], models[1:]
}

// knownVendors is enough to look up names and variables.
func (s *settings) knownVendors() catalog.Catalog { return catalog.Catalog{Custom: s.providers} }

// catalog can also reach the vendors. Making it fingerprints the key commands' files.
func (s *settings) catalog() catalog.Catalog {
	vendors := s.knownVendors()
	vendors.IdleTimeout, vendors.RunKeyCommand = s.idleTimeout, s.keyCommands()
	return vendors
}

func (s *settings) choice() (choice catalog.Choice, err error) {
	choice = catalog.Choice{Provider: s.provider, Model: s.model, BaseURL: s.baseURL, API: s.api, KeyCommand: s.keyCommand}
	for _, header := range s.headers {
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
	if s.price != "" {
		choice.Price, err = catalog.ParsePrice(s.price)
	}
	return choice, err
}

// keyCommands returns the function that runs them. They may run again after the
// model has written files, so theirs are pinned now.
func (s *settings) keyCommands() func(context.Context, string) (string, error) {
	runner, pins := &process.Runner{}, map[string]*process.Pins{}
	for _, row := range append([]catalog.Vendor{{KeyCommand: s.keyCommand}}, s.providers...) {
		if row.KeyCommand != "" {
			pins[row.KeyCommand] = runner.Pin(process.ShellArgs(row.KeyCommand))
		}
	}
	return func(ctx context.Context, line string) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, s.idleTimeout)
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
