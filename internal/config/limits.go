package config

import (
	"cmp"
	"time"

	"github.com/spf13/pflag"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
)

// Limits bound one run.
type Limits struct {
	MaxSteps                          int
	MaxTokens, MaxTotalTokens         int
	MaxCost                           float64
	Timeout, IdleTimeout, ToolTimeout time.Duration
	Retries                           int
}

func (l *Limits) declare(f *pflag.FlagSet) {
	f.IntVar(&l.MaxSteps, "max-steps", 0, "stop after `N` replies (default 200 under a limit in dollars, else 50)")
	f.IntVar(&l.MaxTokens, "max-tokens", 0, "allow `N` tokens in one reply")
	f.IntVar(&l.MaxTotalTokens, "max-total-tokens", 0, "allow `N` tokens in a run, input and output")
	f.Var((*costLimit)(&l.MaxCost), "max-cost",
		"allow a run to cost this many `DOLLARS`, or none for no limit (default 10 where the price is known)")
	f.Var(newDuration(&l.Timeout, 0), "timeout", "the `TIME` for a whole run, such as 90s or 10m")
	f.Var(newDuration(&l.IdleTimeout, llm.DefaultIdleTimeout), "idle-timeout", "the `TIME` to wait for data from the model")
	f.Var(newDuration(&l.ToolTimeout, tools.DefaultTimeout), "tool-timeout", "the `TIME` for one tool call, hook or check")
	f.IntVar(&l.Retries, "retries", agent.DefaultRetries, "try a failed model call again up to `N` times in a row")
}

func (l *Limits) validate(given Sources) error {
	return cmp.Or(
		given.Positive("max-steps", float64(l.MaxSteps)),
		given.Positive("max-tokens", float64(l.MaxTokens)),
		given.Positive("max-total-tokens", float64(l.MaxTotalTokens)),
		given.Positive("idle-timeout", l.IdleTimeout.Seconds()),
		given.Positive("tool-timeout", l.ToolTimeout.Seconds()),
		given.notNegative("timeout", l.Timeout.Seconds()),
		given.notNegative("retries", float64(l.Retries)),
	)
}
