package agent_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm/llmtest"
)

func TestVerifyHoldsAnAnswerToAllOfItsChecks(t *testing.T) {
	mentions := func(word string) agent.CheckFunc {
		return func(_ context.Context, answer string) (bool, string, error) {
			return strings.Contains(answer, word), "no " + word, nil
		}
	}
	checks := agent.Checks{Until: agent.AllOf(mentions("salt"), mentions("pepper"))}
	a := newAgent(t, agent.Config{Model: llmtest.Script(llmtest.Say("unused")).Model(), Checks: checks})

	equal(t, "with both", a.Verify(t.Context(), nil, "salt and pepper"), nil)
	contains(t, "with one", fmt.Sprint(a.Verify(t.Context(), nil, "salt")), "(no pepper)")
	contains(t, "with neither", fmt.Sprint(a.Verify(t.Context(), nil, "sugar")), "(no salt)")
}
