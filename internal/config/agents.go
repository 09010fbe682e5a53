package config

import (
	"errors"

	"go.yaml.in/yaml/v3"
)

// A SubAgent is one row of a config file's agents.
type SubAgent struct {
	Name, Description string
	// Tools holds groups, and the names of single tools, in which * stands for any text.
	Tools         []string
	Model, System string
	Schema        string // JSON, or a file's path
	MaxSteps      int
}

// loadAgents reads the sub-agents. The list of a stronger source replaces that of a weaker one.
func (c configFile) loadAgents(list *yaml.Node) error {
	var agents []SubAgent
	err := eachItem(list, func(row *yaml.Node) error {
		var a SubAgent
		keys := []string{"name", "description", "tools", "model", "system", "schema", "max-steps"}
		err := eachEntry(row, keys, func(key string, value *yaml.Node) (err error) {
			switch key {
			case "tools":
				if value.Decode(&a.Tools) != nil {
					return errors.New("tools takes a list; write it as [read, shell]")
				}
			case "schema":
				a.Schema, err = c.schemaOf(value)
			case "max-steps":
				if value.Decode(&a.MaxSteps) != nil || a.MaxSteps <= 0 {
					return errors.New("max-steps takes a positive whole number")
				}
			default:
				err = value.Decode(map[string]*string{"name": &a.Name, "description": &a.Description, "model": &a.Model, "system": &a.System}[key])
			}
			return err
		})
		if err == nil && (a.Name == "" || a.Description == "") {
			err = errors.New("a sub-agent needs a name and a description, by which the model chooses it")
		}
		agents = append(agents, a)
		return err
	})
	if s := c.settings; !s.Sources.Has("agents") {
		s.Tools.Agents, s.Sources.byKey["agents"] = agents, c.source
	}
	return err
}

func (c configFile) schemaOf(value *yaml.Node) (string, error) {
	switch {
	case value.Kind != yaml.ScalarNode:
		schema, err := toJSON(value)
		return string(schema), err
	case IsInlineJSON(value.Value):
		return value.Value, nil
	}
	return c.folder.anchor(value.Value), nil
}
