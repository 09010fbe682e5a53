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
		agent, err := c.readAgent(row)
		agents = append(agents, agent)
		return err
	})
	if c.claim("agents") {
		c.settings.Tools.Agents = agents
	}
	return err
}

func (c configFile) readAgent(row *yaml.Node) (agent SubAgent, err error) {
	keys := []string{"name", "description", "tools", "model", "system", "schema", "max-steps"}
	err = eachEntry(row, keys, func(key string, value *yaml.Node) (err error) {
		switch key {
		case "name":
			err = value.Decode(&agent.Name)
		case "description":
			err = value.Decode(&agent.Description)
		case "tools":
			if value.Decode(&agent.Tools) != nil {
				return errors.New("tools takes a list; write it as [read, shell]")
			}
		case "model":
			err = value.Decode(&agent.Model)
		case "system":
			err = value.Decode(&agent.System)
		case "schema":
			agent.Schema, err = c.schemaOf(value)
		case "max-steps":
			if value.Decode(&agent.MaxSteps) != nil || agent.MaxSteps <= 0 {
				return errors.New("max-steps takes a positive whole number")
			}
		}
		return err
	})
	if err != nil {
		return agent, err
	}
	if agent.Name == "" || agent.Description == "" {
		return agent, errors.New("a sub-agent needs a name and a description, by which the model chooses it")
	}
	return agent, nil
}

// schemaOf returns a schema as JSON, or the path of its file.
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
