package config

import "cmp"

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

// dropOutrankedProvider lets `-m provider/model` replace both halves of the
// model that a weaker source named.
func (s *Settings) dropOutrankedProvider() {
	provider, model := s.Sources.byKey["provider"], s.Sources.byKey["model"]
	if provider.meant != nil && provider.meant.model != "" && provider.meant != model.meant && s.Model.VendorOf(s.Model.Name) != "" {
		s.Model.Provider = ""
		delete(s.Sources.byKey, "provider")
	}
}

// ForVendor leaves out the settings that a weaker source gave for another
// provider or address, so that one server's credentials never reach another.
func (s Settings) ForVendor(vendor string) Settings {
	for _, setting := range []struct {
		key    string
		forget func()
	}{
		{"base-url", func() { s.Model.BaseURL = "" }},
		{"api", func() { s.Model.API = "" }},
		{"key-command", func() { s.Model.KeyCommand = "" }},
		{"header", func() { s.Model.Headers = nil }},
		{"price", func() { s.Model.Price = "" }},
		{"service-tier", func() { s.Model.ServiceTier = "" }},
	} {
		meant := s.Sources.byKey[setting.key].meant
		if meant == nil {
			continue
		}
		owner := cmp.Or(meant.provider, s.Model.VendorOf(meant.model))
		otherVendor := owner != "" && vendor != "" && vendor != owner && vendor != "custom"
		if otherVendor || meant.baseURL != "" && meant.baseURL != s.Model.BaseURL {
			setting.forget()
			s.Sources = s.Sources.without(setting.key)
		}
	}
	return s
}

// WithModel returns the settings for another model than the one that they name.
func (s Settings) WithModel(provider, name string) Settings {
	s.Model.Provider, s.Model.Name = provider, name
	return s.ForVendor(provider)
}
