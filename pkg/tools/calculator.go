package tools

import (
	"context"
	"encoding/json"
	"errors"

	"agentctl/pkg/tools/internal/calc"
)

// Calculator returns a tool for exact arithmetic on numbers of up to 10,000 digits.
func Calculator() Tool {
	return Tool{
		Name:         RoleCalculator,
		Role:         RoleCalculator,
		Description:  "Evaluate arithmetic exactly: numbers, + - * / % ^ (power) and parentheses.",
		Input:        json.RawMessage(`{"type":"object","properties":{"expression":{"type":"string"}},"required":["expression"]}`),
		MainArgument: "expression",
		ReadOnly:     true,
		Run: Typed(func(_ context.Context, _ *Call, in struct{ Expression string }) (Output, error) {
			value, err := calc.Evaluate(in.Expression)
			_, wellFormed := errors.AsType[calc.ArithmeticError](err)
			if err != nil && !wellFormed {
				return Output{}, Errorf(CodeInvalidInput, "%v", err)
			}
			return Output{Text: value, Masked: true}, err // a number holds no secret
		}),
	}
}
