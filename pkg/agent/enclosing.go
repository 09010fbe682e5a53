package agent

import (
	"context"

	"agentctl/pkg/agent/budget"
)

// A run that a tool starts spends from the budget of the tool's run. That travels in
// the context, which is all that such a tool hands to [Agent.Run].
type enclosingBudgetKey struct{}

// enclosingBudget returns nil outside any run.
func enclosingBudget(ctx context.Context) *budget.Budget {
	enclosing, _ := ctx.Value(enclosingBudgetKey{}).(*budget.Budget)
	return enclosing
}

func withEnclosingBudget(ctx context.Context, b *budget.Budget) context.Context {
	return context.WithValue(ctx, enclosingBudgetKey{}, b)
}
