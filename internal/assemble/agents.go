package assemble

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"agentctl/internal/config"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm/catalog"
	"agentctl/pkg/tools"
)

// addSubAgents comes after the models and the tools, of which they take their own.
func (u *Setup) addSubAgents(ctx context.Context) error {
	models := u.subAgentModels
	for _, row := range u.settings.Tools.Agents {
		sub := agent.SubAgent{Name: row.Name, Description: row.Description, System: row.System, MaxSteps: row.MaxSteps}
		if row.Model != "" && len(models) > 0 {
			sub.Model, models = &models[0], models[1:]
		}
		var err error
		if sub.Tools, err = u.toolNames(row.Tools); err == nil {
			sub.Schema, err = readSchema(ctx, row.Schema)
		}
		if err != nil {
			return fmt.Errorf("the sub-agent %q: %w", row.Name, err)
		}
		u.Config.SubAgents = append(u.Config.SubAgents, sub)
	}
	for range u.settings.Work.Escalate {
		next := u.Config.Model // in a replay
		if len(models) > 0 {
			next, models = models[0], models[1:]
		}
		u.Config.Escalate = append(u.Config.Escalate, next)
	}
	if u.settings.Checks.Reviewer != "" {
		u.Config.Reviewer = &u.Config.Model // in a replay
		if len(models) > 0 {
			u.Config.Reviewer = &models[0]
		}
	}
	return nil
}

// toolNames returns the tools that groups and patterns stand for.
func (u *Setup) toolNames(wanted []string) (names []string, err error) {
	for _, word := range wanted {
		var found []tools.Tool
		if slices.Contains(config.ToolGroups(), word) {
			found = u.builtIns(func(group string) bool { return group == word })
		} else if found = slices.DeleteFunc(slices.Clone(u.Config.Tools), func(tool tools.Tool) bool {
			matches, _ := path.Match(word, tool.Name) // a bad pattern matches nothing
			return !matches
		}); len(found) == 0 {
			return nil, fmt.Errorf("%q is neither a tool of its parent nor a group; see `agentctl tools`", word)
		}
		for _, tool := range found {
			names = append(names, tool.Name)
		}
	}
	return names, nil
}

// ownModels returns the model of each sub-agent that names one, those of --escalate, and then that of the reviewer.
func (u *Setup) ownModels() (names []string) {
	for _, row := range u.settings.Tools.Agents {
		if row.Model != "" {
			names = append(names, row.Model)
		}
	}
	names = append(names, u.settings.Work.Escalate...)
	if reviewer := u.settings.Checks.Reviewer; reviewer != "" {
		names = append(names, reviewer)
	}
	return names
}

// resolveBeside finds a sub-agent's model: at its parent's server, unless the name
// starts with another provider.
func (u *Setup) resolveBeside(ctx context.Context, vendors catalog.Catalog, name string) (catalog.Resolved, error) {
	parent := u.models[0].Model
	if vendor := u.settings.Model.VendorOf(name); vendor != "" && vendor != parent.Vendor {
		return vendors.Resolve(ctx, catalog.Choice{Model: name})
	}
	choice, err := modelChoice(u.settings)
	if err != nil {
		return catalog.Resolved{}, err
	}
	given := choice.Price
	choice.Provider, choice.Model, choice.Price = parent.Vendor, strings.TrimPrefix(name, parent.Vendor+"/"), nil
	if parent.Vendor == "custom" {
		choice.Provider = ""
	}
	resolved, err := vendors.Resolve(ctx, choice)
	if resolved.Model.Price == nil && given != nil {
		resolved.Model.Price = parent.Price
	}
	return resolved, err
}
