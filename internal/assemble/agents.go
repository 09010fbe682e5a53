package assemble

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"agentctl/internal/config"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/catalog"
)

// addSubAgents adds the sub-agents, the models of --escalate and the reviewer. It must run
// after the stages that find the models and the tools.
func (s *Setup) addSubAgents(ctx context.Context) error {
	for _, row := range s.settings.Tools.Agents {
		sub, err := s.subAgent(ctx, row)
		if err != nil {
			return fmt.Errorf("the sub-agent %q: %w", row.Name, err)
		}
		s.Config.SubAgents = append(s.Config.SubAgents, sub)
	}
	for range s.settings.Work.Escalate {
		s.Config.Escalate = append(s.Config.Escalate, *s.nextExtraOrMain())
	}
	if s.settings.Checks.Reviewer != "" {
		s.Config.Reviewer = s.nextExtraOrMain()
	}
	return nil
}

func (s *Setup) subAgent(ctx context.Context, row config.SubAgent) (sub agent.SubAgent, err error) {
	sub = agent.SubAgent{Name: row.Name, Description: row.Description, System: row.System, MaxSteps: row.MaxSteps}
	if row.Model != "" {
		sub.Model = s.nextExtraModel()
	}
	sub.Tools, err = s.toolNames(row.Tools)
	if err != nil {
		return sub, err
	}
	sub.Schema, err = readSchema(ctx, row.Schema)
	return sub, err
}

// toolNames returns the tools that groups and patterns stand for.
func (s *Setup) toolNames(wanted []string) (names []string, err error) {
	for _, word := range wanted {
		if slices.Contains(config.ToolGroups(), word) {
			for _, tool := range s.builtIns(func(group string) bool { return group == word }) {
				names = append(names, tool.Name)
			}
			continue
		}
		before := len(names)
		for _, tool := range s.Config.Tools {
			if matches, _ := path.Match(word, tool.Name); matches { // a bad pattern matches nothing
				names = append(names, tool.Name)
			}
		}
		if len(names) == before {
			return nil, fmt.Errorf("%q is neither a tool of its parent nor a group; see `agentctl tools`", word)
		}
	}
	return names, nil
}

// extraModelNames returns the models besides the main one and its fallbacks: that of each
// sub-agent that names one, then those of --escalate, then the reviewer's.
func (s *Setup) extraModelNames() (names []string) {
	for _, row := range s.settings.Tools.Agents {
		if row.Model != "" {
			names = append(names, row.Model)
		}
	}
	names = append(names, s.settings.Work.Escalate...)
	if reviewer := s.settings.Checks.Reviewer; reviewer != "" {
		names = append(names, reviewer)
	}
	return names
}

// nextExtraModel hands out the extra models in order. It returns nil once there are none
// left, as when a recording holds fewer than the settings name.
func (s *Setup) nextExtraModel() *llm.Model {
	if len(s.extraModels) == 0 {
		return nil
	}
	next := &s.extraModels[0]
	s.extraModels = s.extraModels[1:]
	return next
}

func (s *Setup) nextExtraOrMain() *llm.Model {
	if next := s.nextExtraModel(); next != nil {
		return next
	}
	return &s.Config.Model
}

// resolveExtra finds an extra model at the main model's server, unless the name
// starts with another provider.
func (s *Setup) resolveExtra(ctx context.Context, vendors catalog.Catalog, name string) (catalog.Resolved, error) {
	parent := s.models[0].Model
	if vendor := s.settings.Model.VendorOf(name); vendor != "" && vendor != parent.Vendor {
		return vendors.Resolve(ctx, catalog.Choice{Model: name})
	}
	choice, err := modelChoice(s.settings)
	if err != nil {
		return catalog.Resolved{}, err
	}
	hasPriceFlag := choice.Price != nil
	choice.Provider = parent.Vendor
	choice.Model = strings.TrimPrefix(name, parent.Vendor+"/")
	choice.Price = nil // --price stands in only if the catalog has none
	if parent.Vendor == "custom" {
		choice.Provider = ""
	}
	resolved, err := vendors.Resolve(ctx, choice)
	if resolved.Model.Price == nil && hasPriceFlag {
		resolved.Model.Price = parent.Price
	}
	return resolved, err
}
