package calc_test

import (
	"strings"
	"testing"

	"agentctl/pkg/tools/internal/calc"
)

func TestEvaluate(t *testing.T) {
	for expression, want := range map[string]string{
		"(3 + 4) * 5": "35", "0.1 + 0.2": "0.3", "1 - 2 - 3": "-4", "8 / 2 / 2": "2", "010 + .5": "10.5",
		"-2^2": "-4", "2^3^2": "512", "2^-2": "0.25", "(-2)**3": "-8", "2 * -3": "-6", "0^0": "1", "(-1)^(10^50+1)": "-1",
		"2^64 + 1": "18446744073709551617", "1.5e3": "1500", "1e-3": "0.001", "6 × 7 − 4 ÷ 2": "40",
		"7 % 3": "1", "-7 % 3": "2", "5.5 % 2": "1.5", "2.25^0.5": "1.5", "4^-1.5": "0.125",
		"2/3": "2/3 (about 0.66666666666666666667)", "1/3*3": "1", "1e-30/3": "1/3" + strings.Repeat("0", 30) + " (about 3.3333333333333333333e-31)",
	} {
		if got, err := calc.Evaluate(expression); got != want || err != nil {
			t.Errorf("%s = %q, %v; want %s", expression, got, err, want)
		}
	}
}

func TestEvaluateRefuses(t *testing.T) {
	for expression, reason := range map[string]string{
		"": "a number at the end", "(1": `")" at the end`, "1,000": `an operator at ",000"`, "2(3)": "an operator", "1 2": "an operator",
		"sqrt(4)": "a number", "0x10": "an operator", "1.2.3": "a number", "1e": "a number", "50%": "a number",
		"1/0": "zero", "1%0": "zero", "0^-1": "zero", "2^0.5": "no exact value", "(-4)^0.5": "no exact value",
		"9^9^9": "too large", "0.5^99999": "too large", "1e999999999": "too large", "1e9999*1e9999": "too large",
		strings.Repeat("(", 5000): "nested", strings.Repeat("-", 5000): "nested", strings.Repeat("1", 10_001): "bytes long",
	} {
		if got, err := calc.Evaluate(expression); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%.20s = %.20q, %v; want an error with %q", expression, got, err, reason)
		}
	}
}

func FuzzResultEqualsItsExpression(f *testing.F) {
	f.Add("(3 + 4.5e1) * -5^2 % 7 / 3")
	f.Fuzz(func(t *testing.T, expression string) {
		value, err := calc.Evaluate(expression)
		if err != nil || len(value)+len(expression) > 150 {
			return
		}
		exact, _, _ := strings.Cut(value, " ")
		if difference, err := calc.Evaluate("(" + expression + ") - " + exact); difference != "0" {
			t.Errorf("%q = %s, but their difference is %q, %v", expression, value, difference, err)
		}
	})
}
