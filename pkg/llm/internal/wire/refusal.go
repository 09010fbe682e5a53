package wire

import (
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

// A refusedFeature records that a server refused one form of a feature.
type refusedFeature struct {
	feature *Feature
	lasting bool // it holds for later requests too
	cause   *serverError
}

// blame finds which of features an error is about: the one with the longest phrase
// in it, or else the one of the highest blameRank. The feature is nil if there is none.
func blame(features []*Feature, cause *serverError) refusedFeature {
	words := cause.words()
	found := refusedFeature{feature: likeliestToBlame(features), cause: cause}
	longest := 0
	for _, feature := range features {
		for i, phrase := range slices.Concat(feature.phrases, feature.oneOffPhrases) {
			if len(phrase) > longest && strings.Contains(words, phrase) {
				longest = len(phrase)
				found.feature = feature
				found.lasting = i < len(feature.phrases)
			}
		}
	}
	return found
}

// likeliestToBlame returns nil if none of features has a blameRank.
func likeliestToBlame(features []*Feature) *Feature {
	var likeliest *Feature
	highest := 0
	for _, feature := range features {
		if feature.blameRank > highest {
			likeliest = feature
			highest = feature.blameRank
		}
	}
	return likeliest
}

// post sends req, and sends it again in the next form of each refused Feature.
func (c *Client) post(ctx context.Context, req *Request, encode EncodeFunc) (*response, error) {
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
		call := httpCall{method: http.MethodPost, path: body.Path, header: body.Header, body: body.pieces(req)}
		response, err := c.send(withComparable(ctx, req, encode), call)
		if err == nil && len(req.refused) > known {
			c.remember(req, req.refused[known:])
		}
		failure, ok := errors.AsType[*serverError](err)
		if !ok || !failure.refusesContent() {
			return response, err
		}
		next := blame(req.tried, failure)
		if next.feature == nil {
			return nil, firstComplaint(req.refused[known:], failure)
		}
		req.refused = append(req.refused, next)
	}
}

// firstComplaint picks the error to show when no form is left to try. If the last
// only objects to a form that replaced another, the earlier error says what is wrong.
func firstComplaint(refusals []refusedFeature, last *serverError) *serverError {
	for _, earlier := range refusals {
		if blame([]*Feature{earlier.feature}, last).lasting {
			return earlier.cause
		}
	}
	return last
}

// remember is called when a request was accepted after the fresh refusals. It warns
// once of each feature that was lost, and keeps the lasting refusals for later requests.
func (c *Client) remember(req *Request, fresh []refusedFeature) {
	warned := map[*Feature]bool{}
	for _, r := range fresh {
		if r.feature.warning == "" || warned[r.feature] {
			continue
		}
		warned[r.feature] = true
		said := c.quote(r.cause.message())
		req.Warn(llm.WarningUnsupported, fmt.Sprintf("%s, because the server of %s said: %s", r.feature.warning, req.Model, said))
	}
	lasting := slices.DeleteFunc(slices.Clone(req.refused), func(r refusedFeature) bool { return !r.lasting })
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refused[req.kind()] = lasting
}

// A requestKind holds the settings that a refusal may depend on. A refusal is
// remembered only for requests of the same kind.
type requestKind struct {
	model, schema string
	reasoning     llm.Effort
	temperature   float64
	tools         bool
}

func (r *Request) kind() requestKind {
	kind := requestKind{model: r.Model, schema: string(r.Schema), reasoning: r.Reasoning, tools: len(r.Tools) > 0}
	if r.Temperature != nil {
		kind.temperature = *r.Temperature
	}
	return kind
}

// variant names the refusals so far. They change how a message is encoded, so they
// are part of the key of its cached encoding.
func (r *Request) variant() (names string) {
	for _, refusal := range r.refused {
		names += refusal.feature.name + " "
	}
	return names
}
