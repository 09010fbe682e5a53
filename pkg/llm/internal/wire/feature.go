package wire

import (
	"cmp"
	"slices"
	"strings"

	"agentctl/pkg/llm"
)

// A Feature is a part of a request that some servers refuse and that the call
// can do without. Its value is the lower-case phrase that marks such a refusal.
type Feature string

// Schema is the provider's structured output. Servers refuse it in too many
// ways to list, so it takes the blame when no other feature does.
const Schema Feature = ""

// Try reports whether to send feature. If the server then refuses it, the
// request is encoded once more, and Try reports false.
func (r *Request) Try(feature Feature) bool { return r.TryEach(feature, "its only form") != "" }

// TryEach is Try for a feature with several forms. It returns the first that
// the server has not refused, or "".
func (r *Request) TryEach(feature Feature, forms ...string) string {
	refusals := 0
	for _, refused := range r.refused {
		if refused == feature {
			refusals++
		}
	}
	if refusals >= len(forms) {
		return ""
	}
	if !slices.Contains(r.tried, feature) {
		r.tried = append(r.tried, feature)
	}
	return forms[refusals]
}

// giveUpFeature withdraws the feature that the refusal points at, if any. The
// longest phrase is the surest sign.
func (r *Request) giveUpFeature(refusal string) bool {
	refusal = strings.ToLower(refusal)
	slices.SortFunc(r.tried, func(a, b Feature) int { return cmp.Or(len(b)-len(a), cmp.Compare(b, a)) })
	for _, feature := range r.tried {
		if strings.Contains(refusal, string(feature)) {
			r.tried, r.refused = nil, append(r.refused, feature)
			return true
		}
	}
	return false
}

// A requestKind is what requests share if a server refuses the same in them.
type requestKind struct {
	model, schema string
	reasoning     llm.Effort
}

func (r *Request) kind() requestKind { return requestKind{r.Model, string(r.Schema), r.Reasoning} }

// recallRefusals starts the request without what others of its kind gave up.
func (r *Request) recallRefusals() {
	r.client.mu.Lock()
	defer r.client.mu.Unlock()
	r.refused = slices.Clone(r.client.refused[r.kind()])
}

// rememberRefusals follows the server's acceptance of the request. Stale state
// is forgotten, as it is the fault of one history.
func (r *Request) rememberRefusals() {
	lasting := slices.DeleteFunc(slices.Clone(r.refused), func(feature Feature) bool {
		return feature != Schema && feature == r.client.protocol.StaleState
	})
	if len(lasting) > 0 {
		r.client.mu.Lock()
		defer r.client.mu.Unlock()
		r.client.refused[r.kind()] = lasting
	}
}
