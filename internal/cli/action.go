package cli

import (
	"os"

	"agentctl/internal/output"
	"agentctl/pkg/agent"
)

// An actionResult saves the done event for the GitHub action. The action cannot take the answer
// from --log, where secrets of the input are masked.
type actionResult struct {
	display *display
	path    string
}

// addActionResult does nothing unless the action has named a file.
func (d *display) addActionResult() {
	const variable = "AGENTCTL_ACTION_RESULT"
	if path := os.Getenv(variable); path != "" {
		_ = os.Unsetenv(variable) // or the model would be told of it as a withheld secret
		d.printers = append(d.printers, &actionResult{display: d, path: path})
	}
}

// Print implements output.Printer.
func (a *actionResult) Print(event agent.Event) {
	if _, isLast := event.(*agent.Done); !isLast {
		return
	}
	err := os.WriteFile(a.path, append(output.AppendEvent(nil, event), '\n'), 0o600)
	a.display.closers = append(a.display.closers, func() error { return writeError(a.path, err) })
}
