package llm

import "context"

// WarningUnsupported is the code of a warning that a call went without
// something which the server refused, such as the temperature.
const WarningUnsupported = "unsupported"

// Warn tells the caller of Generate about something that did not stop the call.
// Like emit, it must be called on the goroutine that called Generate.
func (r Request) Warn(code, message string) {
	if r.OnWarning != nil {
		r.OnWarning(code, message)
	}
}

type warnKey struct{}

// WithWarnings returns a context in which [Warn] calls report.
func WithWarnings(ctx context.Context, report func(code, message string)) context.Context {
	return context.WithValue(ctx, warnKey{}, report)
}

// Warn raises a warning from code that has only a context, such as a check. A
// provider uses [Request.Warn], and a tool the Warn of its call.
func Warn(ctx context.Context, code, message string) {
	if report, ok := ctx.Value(warnKey{}).(func(code, message string)); ok {
		report(code, message)
	}
}
