package calc

import "math/big"

// An ArithmeticError is the fault of an expression that is well formed but has
// no value that can be given.
type ArithmeticError string

func (e ArithmeticError) Error() string { return string(e) }

const (
	errTooLarge   ArithmeticError = "the result is too large: it has over 10,000 digits"
	errZero       ArithmeticError = "division by zero"
	errIrrational ArithmeticError = "this root has no exact value; only whole exponents, and square roots of perfect squares, work"
)

func apply(operator byte, x, y *big.Rat) (*big.Rat, error) {
	z := new(big.Rat)
	switch operator {
	case '+':
		return bounded(z.Add(x, y))
	case '-':
		return bounded(z.Sub(x, y))
	case '*':
		return bounded(z.Mul(x, y))
	case '^':
		return power(x, y)
	}
	if y.Sign() == 0 {
		return nil, errZero
	}
	z.Quo(x, y)
	if operator == '%' { // floored, so the result has the sign of y
		z.SetInt(new(big.Int).Div(z.Num(), z.Denom()))
		z.Sub(x, z.Mul(z, y))
	}
	return bounded(z)
}

func power(base, exponent *big.Rat) (*big.Rat, error) {
	if !exponent.IsInt() {
		if base.Sign() < 0 || exponent.Denom().Cmp(big.NewInt(2)) != 0 {
			return nil, errIrrational
		}
		root := new(big.Rat).SetFrac(new(big.Int).Sqrt(base.Num()), new(big.Int).Sqrt(base.Denom()))
		if new(big.Rat).Mul(root, root).Cmp(base) != 0 {
			return nil, errIrrational
		}
		base = root
	}
	if exponent.Sign() < 0 {
		if base.Sign() == 0 {
			return nil, errZero
		}
		base = new(big.Rat).Inv(base)
	}
	times := new(big.Int).Abs(exponent.Num())
	leastBits := new(big.Int).Mul(times, big.NewInt(int64(bits(base)-1)))
	if leastBits.Cmp(big.NewInt(maxBits)) > 0 {
		return nil, errTooLarge
	}
	numerator := new(big.Int).Exp(base.Num(), times, nil)
	denominator := new(big.Int).Exp(base.Denom(), times, nil)
	return bounded(new(big.Rat).SetFrac(numerator, denominator))
}

func bounded(x *big.Rat) (*big.Rat, error) {
	if bits(x) > maxBits {
		return nil, errTooLarge
	}
	return x, nil
}

func bits(x *big.Rat) int { return max(x.Num().BitLen(), x.Denom().BitLen()) }
