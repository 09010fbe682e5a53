package tools

import (
	"context"
	"encoding/json"
	"errors"

	"agentctl/pkg/tools/internal/calc"
)

// Calculator returns a tool for exact arithmetic.
func Calculator() Tool {
	return Tool{
		Name:         calculatorName,
		Description:  "Evaluate arithmetic exactly: numbers, + - * / % ^ (power) and parentheses.",
		Input:        json.RawMessage(`{"type":"object","properties":{"expression":{"type":"string"}},"required":["expression"]}`),
		MainArgument: "expression",
		ReadOnly:     true,
		Run: decoded(func(_ context.Context, in struct{ Expression string }) (string, error) {
			value, err := calc.Evaluate(in.Expression)
			if _, wellFormed := errors.AsType[calc.ArithmeticError](err); err != nil && !wellFormed {
				return "", Errorf(CodeInvalidInput, "%v", err)
			}
			return value, err
		}),
	}
}
