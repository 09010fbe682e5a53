package config

import (
	"github.com/spf13/pflag"

	"agentctl/pkg/llm"
)

// Prompt is what goes to the model besides the task.
type Prompt struct {
	System, SystemFiles  []string
	AgentsMD, NoAgentsMD bool
	Skills               []string
	Narrate              bool
	Temperature          float64
	Reasoning            string
	Params               []string
	RawDeltas            bool
}

func (p *Prompt) declare(f *pflag.FlagSet) {
	f.StringArrayVar(&p.System, "system", nil, "add `TEXT` to the system prompt (repeatable)")
	f.StringArrayVar(&p.SystemFiles, "system-file", nil, "add a `FILE` to the system prompt (repeatable)")
	f.BoolVar(&p.AgentsMD, "agents-md", false, "load AGENTS.md and the repository's skills in any run, not only one that writes")
	f.BoolVar(&p.NoAgentsMD, "no-agents-md", false, "load neither of them")
	f.StringArrayVar(&p.Skills, "skills", nil, "offer the skills in `DIR` too (repeatable)")
	f.BoolVar(&p.Narrate, "cot", true, "ask the model to say what it is doing before each tool call")
	f.Float64Var(&p.Temperature, "temperature", 0, "the sampling temperature, a `NUMBER`; unset sends none")
	f.StringVar(&p.Reasoning, "reasoning", "", "the `LEVEL` of reasoning: off, low, medium, high, xhigh or max")
	f.StringArrayVar(&p.Params, "param", nil, "set any other request field, as `KEY=JSON` (repeatable)")
	f.BoolVar(&p.RawDeltas, "raw-deltas", false, "repeat text and reasoning as llm_stream events")
}

func (p *Prompt) validate(given Sources) error {
	if err := given.notNegative("temperature", p.Temperature); err != nil {
		return err
	}
	if p.Reasoning == "" {
		return nil
	}
	return OneOf("--reasoning level", p.Reasoning, ReasoningLevels())
}

// ReasoningLevels returns the values of --reasoning.
func ReasoningLevels() []string {
	return names([]llm.Effort{llm.EffortOff, llm.EffortLow, llm.EffortMedium, llm.EffortHigh, llm.EffortXHigh, llm.EffortMax})
}
