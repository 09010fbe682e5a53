package suggest_test

import (
	"testing"

	"agentctl/pkg/x/suggest"
)

func TestHint(t *testing.T) {
	known := []string{"model", "max-steps", "max-tokens", "temperature"}
	for typed, want := range map[string]string{
		"modek":     `did you mean "model"?`,
		"MODEL":     `did you mean "model"?`,
		"max_token": `did you mean "max-tokens"?`,
		"temp":      `did you mean "temperature"?`,
		"banana":    "see the list",
		"":          "see the list",
	} {
		if got := suggest.Hint(typed, known, "see the list"); got != want {
			t.Errorf("Hint(%q) = %q, want %q", typed, got, want)
		}
	}
}
