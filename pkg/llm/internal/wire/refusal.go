package wire

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"agentctl/pkg/llm"
)

// Try reports whether to send feature. If the server then refuses it, the
// request is encoded once more, and Try reports false.
func (r *Request) Try(feature *Feature) bool { return r.Form(feature, "with", "") != "" }

// Form returns the first of a feature's forms that the server has not refused,
// or else the last, whose refusal is final.
func (r *Request) Form(feature *Feature, forms ...string) string {
	refusals := 0
	for _, refusal := range r.refused {
		if refusal.feature == feature {
			refusals++
		}
	}
	if refusals >= len(forms)-1 {
		return forms[len(forms)-1]
	}
	if !slices.Contains(r.tried, feature) {
		r.tried = append(r.tried, feature)
	}
	return forms[refusals]
}

// A refusal is a server's no to one form of a feature.
type refusal struct {
	feature *Feature
	lasting bool
	report  *report
}

// blame finds the feature that a report points at. The longest phrase is the
// surest sign. The feature is nil if there is none.
func blame(features []*Feature, report *report) refusal {
	words, longest, found := report.words(), 0, refusal{report: report}
	for _, feature := range features {
		if longest == 0 && feature.suspicion > 0 && (found.feature == nil || feature.suspicion > found.feature.suspicion) {
			found.feature = feature
		}
		for i, phrase := range slices.Concat(feature.signs, feature.hints) {
			if len(phrase) > longest && strings.Contains(words, phrase) {
				longest, found.feature, found.lasting = len(phrase), feature, i < len(feature.signs)
			}
		}
	}
	return found
}

// post sends req, and sends it again in the next form of each refused Feature.
func (c *Client) post(ctx context.Context, req *Request, encode func(*Request) (Body, error)) (*response, error) {
	c.mu.Lock()
	req.refused = slices.Clone(c.refused[req.kind()])
	c.mu.Unlock()
	known := len(req.refused)
	for {
		req.tried = nil
		body, err := encode(req)
		if err != nil {
			return nil, err
		}
		response, err := c.send(withComparable(ctx, req, encode), http.MethodPost, body.Path, body.Header, body.pieces(req))
		if err == nil && len(req.refused) > known {
			c.learn(req, req.refused[known:])
		}
		report, ok := errors.AsType[*report](err)
		if !ok || !report.refusesContent() {
			return response, err
		}
		next := blame(req.tried, report)
		if next.feature == nil {
			return nil, firstComplaint(req.refused[known:], report)
		}
		req.refused = append(req.refused, next)
	}
}

// firstComplaint returns last, unless that only objects to a form which took
// the place of another. Then the first refusal says what is really wrong.
func firstComplaint(refusals []refusal, last *report) *report {
	for _, earlier := range refusals {
		if blame([]*Feature{earlier.feature}, last).lasting {
			return earlier.report
		}
	}
	return last
}

// learn follows the server's acceptance of a request that it had refused.
func (c *Client) learn(req *Request, fresh []refusal) {
	for i, r := range fresh {
		if r.feature.warning != "" && !slices.ContainsFunc(fresh[:i], func(e refusal) bool { return e.feature == r.feature }) {
			req.Warn(llm.WarningUnsupported, fmt.Sprintf("%s, because the server of %s said: %s", r.feature.warning, req.Model, c.quote(r.report.message())))
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refused[req.kind()] = slices.DeleteFunc(slices.Clone(req.refused), func(r refusal) bool { return !r.lasting })
}

// A requestKind is what requests share if a server refuses the same in them.
type requestKind struct {
	model, schema string
	reasoning     llm.Effort
	temperature   float64
	tools         bool
}

func (r *Request) kind() requestKind {
	return requestKind{r.Model, string(r.Schema), r.Reasoning, *cmp.Or(r.Temperature, new(0.0)), len(r.Tools) > 0}
}

// variant tells apart the encodings of a message that refusals may bring about.
func (r *Request) variant() (names string) {
	for _, refusal := range r.refused {
		names += refusal.feature.name + " "
	}
	return names
}
