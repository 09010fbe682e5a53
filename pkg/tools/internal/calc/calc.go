// Package calc evaluates arithmetic exactly, on rational numbers. Call [Evaluate].
//
// A power binds tighter than a sign, and to the right: -2^2 is -4, and 2^3^2 is 512.
// A remainder has the sign of its divisor. The only roots are exact square roots.
package calc

import (
	"errors"
	"fmt"
	"math/big"
	"strings"
)

const (
	maxLength = 10_000 // of an expression, in bytes
	maxDepth  = 200
	maxBits   = 33_220 // of a numerator or denominator: 10,000 digits
)

// Evaluate returns the value of an expression: as a decimal if it has one that
// ends, else as a fraction followed by a rounded decimal.
func Evaluate(expression string) (string, error) {
	if len(expression) > maxLength {
		return "", fmt.Errorf("the expression is over %d bytes long; split it", maxLength)
	}
	p := parser{rest: strings.NewReplacer("**", "^", "×", "*", "÷", "/", "−", "-").Replace(expression)}
	value, err := p.sum()
	if err != nil {
		return "", err
	}
	p.skipSpace()
	if p.rest != "" {
		return "", p.expected("an operator")
	}
	if digits, exact := value.FloatPrec(); exact {
		return value.FloatString(digits), nil
	}
	return fmt.Sprintf("%s (about %s)", value, new(big.Float).SetPrec(128).SetRat(value).Text('g', 20)), nil
}

// A parser evaluates as it reads:
//
//	sum     = product {("+" | "-") product}
//	product = signed {("*" | "/" | "%") signed}
//	signed  = ("+" | "-") signed | operand ["^" signed]
//	operand = number | "(" sum ")"
type parser struct {
	rest  string
	depth int
}

func (p *parser) sum() (*big.Rat, error)     { return p.chain("+-", p.product) }
func (p *parser) product() (*big.Rat, error) { return p.chain("*/%", p.signed) }

// chain reads operands that are joined by any of operators, from left to right.
func (p *parser) chain(operators string, operand func() (*big.Rat, error)) (*big.Rat, error) {
	left, err := operand()
	if err != nil {
		return nil, err
	}
	for {
		operator := p.take(operators)
		if operator == 0 {
			return left, nil
		}
		right, err := operand()
		if err != nil {
			return nil, err
		}
		if left, err = apply(operator, left, right); err != nil {
			return nil, err
		}
	}
}

func (p *parser) signed() (*big.Rat, error) {
	p.depth++
	if p.depth > maxDepth {
		return nil, errors.New("the expression is nested too deeply; split it")
	}
	defer func() { p.depth-- }()

	left := new(big.Rat) // -x is 0 - x
	operator := p.take("+-")
	if operator == 0 {
		var err error
		if left, err = p.operand(); err != nil {
			return nil, err
		}
		operator = p.take("^")
		if operator == 0 {
			return left, nil
		}
	}
	right, err := p.signed()
	if err != nil {
		return nil, err
	}
	return apply(operator, left, right)
}

func (p *parser) operand() (*big.Rat, error) {
	if p.take("(") == 0 {
		return p.number()
	}
	value, err := p.sum()
	if err == nil && p.take(")") == 0 {
		return nil, p.expected(`")"`)
	}
	return value, err
}

func (p *parser) number() (*big.Rat, error) {
	const digits = "0123456789"
	rest := strings.TrimLeft(p.rest, digits+".")
	if strings.HasPrefix(rest, "e") || strings.HasPrefix(rest, "E") {
		exponent := strings.TrimLeft(rest[1:], "+-")
		rest = strings.TrimLeft(exponent, digits)
		if len(strings.TrimLeft(exponent[:len(exponent)-len(rest)], "0")) > 5 {
			return nil, errTooLarge
		}
	}
	value, ok := new(big.Rat).SetString(p.rest[:len(p.rest)-len(rest)])
	if !ok {
		return nil, p.expected("a number")
	}
	p.rest = rest
	return bounded(value)
}

// take consumes and returns the next character if it is one of set.
func (p *parser) take(set string) byte {
	p.skipSpace()
	if p.rest == "" || strings.IndexByte(set, p.rest[0]) < 0 {
		return 0
	}
	taken := p.rest[0]
	p.rest = p.rest[1:]
	return taken
}

func (p *parser) skipSpace() { p.rest = strings.TrimSpace(p.rest) }

func (p *parser) expected(what string) error {
	where := "the end"
	if p.rest != "" {
		where = fmt.Sprintf("%.20q", p.rest)
	}
	return fmt.Errorf("expected %s at %s; use only numbers without separators, + - * / %% ^ and parentheses", what, where)
}
