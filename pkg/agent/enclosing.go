package agent

import (
	"context"

	"agentctl/pkg/agent/budget"
)

// An enclosingRun is what a run inherits from the run whose tool started it. It
// travels in the context, because that is all that such a tool hands to [Agent.Run].
type enclosingRun struct {
	budget *budget.Budget
	work   *transaction
}

type enclosingRunKey struct{}

// enclosingRunOf returns the zero value outside any run.
func enclosingRunOf(ctx context.Context) enclosingRun {
	enclosing, _ := ctx.Value(enclosingRunKey{}).(enclosingRun)
	return enclosing
}

func withEnclosingRun(ctx context.Context, enclosing enclosingRun) context.Context {
	return context.WithValue(ctx, enclosingRunKey{}, enclosing)
}
