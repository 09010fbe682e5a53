package wire

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
)

// A report is a failure in the provider's own words.
type report struct {
	status int // 0 inside a stream
	header http.Header
	body   string
}

func (r *report) Error() string { return r.body }

// PayloadError returns the error for a payload that tells of a failure.
func PayloadError(payload gjson.Result) error { return &report{body: payload.Raw} }

// FinishError returns the error for a finish reason which means that the provider
// gave up.
func FinishError(reason string) error { return &report{body: "the reply stopped with " + reason} }

// document returns the body's JSON, which may be wrapped in a list or an event.
func (r *report) document() gjson.Result {
	text := strings.TrimSpace(r.body)
	if strings.HasPrefix(text, "data:") || strings.HasPrefix(text, "event:") {
		_, text, _ = strings.Cut(text, "data:")
		text, _, _ = strings.Cut(text, "\n")
	}
	if !isJSON(text) {
		return gjson.Result{}
	}
	if document := gjson.Parse(text); !document.IsArray() {
		return document
	}
	return gjson.Get(text, "0")
}

func (r *report) message() string {
	document := r.document()
	for _, path := range []string{"error.message", "error.0.message", "error", "message", "detail", "errors.0.message"} {
		value := document.Get(path)
		if text := value.String(); text != "" && value.Type != gjson.True {
			// OpenRouter puts the upstream vendor's words beside its own.
			return strings.TrimSpace(text + " " + document.Get("error.metadata.raw").Str)
		}
	}
	if _, title, ok := strings.Cut(r.body, "<title>"); ok && !document.Exists() {
		title, _, _ = strings.Cut(title, "</title>")
		return title
	}
	return cmp.Or(strings.TrimSpace(r.body), http.StatusText(r.status), "no reason given")
}

// impliedStatus returns the status, or the one that an error in a stream stands for.
func (r *report) impliedStatus() int {
	if r.status != 0 {
		return r.status
	}
	document := r.document()
	var kinds []string
	for _, path := range []string{"error.code", "error.status_code", "error.status", "error.type", "code", "status_code", "status", "type"} {
		if status := Int(document, path); status >= 400 && status < 600 {
			return status
		}
		kinds = append(kinds, document.Get(path).Str)
	}
	switch kind := strings.ToLower(strings.Join(kinds, " ")); {
	case mentions(kind, "rate_limit", "resource_exhausted", "too_many_requests"):
		return http.StatusTooManyRequests
	case mentions(kind, "authentication", "unauthenticated", "permission"):
		return http.StatusUnauthorized
	case mentions(kind, "invalid", "not_found", "bad_request", "badrequest", "policy", "content_filter"):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

func (r *report) code() llm.Code {
	status, text := r.impliedStatus(), strings.ToLower(r.message()+" "+r.body)
	switch {
	case status == http.StatusUnauthorized:
		return llm.CodeAuth
	case status == http.StatusPaymentRequired, outOfCredit(text):
		return llm.CodeQuota
	case status == http.StatusForbidden,
		mentions(text, "api_key_invalid", "api key not valid", "api key expired", "incorrect api key", "invalid_api_key"):
		return llm.CodeAuth
	case status == http.StatusRequestEntityTooLarge, mentions(text, "request too large", "request_too_large"):
		return llm.CodeContextOverflow
	case status == http.StatusTooManyRequests:
		return llm.CodeRateLimit
	case tooLong(text):
		return llm.CodeContextOverflow
	case status == http.StatusRequestTimeout, status >= 500:
		return llm.CodeUnavailable
	}
	return llm.CodeBadRequest
}

func outOfCredit(text string) bool {
	if mentions(text, "#token-limit") {
		return false // DashScope words its limit for a minute as a quota
	}
	if mentions(text, "exceeded your current quota") {
		// Gemini says this of every limit, and names the period in the details.
		return mentions(text, "perday", "limit: 0,") || !mentions(text, "perminute", "retrydelay", "retry in")
	}
	return mentions(text, "insufficient_quota", "insufficient quota", "insufficient balance", "insufficient credit",
		"credit balance", "out of credit", "available credits", "credits are depleted", "billing_hard_limit",
		"billing_error", "spending limit", "spend limit", "api usage limits", "exceeded_current_quota", "arrearage")
}

func tooLong(text string) bool {
	return mentions(text, "context_length", "context length", "context window", "context size", "context limit",
		"prompt is too long", "prompt too long", "input is too long", "maximum prompt length", "too large for model",
		"input token count", "range of input length", "reduce the length of the messages", "exceeded model token limit",
		"maximum model length", "exceeds max length")
}

func mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// refusesContent reports whether another body might have been accepted.
func (r *report) refusesContent() bool {
	return (r.status == http.StatusBadRequest || r.status == http.StatusUnprocessableEntity) && r.code() == llm.CodeBadRequest
}

func (r *report) retryAfter() time.Duration {
	if date, err := http.ParseTime(r.header.Get("Retry-After")); err == nil {
		return max(time.Until(date), 0)
	}
	const longest = 365 * 24 * time.Hour
	for _, wait := range []struct {
		number string
		unit   time.Duration
	}{
		{r.header.Get("Retry-After-Ms"), time.Millisecond},
		{r.header.Get("Retry-After"), time.Second},
		{strings.TrimSuffix(r.document().Get("error.details.#.retryDelay|0").Str, "s"), time.Second},
	} {
		if number, err := strconv.ParseFloat(wait.number, 64); err == nil && number > 0 {
			return time.Duration(min(number*float64(wait.unit), float64(longest)))
		}
	}
	return 0
}
