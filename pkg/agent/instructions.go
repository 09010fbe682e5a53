package agent

import (
	"slices"
	"strings"

	"agentctl/pkg/tools"
)

// Instructions are what one workspace asks of the model.
type Instructions struct {
	Text     string       // follows Config.System
	Files    []string     // that Text came from
	Tools    []tools.Tool // that Text speaks of
	Warnings []string     // about what was left out
}

// instruct gives the run an Agent of its own, if its workspace has instructions.
func (r *run) instruct() (Instructions, error) {
	if r.config.Instructions == nil || r.tools == nil { // an aborted run has no tools, and needs none
		return Instructions{}, nil
	}
	found, err := r.config.Instructions(r.workspace)
	if err != nil {
		return Instructions{}, Errorf(CodeUsage, "%w", err)
	}
	if found.Text == "" || r.attempter != nil { // each attempt loads its own
		return found, nil
	}
	config := r.given
	config.System = strings.TrimPrefix(config.System+"\n\n"+found.Text, "\n\n")
	config.Tools = slices.Concat(config.Tools, found.Tools)
	instructed, err := New(config)
	if err != nil {
		return Instructions{}, err
	}
	r.Agent = instructed
	return found, nil
}
