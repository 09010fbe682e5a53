package main

import (
	"cmp"
	"slices"
	"strings"
)

// An endpoint is the server that one source of settings had in mind, whether
// or not a stronger source has overridden it.
type endpoint struct{ provider, model, baseURL string }

func (e *endpoint) note(key, value string) {
	switch key {
	case "provider":
		e.provider = value
	case "model":
		e.model = value
	case "base-url":
		e.baseURL = value
	}
}

// vendorOf returns the provider that a model's name starts with, if any.
func (s *settings) vendorOf(model string) string {
	if name, _, ok := strings.Cut(model, "/"); ok && slices.Contains(s.knownVendors().VendorNames(), name) {
		return name
	}
	return ""
}

// dropOutrankedProvider lets `-m provider/model` replace both halves of the
// model that a weaker source named.
func (s *settings) dropOutrankedProvider() {
	provider, model := s.sources["provider"], s.sources["model"]
	if provider.meant != nil && provider.meant.model != "" && provider.meant != model.meant && s.vendorOf(s.model) != "" {
		s.provider = ""
		delete(s.sources, "provider")
	}
}

// dropForeign forgets the settings that a weaker source gave for another
// provider or address, so that one server's credentials never reach another.
func (s *settings) dropForeign(vendor string) (dropped bool) {
	for _, setting := range []struct {
		key    string
		forget func()
	}{
		{"base-url", func() { s.baseURL = "" }},
		{"api", func() { s.api = "" }},
		{"key-command", func() { s.keyCommand = "" }},
		{"header", func() { s.headers = nil }},
		{"price", func() { s.price = "" }},
	} {
		meant := s.sources[setting.key].meant
		if meant == nil {
			continue
		}
		owner := cmp.Or(meant.provider, s.vendorOf(meant.model))
		otherVendor := owner != "" && vendor != "" && vendor != owner && vendor != "custom"
		if otherVendor || meant.baseURL != "" && meant.baseURL != s.baseURL {
			setting.forget()
			delete(s.sources, setting.key)
			dropped = true
		}
	}
	return dropped
}
