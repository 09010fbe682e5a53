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
func (e *serverError) words() string {
	var words strings.Builder
	if document := e.document(); document.IsObject() {
		addWords(&words, document, 0)
	} else {
		addWords(&words, gjson.Result{Type: gjson.String, Str: e.message()}, 0)
	}
	return strings.ToLower(words.String())
}

// addWords collects the text in the members that error formats are known to have.
func addWords(words *strings.Builder, value gjson.Result, depth int) {
	const deepest = 8
	if text := strings.TrimSpace(value.Str); strings.HasPrefix(text, "{") && isJSON(text) {
		value = gjson.Parse(text) // a gateway's copy of the vendor's error
	}
	if value.Type != gjson.JSON {
		// The validation errors of Python servers end with the input that they refused.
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
func (e *serverError) impliedStatus() int {
	if e.status != 0 {
		return e.status
	}
	document := e.document()
	var kinds []string
	paths := []string{"error.code", "error.status_code", "error.status", "error.type", "code", "status_code", "status", "type"}
	for _, path := range paths {
		if status := Int(document, path); status >= 400 && status < 600 {
			return status
		}
		kinds = append(kinds, document.Get(path).Str)
	}
	kind := strings.ToLower(strings.Join(kinds, " "))
	switch {
	case mentions(kind, "rate_limit", "resource_exhausted", "too_many_requests"):
		return http.StatusTooManyRequests
	case mentions(kind, "authentication", "unauthenticated", "permission"):
		return http.StatusUnauthorized
	case mentions(kind, "invalid", "not_found", "bad_request", "badrequest", "policy", "content_filter", "image", "data_residency"):
		return http.StatusBadRequest
	}
	return http.StatusInternalServerError
}

// An errorClass is a row of [errorClasses]. It fits an error with any of its statuses or phrases.
type errorClass struct {
	code     llm.Code
	statuses []int
	phrases  []string
}

// errorClasses are tried in order, and the first that fits gives the code. To
// classify a new wording, add it here in lower case.
var errorClasses = []errorClass{
	{llm.CodeAuth, []int{401}, nil},
	{llm.CodeRateLimit, nil, []string{"#token-limit"}}, // DashScope words its limit for a minute as a quota
	{llm.CodeQuota, []int{402}, []string{
		"insufficient_quota", "insufficient quota", "insufficient balance", "insufficient credit",
		"credit balance", "out of credit", "available credits", "credits are depleted", "billing_hard_limit",
		"billing_error", "spending limit", "spend limit", "api usage limits", "exceeded_current_quota", "arrearage",
	}},
	{llm.CodeAuth, []int{403}, []string{
		"api_key_invalid", "api key not valid", "api key expired", "incorrect api key", "invalid_api_key",
	}},
	{llm.CodeContextOverflow, []int{413}, []string{"request too large", "request_too_large"}},
	{llm.CodeRateLimit, []int{429}, nil},
	// The model wrote a bad call. The server blames the request, but a retry may work.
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

// code classifies the error by what the caller can do next.
func (e *serverError) code() llm.Code {
	status := e.impliedStatus()
	words := e.words()
	if status != http.StatusUnauthorized && usedUpQuota(words) {
		return llm.CodeQuota
	}
	for _, c := range errorClasses {
		if slices.Contains(c.statuses, status) || mentions(words, c.phrases...) {
			return c.code
		}
	}
	if status >= 500 || e.header.Get("X-Should-Retry") == "true" {
		return llm.CodeUnavailable
	}
	return llm.CodeBadRequest
}

// usedUpQuota tells a spent quota from a rate limit. Gemini says "exceeded your
// current quota" of both, and names the period only in the details.
func usedUpQuota(words string) bool {
	if !mentions(words, "exceeded your current quota") {
		return false
	}
	if mentions(words, "perday", "limit: 0,") {
		return true
	}
	return !mentions(words, "perminute", "retrydelay", "retry in", "#token-limit")
}

func mentions(text string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(text, phrase) })
}

// refusesContent reports whether another body might have been accepted. Some
// servers answer 404 for a model that is not there in the form asked for.
func (e *serverError) refusesContent() bool {
	switch e.status {
	case http.StatusBadRequest, http.StatusUnprocessableEntity, http.StatusInternalServerError:
		return e.code() == llm.CodeBadRequest
	case http.StatusNotFound:
		return mentions(e.words(), "support")
	}
	return false
}

// refusesKey reports whether a new key might be accepted. Bedrock answers 403
// for a key that has expired.
func (e *serverError) refusesKey() bool {
	if e.status == http.StatusForbidden {
		return strings.Contains(strings.ToLower(e.message()), "expired")
	}
	return e.status == http.StatusUnauthorized
}
