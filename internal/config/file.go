package config

import (
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v3"

	"agentctl/internal/input"
)

// A configFile is being read into settings. It is read as YAML nodes and not
// by viper, which would change the case and order of a JSON Schema's keys.
type configFile struct {
	settings *Settings
	cmd      *cobra.Command
	source   source
	folder   configFolder
}

func (s *Settings) loadFile(cmd *cobra.Command, from source) error {
	text, err := input.ReadText(cmd.Context(), from.name)
	if err != nil {
		return fmt.Errorf("cannot read the config file: %w", err)
	}
	folder, err := filepath.Abs(filepath.Dir(from.name))
	if err != nil {
		return fmt.Errorf("%s: %w", from.name, err)
	}
	file := configFile{settings: s, cmd: cmd, source: from, folder: configFolder(folder)}
	if err := file.load(text); err != nil {
		return fmt.Errorf("%s: %w", from.name, err)
	}
	return nil
}

func (c configFile) load(text []byte) error {
	top, err := parseDocument(text)
	if err != nil {
		return err
	}
	if top == nil {
		return nil
	}
	return eachEntry(top, configKeys(c.cmd.Root()), c.loadEntry)
}

// configKeys returns the keys of every command, since one file may serve several.
func configKeys(root *cobra.Command) []string {
	keys := []string{"agents", "commands", "providers"}
	for _, cmd := range root.Commands() {
		cmd.Flags().VisitAll(func(flag *pflag.Flag) { keys = append(keys, flag.Name) })
	}
	return slices.DeleteFunc(keys, func(key string) bool { return key == "help" || key == "config" || key == "no-config" })
}

func (c configFile) loadEntry(key string, value *yaml.Node) error {
	switch key {
	case "agents":
		return c.loadAgents(value)
	case "commands":
		return c.loadCommands(value)
	case "providers":
		return c.loadProviders(value)
	}
	flag := c.cmd.Flags().Lookup(key)
	if flag == nil { // a key of another command
		return nil
	}
	values, err := flagValues(flag, value)
	if err != nil {
		return err
	}
	for i, value := range values {
		values[i] = c.folder.anchorSetting(flag, value)
	}
	return c.settings.set(flag, values, c.source)
}

// flagValues spells a YAML value as it would stand on a command line.
func flagValues(flag *pflag.Flag, node *yaml.Node) (values []string, err error) {
	switch {
	case node.Kind == yaml.ScalarNode && flag.Value.Type() == "bool":
		var on bool
		if node.Decode(&on) == nil { // YAML also has yes, no, on and off
			return []string{strconv.FormatBool(on)}, nil
		}
		return []string{node.Value}, nil
	case node.Kind == yaml.ScalarNode:
		return []string{node.Value}, nil
	case node.Kind == yaml.SequenceNode:
		for _, item := range node.Content {
			more, err := flagValues(flag, resolveAlias(item))
			if err != nil {
				return nil, err
			}
			values = append(values, more...)
		}
		if flag.Name == "price" {
			values = []string{strings.Join(values, ",")}
		}
		return values, nil
	case flag.Name == "schema":
		schema, err := toJSON(node)
		return []string{string(schema)}, err
	}
	return mapValues(flag, node)
}

// mapValues spells each entry of a YAML map as one value of a repeatable flag.
func mapValues(flag *pflag.Flag, node *yaml.Node) (values []string, err error) {
	err = eachEntry(node, nil, func(name string, value *yaml.Node) error {
		switch {
		case flag.Name == "param":
			data, err := toJSON(value)
			values = append(values, name+"="+string(data))
			return err
		case flag.Name == "header" && value.Kind == yaml.ScalarNode:
			values = append(values, name+": "+value.Value)
		case (flag.Name == "hook" || flag.Name == "label") && value.Kind == yaml.ScalarNode:
			values = append(values, name+"="+value.Value)
		default:
			return fmt.Errorf("%s takes text, not a map; put quotes around a value that has a colon", flag.Name)
		}
		return nil
	})
	return values, err
}
