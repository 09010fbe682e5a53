package batch

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"agentctl/pkg/agent"
	"agentctl/pkg/change"
)

// A fingerprint sums up the checks, tools and limits of a batch. A stored result with other
// ones may not count, even for the same input.
type fingerprint struct {
	checksHash string // empty without checks
	// toolsHash stands for what a run can do, and for where its change goes.
	toolsHash string
	usesFiles bool // so a result is about one workspace

	// limitsHash stands for the limits of a run. It is empty without --escalate.
	limitsHash string
	hasUntil   bool
}

func fingerprintOf(config agent.Config) fingerprint {
	t := fingerprint{checksHash: config.Digest(), usesFiles: config.Writes()}
	var names []string
	for _, tool := range config.Tools {
		if !slices.Contains(config.Policy.Deny, tool.Name) {
			names = append(names, tool.Name)
			t.usesFiles = t.usesFiles || tool.UsesFiles
		}
	}
	slices.Sort(names)

	var apply agent.Apply
	if config.Writes() {
		apply = cmp.Or(config.Apply, agent.ApplyOnSuccess)
	}
	text := fmt.Appendf(nil, "%q %q", names, apply)
	if config.Branch != "" {
		text = fmt.Appendf(text, " %q", config.Branch)
	}
	t.toolsHash = shortHash(text)

	if len(config.Escalate) > 0 {
		t.limitsHash = shortHash(fmt.Appendf(nil, "%d %d %g %d", config.MaxSteps, config.MaxTotalTokens, config.MaxCost, config.Timeout))
	}
	t.hasUntil = config.Until != nil || slices.ContainsFunc(config.Commands, func(check change.Check) bool { return !check.HeldOut })
	return t
}

func shortHash(text []byte) string {
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:8])
}

// mayBeFromLimit reports whether a run may have ended so for want of steps, money or time.
func (t fingerprint) mayBeFromLimit(status agent.Status) bool {
	if status == agent.StatusCheckFailed {
		return t.hasUntil // which sends the model back for as long as it has steps
	}
	return status == agent.StatusMaxSteps || status == agent.StatusBudgetExceeded || status == agent.StatusTimedOut
}

// matchesTools reports whether a line with this toolsHash may count. The first version
// of the format has none, and counts under any tools.
func (t fingerprint) matchesTools(toolsHash string) bool {
	return toolsHash == "" || toolsHash == t.toolsHash
}
