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

// A malformedError holds text that should have been the wire's JSON.
type malformedError string

func (m malformedError) Error() string { return string(m) }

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
	if failure, ok := errors.AsType[*serverError](err); ok {
		return c.explainServerError(host, model, failure)
	}
	failure := c.explainExchange(host, err)
	if !is[malformedError](err) { // that error holds the server's text, which may show a credential
		failure.Err = err
	}
	return failure
}

// explainExchange words a failure that the server did not report itself.
func (c *Client) explainExchange(host string, err error) *llm.Error {
	cause := c.quote(err.Error())
	switch {
	case is[malformedError](err):
		return llm.Errorf(llm.CodeProtocol,
			"%s sent a reply that cannot be read: %s; check the base URL, and that the server speaks the %s API",
			host, cause, c.protocol.Name)
	case is[*redirectError](err):
		return llm.Errorf(llm.CodeBadRequest,
			"%s answered with %s, which is not followed; if you trust it, change the base URL", host, cause)
	case is[*tls.CertificateVerificationError](err):
		return llm.Errorf(llm.CodeProtocol,
			"the certificate of %s is not trusted: %s; for a private authority, set SSL_CERT_FILE", host, cause)
	case is[tls.RecordHeaderError](err), errors.Is(err, http.ErrSchemeMismatch):
		return llm.Errorf(llm.CodeProtocol, "%s does not speak HTTPS; check the scheme and port of the base URL", host)
	case errors.Is(err, errLineTooLong), errors.Is(err, errReplyTooLong):
		return llm.Errorf(llm.CodeProtocol, "%s sent %s; limit the reply with %s", host, cause, option.MaxTokens)
	case errors.Is(err, errIdle):
		return llm.Errorf(llm.CodeNetwork,
			"%s sent no data for %s; try again, or raise %s", host, c.endpoint.IdleTimeout, option.IdleTimeout)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		return llm.Errorf(llm.CodeNetwork, "the reply from %s ended early; try again", host)
	}
	return llm.Errorf(llm.CodeNetwork,
		"the connection to %s failed: %s; check the base URL, the network and that the server is running", host, cause)
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

func (c *Client) explainServerError(host, model string, e *serverError) *llm.Error {
	code := e.code()
	message := e.message()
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
	case e.status == http.StatusNotFound && c.protocol.MissingModel != nil && strings.Contains(message, "model"):
		advice = c.protocol.MissingModel(model)
	case e.status == http.StatusNotFound, e.status == http.StatusMethodNotAllowed:
		advice = "check the model's name and the base URL"
	}
	what := "reported an error"
	if e.status != 0 {
		what = fmt.Sprint("answered ", e.status)
	}
	failure := llm.Errorf(code, "%s %s: %s; %s", host, what, c.quote(message), advice)
	failure.RetryAfter = e.retryAfter()
	failure.NoRetry = e.header.Get("X-Should-Retry") == "false"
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
