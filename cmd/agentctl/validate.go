package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/x/suggest"
)

const maxChoicesListed = 20

// validate refuses values that a flag's type allows and its meaning does not.
func (s *settings) validate() error {
	if err := cmp.Or(
		s.positive("max-steps", float64(s.maxSteps)),
		s.positive("max-tokens", float64(s.maxTokens)),
		s.positive("max-total-tokens", float64(s.maxTotalTokens)),
		s.positive("max-cost", s.maxCost),
		s.positive("idle-timeout", s.idleTimeout.Seconds()),
		s.positive("tool-timeout", s.toolTimeout.Seconds()),
		// These may also be 0.
		s.positive("timeout", cmp.Or(s.timeout.Seconds(), 1)),
		s.positive("retries", cmp.Or(float64(s.retries), 1)),
		s.positive("temperature", cmp.Or(s.temperature, 1)),
	); err != nil {
		return err
	}
	// An unset shell variable must not switch a check off, or send data elsewhere.
	for _, text := range []struct{ key, value string }{
		{"schema", s.schema}, {"until", s.until}, {"config", s.config}, {"session", s.session},
		{"record", s.record}, {"replay", s.replay}, {"mcp-config", s.mcpConfig},
		{"model", s.model}, {"base-url", s.baseURL},
	} {
		if s.isSet(text.key) && strings.TrimSpace(text.value) == "" {
			return fmt.Errorf("--%s is empty; give it a value, or leave it out", text.key)
		}
	}
	if s.sources["fail-on"].name == fromFlag && len(s.failOn) == 0 {
		return errors.New("--fail-on is empty; give it a value, or leave it out")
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

func (s *settings) positive(key string, value float64) error {
	if s.isSet(key) && (value <= 0 || math.IsInf(value, 0) || math.IsNaN(value)) {
		return fmt.Errorf("--%s cannot be %g; give a positive number, or leave it out", key, value)
	}
	return nil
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
