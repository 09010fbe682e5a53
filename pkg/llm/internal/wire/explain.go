package wire

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"unicode"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/clip"
	"agentctl/pkg/x/option"
)

// OverflowAdvice ends the message of an llm.CodeContextOverflow.
func OverflowAdvice() string {
	return "send less, let the model page through files with " + option.Tools.With("read") + ", or use a model with a larger window"
}

// A malformed error holds text that should have been the wire's JSON.
type malformed string

func (m malformed) Error() string { return string(m) }

// explain turns any failure into the cause of ctx or an *llm.Error.
func (c *Client) explain(ctx context.Context, model string, err error) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failure, ok := errors.AsType[*llm.Error](err); ok {
		return failure
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		err = wrapped.Err // the URL may hold credentials
	}
	host := "the provider"
	if base, err := url.Parse(c.endpoint.BaseURL); err == nil {
		host = base.Host
	}
	if report, ok := errors.AsType[*report](err); ok {
		return c.explainReport(host, model, report)
	}
	failure := c.explainExchange(host, err)
	if !is[malformed](err) { // whose text is the server's, and not masked
		failure.Err = err
	}
	return failure
}

func (c *Client) explainExchange(host string, err error) *llm.Error {
	cause := c.quote(err.Error())
	switch {
	case is[malformed](err):
		return llm.Errorf(llm.CodeProtocol, "%s sent a reply that cannot be read: %s; check the base URL, and that the server speaks the %s API", host, cause, c.protocol.Name)
	case is[*redirect](err):
		return llm.Errorf(llm.CodeBadRequest, "%s answered with %s, which is not followed; if you trust it, change the base URL", host, cause)
	case is[*tls.CertificateVerificationError](err):
		return llm.Errorf(llm.CodeProtocol, "the certificate of %s is not trusted: %s; for a private authority, set SSL_CERT_FILE", host, cause)
	case is[tls.RecordHeaderError](err), errors.Is(err, http.ErrSchemeMismatch):
		return llm.Errorf(llm.CodeProtocol, "%s does not speak HTTPS; check the scheme and port of the base URL", host)
	case errors.Is(err, errLineTooLong), errors.Is(err, errReplyTooLong):
		return llm.Errorf(llm.CodeProtocol, "%s sent %s; limit the reply with %s", host, cause, option.MaxTokens)
	case errors.Is(err, errIdle):
		return llm.Errorf(llm.CodeNetwork, "%s sent no data for %s; try again, or raise %s", host, c.endpoint.IdleTimeout, option.IdleTimeout)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return llm.Errorf(llm.CodeNetwork, "the reply from %s ended early; try again", host)
	}
	return llm.Errorf(llm.CodeNetwork, "the connection to %s failed: %s; check the base URL, the network and that the server is running", host, cause)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func (c *Client) explainReport(host, model string, r *report) *llm.Error {
	code, message := r.code(), r.message()
	advice := "check the model's name and the options"
	switch {
	case code == llm.CodeAuth:
		advice = "check the API key and what it may use"
	case code == llm.CodeQuota:
		advice = "add credit or raise the quota, or name another model with " + option.Fallbacks.String()
	case code == llm.CodeContextOverflow:
		advice = OverflowAdvice()
	case code == llm.CodeRateLimit:
		advice = "try again later, or send fewer requests at once"
	case code == llm.CodeUnavailable:
		advice = "try again later"
	case r.status == http.StatusNotFound && c.protocol.MissingModel != nil && strings.Contains(message, "model"):
		advice = c.protocol.MissingModel(model)
	case r.status == http.StatusNotFound, r.status == http.StatusMethodNotAllowed:
		advice = "check the model's name and the base URL"
	}
	what := "reported an error"
	if r.status != 0 {
		what = fmt.Sprint("answered ", r.status)
	}
	failure := llm.Errorf(code, "%s %s: %s; %s", host, what, c.quote(message), advice)
	failure.RetryAfter, failure.NoRetry = r.retryAfter(), r.header.Get("X-Should-Retry") == "false"
	return failure
}

// quote makes a server's text fit to print: one short line with no credentials.
func (c *Client) quote(text string) string {
	const longest = 1000
	text = c.mask(text)
	if len(text) > longest {
		text = text[:longest] + "…"
	}
	words := strings.FieldsFunc(clip.Valid(text), func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	return strings.Join(words, " ")
}
