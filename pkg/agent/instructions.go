package agent

import (
	"slices"
	"strings"

	"agentctl/pkg/tools"
)

// Instructions are what one workspace asks of the model.
type Instructions struct {
	Text     string       // goes after Config.System in the system prompt
	Files    []string     // the files that Text came from
	Tools    []tools.Tool // further tools, which Text mentions
	Warnings []string     // about what was left out
}

// loadInstructions finds the instructions of the run's workspace. They change the system
// prompt and the tools, so a run that has any gets an Agent of its own.
func (r *run) loadInstructions() (Instructions, error) {
	if r.config.Instructions == nil || r.isAborted() {
		return Instructions{}, nil
	}
	found, err := r.config.Instructions(r.workspace)
	if err != nil {
		return Instructions{}, Errorf(CodeUsage, "%w", err)
	}
	if found.Text == "" || r.childAgent != nil { // each attempt loads its own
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
