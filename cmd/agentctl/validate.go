package main

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"agentctl/internal/suggest"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
)

const maxChoicesListed = 20

// validate refuses values that a flag's type allows and its meaning does not.
func (s *settings) validate() error {
	for _, limit := range []struct {
		key       string
		value     float64
		mayBeZero bool
	}{
		{"max-steps", float64(s.maxSteps), false},
		{"max-tokens", float64(s.maxTokens), false},
		{"max-total-tokens", float64(s.maxTotalTokens), false},
		{"max-cost", s.maxCost, false},
		{"idle-timeout", s.idleTimeout.Seconds(), false},
		{"tool-timeout", s.toolTimeout.Seconds(), false},
		{"timeout", s.timeout.Seconds(), true},
		{"retries", float64(s.retries), true},
		{"temperature", s.temperature, true},
	} {
		valid := limit.value > 0 && !math.IsInf(limit.value, 0) || limit.value == 0 && limit.mayBeZero
		if s.isSet(limit.key) && !valid {
			return fmt.Errorf("--%s cannot be %g; give a positive number, or leave it out", limit.key, limit.value)
		}
	}
	// An unset shell variable must not switch a check off, or send data elsewhere.
	for _, text := range []struct{ key, value string }{
		{"schema", s.schema}, {"until", s.until}, {"config", s.config}, {"session", s.session},
		{"replay", s.replay}, {"model", s.model}, {"base-url", s.baseURL},
	} {
		if s.isSet(text.key) && strings.TrimSpace(text.value) == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", text.key)
		}
	}
	err := oneOf("--sandbox mode", s.sandbox, sandboxModes())
	if s.reasoning != "" {
		err = cmp.Or(err, oneOf("--reasoning level", s.reasoning, reasoningLevels()))
	}
	for i, grant := range s.grants {
		s.grants[i] = strings.TrimSpace(grant)
		err = cmp.Or(err, oneOf("tool group", s.grants[i], toolGroups()))
	}
	for i, code := range s.failOn {
		s.failOn[i] = strings.TrimSpace(code)
		err = cmp.Or(err, oneOf("--fail-on code", s.failOn[i], failOnCodes()))
	}
	return err
}

func oneOf(what, value string, known []string) error {
	if slices.Contains(known, value) {
		return nil
	}
	otherwise := "use one of " + strings.Join(known, ", ")
	if len(known) > maxChoicesListed {
		otherwise = "see `agentctl run --help`"
	}
	return fmt.Errorf("unknown %s %q; %s", what, value, suggest.Hint(value, known, otherwise))
}

func sandboxModes() []string { return []string{"on", "off"} }

func toolGroups() []string { return []string{"calculator", "read", "write", "shell", "fetch", "none"} }

func reasoningLevels() []string {
	return convert[string]([]llm.Effort{llm.EffortOff, llm.EffortLow, llm.EffortMedium, llm.EffortHigh})
}

func failOnCodes() []string { return convert[string](agent.FailOnCodes()) }

func eventTypes() (names []string) {
	for _, event := range agent.BlankEvents() {
		names = append(names, event.Type())
	}
	return names
}

func convert[To, From ~string](values []From) (converted []To) {
	for _, value := range values {
		converted = append(converted, To(value))
	}
	return converted
}
