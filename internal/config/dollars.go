package config

import (
	"errors"
	"strconv"

	"agentctl/pkg/agent"
)

// A costLimit is a flag for dollars that also takes "none".
type costLimit float64

func (c *costLimit) Set(text string) error {
	if text == "none" {
		*c = agent.NoMaxCost
		return nil
	}
	dollars, err := strconv.ParseFloat(text, 64)
	if err != nil || !isPositive(dollars) {
		return errors.New("not a positive number, or none")
	}
	*c = costLimit(dollars)
	return nil
}

func (c *costLimit) String() string {
	if *c == agent.NoMaxCost {
		return "none"
	}
	return strconv.FormatFloat(float64(*c), 'g', -1, 64)
}

func (*costLimit) Type() string { return "dollars" }
