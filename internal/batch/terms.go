package batch

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"

	"agentctl/pkg/agent"
)

// terms are what, besides its input, a stored result must share with today's batch.
type terms struct {
	checksHash string // empty without checks
	// toolsHash stands for what a run can do, and for where its change goes.
	toolsHash string
	usesFiles bool // so a result is about one workspace
}

func termsOf(config agent.Config) terms {
	t := terms{checksHash: config.Digest(), usesFiles: config.Writes()}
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
	sum := sha256.Sum256(text)
	t.toolsHash = hex.EncodeToString(sum[:8])
	return t
}

// admits reports whether a line with this toolsHash may count. The first version
// of the format has none, and counts under any tools.
func (t terms) admits(toolsHash string) bool { return toolsHash == "" || toolsHash == t.toolsHash }
