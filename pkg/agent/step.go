package agent

import (
	"time"

	"agentctl/pkg/agent/budget"
	"agentctl/pkg/llm"
)

// An activeStep is a Step under way. The model call and the tool calls fill it in.
type activeStep struct {
	Step
	started time.Time
	spent   budget.Ledger
}

func startStep(index int, model string) *activeStep {
	now := time.Now()
	return &activeStep{
		started: now,
		Step: Step{
			Index:      index,
			StartedAt:  now.UnixMilli(),
			Model:      model,
			StopReason: llm.StopError,
			ToolCalls:  []ToolCall{},
		},
	}
}

// noteOutput is called for each piece of the reply, and times the first.
func (s *activeStep) noteOutput() {
	if s.FirstToken == nil {
		s.FirstToken = new(time.Since(s.started).Milliseconds())
	}
}

func (s *activeStep) end() Step {
	s.Duration = time.Since(s.started).Milliseconds()
	s.Spend = s.spent.Total()
	return s.Step
}
