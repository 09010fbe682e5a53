package batch

import (
	"cmp"
	"context"

	"github.com/tidwall/gjson"

	"agentctl/pkg/agent"
	"agentctl/pkg/tools/taskinput"
)

// rejudge holds the stored answer of t to today's checks, if it passed others.
func (b *Batch) rejudge(ctx context.Context, t task) error {
	if _, stale := b.store.unjudged[t.key]; !stale {
		return nil
	}
	line, err := b.archive.line(t.key)
	if err != nil {
		return agent.Errorf(agent.CodeIO, "cannot read %s again: %v", b.options.StorePath, err)
	}
	output := gjson.GetBytes(line, "output")
	answer := output.String()
	if b.config.Schema != nil {
		answer = output.Raw
	}
	w, _, release, err := b.workspaceOf(ctx, t)
	if err == nil {
		defer release()
		err = b.agent.Verify(taskinput.NewContext(ctx, string(t.record)), w, answer)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), agent.Errorf(agent.CodeUsage,
			"%s: the answer for id %.80s in %s was stored under other checks, and %v; remove its line, or name a new file with -o", t.place, t.id, b.options.StorePath, err))
	}
	delete(b.store.unjudged, t.key)
	return nil
}
