package config

import (
	"cmp"
	"encoding/json"
	"net/url"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"agentctl/pkg/llm/catalog"
	"agentctl/pkg/secret"
)

const masked = "***"

// A Row is one line of `agentctl config`.
type Row struct {
	Key    string `json:"key"`
	Value  any    `json:"value"`
	Source string `json:"source"`
}

// Describe lists the settings behind flags, with secrets masked.
func (s Settings) Describe(flags *pflag.FlagSet) (rows []Row) {
	add := func(key string, value any) {
		rows = append(rows, Row{key, value, cmp.Or(s.Sources.byKey[key].name, "default")})
	}
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Name != "help" {
			add(flag.Name, s.shownValue(flag))
		}
	})
	commands := []string{} // not nil, which would print as null
	for _, command := range s.Tools.Commands {
		commands = append(commands, command.Name)
	}
	add("commands", commands)
	agents := []string{}
	for _, sub := range s.Tools.Agents {
		agents = append(agents, sub.Name)
	}
	add("agents", agents)
	withheld := secret.Withheld(s.Tools.PassEnv, s.Model.Vendors().KeyVariables())
	rows = append(rows, Row{"withheld", append([]string{}, withheld...), "environment"})
	for _, vendor := range s.Model.Providers {
		add("providers."+vendor.Name, shownVendor(vendor))
	}
	for _, variable := range s.Model.Vendors().KeyVariables() {
		if os.Getenv(variable) != "" {
			rows = append(rows, Row{"key", masked, variable})
		}
	}
	return rows
}

func (s Settings) shownValue(flag *pflag.Flag) any {
	if list, ok := flag.Value.(pflag.SliceValue); ok {
		values := []string{}
		for _, value := range list.GetSlice() {
			values = append(values, mask(flag.Name, value))
		}
		return values
	}
	switch text := flag.Value.String(); {
	case !s.Sources.Has(flag.Name) && (text == "" || text == "0"):
		return nil
	case flag.Value.Type() == "string" || flag.Value.Type() == "duration" || text == "none":
		return mask(flag.Name, text)
	default:
		return json.RawMessage(text)
	}
}

// mask hides the part of a setting that may be a secret.
func mask(key, value string) string {
	switch key {
	case "base-url":
		if bare := WithoutCredentials(value); bare != value {
			return bare + " " + masked
		}
	case "header":
		name, _, found := strings.Cut(value, ":")
		if !found {
			return masked
		}
		return name + ":" + masked
	case "param":
		if name, _, found := strings.Cut(value, "="); found && secret.IsName(name) {
			return name + "=" + masked
		}
	case "key-command":
		program, _, hasArguments := strings.Cut(value, " ")
		if strings.Contains(program, "=") { // it starts by setting a variable
			return masked
		}
		if hasArguments {
			return program + " " + masked
		}
	case "until", "assert", "hook": // a shell may have put a token in the command
		return secret.NewMasker("", secret.Options{}).Mask(value)
	}
	return value
}

func shownVendor(vendor catalog.Vendor) any {
	headers := map[string]string{}
	for name := range vendor.Headers {
		headers[name] = masked
	}
	return struct {
		API        string             `json:"api,omitempty"`
		BaseURL    string             `json:"base-url,omitempty"`
		KeyEnv     string             `json:"key-env,omitempty"`
		KeyCommand string             `json:"key-command,omitempty"`
		Headers    map[string]string  `json:"headers,omitempty"`
		Price      *catalog.Price     `json:"price,omitempty"`
		Model      string             `json:"model,omitempty"`
		Models     []catalog.ModelRow `json:"models,omitempty"`
	}{
		API:        vendor.API,
		BaseURL:    mask("base-url", vendor.BaseURL),
		KeyEnv:     vendor.KeyEnv,
		KeyCommand: mask("key-command", vendor.KeyCommand),
		Headers:    headers,
		Price:      vendor.Price,
		Model:      vendor.Model,
		Models:     vendor.Models,
	}
}

// WithoutCredentials returns a URL without its user, password and query.
func WithoutCredentials(address string) string {
	parsed, err := url.Parse(address)
	if err != nil {
		return ""
	}
	parsed.User, parsed.RawQuery = nil, ""
	return parsed.String()
}
