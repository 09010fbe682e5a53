package config

import "cmp"

// An endpoint is the provider, model and address that one source of settings names, even if
// a stronger source overrides them. That source's headers and key command are for this server.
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
	ofProvider := s.Sources.byKey["provider"].endpoint
	ofModel := s.Sources.byKey["model"].endpoint
	isOutranked := ofProvider != nil && ofProvider.model != "" && ofProvider != ofModel
	if isOutranked && s.Model.VendorOf(s.Model.Name) != "" {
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
		if s.isForOtherServer(setting.key, vendor) {
			setting.forget()
			s.Sources = s.Sources.without(setting.key)
		}
	}
	return s
}

// isForOtherServer reports whether the source of key names another provider or address than
// the one in use.
func (s Settings) isForOtherServer(key, vendor string) bool {
	named := s.Sources.byKey[key].endpoint
	if named == nil {
		return false
	}
	if named.baseURL != "" && named.baseURL != s.Model.BaseURL {
		return true
	}
	if vendor == "" || vendor == "custom" {
		return false
	}
	owner := cmp.Or(named.provider, s.Model.VendorOf(named.model))
	return owner != "" && owner != vendor
}

// WithModel returns the settings for another model than the one that they name.
func (s Settings) WithModel(provider, name string) Settings {
	s.Model.Provider, s.Model.Name = provider, name
	return s.ForVendor(provider)
}
