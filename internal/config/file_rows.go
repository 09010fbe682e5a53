package config

import (
	"errors"

	"go.yaml.in/yaml/v3"

	"agentctl/pkg/llm/catalog"
	"agentctl/pkg/tools/command"
)

// loadCommands reads the programs that are tools. Like a flag, the list of a
// stronger source replaces that of a weaker one.
func (c configFile) loadCommands(list *yaml.Node) error {
	var commands []command.Spec
	err := eachItem(list, func(row *yaml.Node) error {
		spec, err := c.readCommand(row)
		commands = append(commands, spec)
		return err
	})
	if c.claim("commands") {
		c.settings.Tools.Commands = commands
	}
	return err
}

func (c configFile) readCommand(row *yaml.Node) (spec command.Spec, err error) {
	keys := []string{"name", "description", "run", "input", "read-only", "timeout", "pass-env"}
	err = eachEntry(row, keys, func(key string, value *yaml.Node) (err error) {
		switch key {
		case "name":
			err = value.Decode(&spec.Name)
		case "description":
			err = value.Decode(&spec.Description)
		case "run":
			if value.Decode(&spec.Run) != nil {
				return errors.New("run takes a list; write it as [program, argument, ...]")
			}
			spec.Run = c.folder.anchorArgs(spec.Run)
		case "input":
			spec.Input, err = toJSON(value)
		case "read-only":
			err = value.Decode(&spec.ReadOnly)
		case "timeout":
			err = (*duration)(&spec.Timeout).Set(value.Value)
		case "pass-env":
			err = value.Decode(&spec.PassEnv)
		}
		return err
	})
	return spec, err
}

// claim makes this file the source of key, unless a stronger source has given it.
func (c configFile) claim(key string) bool {
	if c.settings.Sources.Has(key) {
		return false
	}
	c.settings.Sources.byKey[key] = c.source
	return true
}

// checkModelRows refuses unknown keys in a provider's models.
func checkModelRows(key string, list *yaml.Node) error {
	if key != "models" {
		return nil
	}
	keys := []string{"name", "like", "price", "context-window"}
	return eachItem(list, func(row *yaml.Node) error {
		return eachEntry(row, keys, func(string, *yaml.Node) error { return nil })
	})
}

// loadProviders adds the rows whose names no stronger source has used.
func (c configFile) loadProviders(list *yaml.Node) error {
	return eachItem(list, func(row *yaml.Node) error {
		keys := []string{"name", "api", "base-url", "key-env", "key-command", "headers", "price", "model", "models"}
		if err := eachEntry(row, keys, checkModelRows); err != nil {
			return err
		}
		var vendor catalog.Vendor
		if err := row.Decode(&vendor); err != nil {
			return err
		}
		vendor.KeyCommand = c.folder.anchorLine(vendor.KeyCommand)
		if c.claim("providers." + vendor.Name) {
			c.settings.Model.Providers = append(c.settings.Model.Providers, vendor)
		}
		return nil
	})
}
