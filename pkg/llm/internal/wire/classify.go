package wire

import (
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
)

// words returns what the error itself says, in lower case. It leaves out what
// the server echoes of the request or the reply, which may say anything.
func (r *report) words() string {
	var words strings.Builder
	if document := r.document(); document.IsObject() {
		addWords(&words, document, 0)
	} else {
		addWords(&words, gjson.Result{Type: gjson.String, Str: r.message()}, 0)
	}
	return strings.ToLower(words.String())
}

func addWords(words *strings.Builder, value gjson.Result, depth int) {
	const deepest = 8
	if text := strings.TrimSpace(value.Str); strings.HasPrefix(text, "{") && isJSON(text) {
		value = gjson.Parse(text) // a gateway's copy of the vendor's error
	}
	if value.Type != gjson.JSON {
		// Python servers print their validation errors, input and all.
		text, _, _ := strings.Cut(value.String(), "'input': ")
		text, _, _ = strings.Cut(text, "input_value=")
		words.WriteString(text + " ")
		return
	}
	for key, inner := range value.ForEach {
		switch key.Str {
		case "retryDelay":
			words.WriteString("retrydelay ")
		case "", "error", "errors", "innererror", "message", "msg", "detail", "details", "title", "code", "type", "status",
			"param", "loc", "reason", "metadata", "raw", "violations", "quotaId", "fieldViolations", "field", "description":
			if depth < deepest {
				addWords(words, inner, depth+1)
			}
		}
	}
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
	case mentions(kind, "invalid", "not_found", "bad_request", "badrequest", "policy", "content_filter", "image", "data_residency"):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

// A class is a row of [classes]. It fits an error with any of its statuses or phrases.
type class struct {
	code     llm.Code
	statuses []int
	phrases  []string
}

// classes are tried in order.
var classes = []class{
	{llm.CodeAuth, []int{401}, nil},
	{llm.CodeRateLimit, nil, []string{"#token-limit"}}, // DashScope words its limit for a minute as a quota
	{llm.CodeQuota, []int{402}, []string{
		"insufficient_quota", "insufficient quota", "insufficient balance", "insufficient credit",
		"credit balance", "out of credit", "available credits", "credits are depleted", "billing_hard_limit",
		"billing_error", "spending limit", "spend limit", "api usage limits", "exceeded_current_quota", "arrearage",
	}},
	{llm.CodeAuth, []int{403}, []string{"api_key_invalid", "api key not valid", "api key expired", "incorrect api key", "invalid_api_key"}},
	{llm.CodeContextOverflow, []int{413}, []string{"request too large", "request_too_large"}},
	{llm.CodeRateLimit, []int{429}, nil},
	// The model's slip, which the server reports as the request's.
	{llm.CodeUnavailable, nil, []string{"tool_use_failed", "output_parse_failed", "json_validate_failed"}},
	{llm.CodeContextOverflow, nil, []string{
		"context_length", "context length", "context window", "context size", "context limit",
		"prompt is too long", "prompt too long", "input is too long", "input too long", "maximum prompt length", "too large for model",
		"input token count", "range of input length", "reduce the length of the messages", "exceeded model token limit",
		"maximum model length", "exceeds max length", "maximum allowed input length", "maximum input length",
		"total message size", "input tokens exceed", "too many input tokens", "prompt has too many tokens",
		"`inputs` tokens + `max_new_tokens`", "maximum number of tokens allowed", "while limit is",
		"request payload size exceeds", "input text length should not exceed",
	}},
	{llm.CodeBadRequest, nil, []string{"image input is not supported"}}, // a 500 from llama.cpp
	{llm.CodeUnavailable, []int{408, 409}, nil},
}

func (r *report) code() llm.Code {
	status, words := r.impliedStatus(), r.words()
	if status != http.StatusUnauthorized && usedUpQuota(words) {
		return llm.CodeQuota
	}
	for _, c := range classes {
		if slices.Contains(c.statuses, status) || mentions(words, c.phrases...) {
			return c.code
		}
	}
	if status >= 500 || r.header.Get("X-Should-Retry") == "true" {
		return llm.CodeUnavailable
	}
	return llm.CodeBadRequest
}

// usedUpQuota sorts out a phrase that Gemini says of every limit. It names the
// period in the details.
func usedUpQuota(words string) bool {
	return mentions(words, "exceeded your current quota") &&
		(mentions(words, "perday", "limit: 0,") || !mentions(words, "perminute", "retrydelay", "retry in", "#token-limit"))
}

func mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// refusesContent reports whether another body might have been accepted. Some
// servers answer 404 for a model that is not there in the form asked for.
func (r *report) refusesContent() bool {
	switch r.status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError:
		return r.code() == llm.CodeBadRequest
	case http.StatusNotFound:
		return mentions(r.words(), "support")
	}
	return false
}
