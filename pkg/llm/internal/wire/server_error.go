package wire

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"
)

// A serverError is a failure that the server reported, as it was sent.
type serverError struct {
	status int // 0 inside a stream
	header http.Header
	body   string
}

func (e *serverError) Error() string { return e.body }

// PayloadError returns the error for a payload that tells of a failure.
func PayloadError(payload gjson.Result) error { return &serverError{body: payload.Raw} }

// FinishError returns the error for a finish reason which means that the provider
// gave up.
func FinishError(reason string) error { return &serverError{body: "the reply stopped with " + reason} }

// document returns the body's JSON, which may be wrapped in a list or an event.
func (e *serverError) document() gjson.Result {
	text := strings.TrimSpace(e.body)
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

// message returns the part of the error that is written for people.
func (e *serverError) message() string {
	document := e.document()
	for _, path := range []string{"error.message", "error.0.message", "error", "message", "Message", "detail", "errors.0.message"} {
		value := document.Get(path)
		if text := value.String(); text != "" && value.Type != gjson.True {
			// OpenRouter puts the upstream vendor's words beside its own.
			return strings.TrimSpace(text + " " + document.Get("error.metadata.raw").Str)
		}
	}
	if _, title, ok := strings.Cut(e.body, "<title>"); ok && !document.Exists() {
		title, _, _ = strings.Cut(title, "</title>")
		return title
	}
	return cmp.Or(strings.TrimSpace(e.body), http.StatusText(e.status), "no reason given")
}

// retryAfter returns the wait that the server asked for, or 0.
func (e *serverError) retryAfter() time.Duration {
	if date, err := http.ParseTime(e.header.Get("Retry-After")); err == nil {
		return max(time.Until(date), 0)
	}
	const longest = 365 * 24 * time.Hour
	for _, wait := range []struct {
		number string
		unit   time.Duration
	}{
		{e.header.Get("Retry-After-Ms"), time.Millisecond},
		{e.header.Get("Retry-After"), time.Second},
		{strings.TrimSuffix(e.document().Get("error.details.#.retryDelay|0").Str, "s"), time.Second},
	} {
		if number, err := strconv.ParseFloat(wait.number, 64); err == nil && number > 0 {
			return time.Duration(min(number*float64(wait.unit), float64(longest)))
		}
	}
	return 0
}
