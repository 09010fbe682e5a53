package llm

import "context"

// WarningUnsupported is the code of a warning that a call went without
// something which the server refused, such as the temperature.
const WarningUnsupported = "unsupported"

type warnKey struct{}

// WithWarnings returns a context in which Warn calls report.
func WithWarnings(ctx context.Context, report func(code, message string)) context.Context {
	return context.WithValue(ctx, warnKey{}, report)
}

// Warn tells the caller of Generate about something that did not stop the
// call. It travels in the context so that an http.RoundTripper can use it too.
// Like emit, it must be called on the goroutine that called Generate.
func Warn(ctx context.Context, code, message string) {
	if report, ok := ctx.Value(warnKey{}).(func(code, message string)); ok {
		report(code, message)
	}
}
