package wire

import (
	"cmp"
	"encoding/json"
	"iter"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/x/toolname"
)

// A Turn is a message of the history, as one wire and model see it.
type Turn struct {
	*llm.Message
	Model string
	// SameModel means that this wire and model made the message, or the calls that
	// it answers.
	SameModel bool

	state   json.RawMessage
	request *Request
	variant string
}

// Turns returns the history, without the assistant messages that hold nothing.
func (r *Request) Turns() iter.Seq[Turn] {
	return func(yield func(Turn) bool) {
		protocol := r.client.protocol
		turn := Turn{Model: r.Model, request: r, variant: r.variant()}
		for _, message := range r.Messages {
			turn.Message = message
			for _, result := range message.Results {
				for _, file := range result.Files {
					r.Try(featureOf(file)) // even if the turn's encoding is at hand
				}
			}
			if message.Role != llm.RoleTool {
				native := message.Native
				turn.SameModel = native != nil && native.Wire == protocol.Name && native.Model == r.Model &&
					(!protocol.SignsState || r.Try(signedState))
				turn.state = nil
				if turn.SameModel {
					turn.state = native.State
				}
			}
			if message.Role == llm.RoleAssistant && len(message.Calls) == 0 && Blank(message.Text) &&
				(!turn.SameModel || !protocol.SendsStateAlone) {
				continue
			}
			if !yield(turn) {
				return
			}
		}
	}
}

// State returns what [Decoder.Close] gave for the reply, if it is SameModel.
func (t Turn) State() gjson.Result { return gjson.ParseBytes(t.state) }

// CallID returns the id to send for the turn's call or result number i.
func (t Turn) CallID(i int) string {
	var id string
	if t.Role == llm.RoleTool {
		id = t.Results[i].CallID
	} else {
		id = t.Calls[i].ID
	}
	if t.SameModel && id != "" {
		return id
	}
	return toolname.Fit(cmp.Or(id, "call_"+strconv.Itoa(i)), maxIDLength)
}

// Encode returns the result of encode, which it calls once for a whole run.
// So a [Feature] that encode obeys must also be asked for outside it.
func (t Turn) Encode(encode func(Turn) (JSON, error)) (JSON, error) {
	type key struct {
		client         *Client
		model, variant string
		sameModel      bool
	}
	return t.Encoded(key{t.request.client, t.Model, t.variant, t.SameModel}, func() ([]byte, error) { return encode(t) })
}

// CallPlaceholder returns what stands for a call in a state that lists the items of
// a reply. The call itself is in the message, where its id may be replaced;
// members are whatever else must go back with it.
func CallPlaceholder(members JSON) JSON { return Format(`{"$call":{?}}`, members) }

// IsCallPlaceholder reports whether item was made by [CallPlaceholder].
func IsCallPlaceholder(item gjson.Result) bool { return CallMembers(item).Exists() }

// CallMembers returns the object of members that [CallPlaceholder] was given.
func CallMembers(place gjson.Result) gjson.Result { return place.Get("$call") }

// AddItems adds items to out, and has addCall add each of the turn's calls: in
// its place and with its members if it has them, or else at the end.
func (t Turn) AddItems(out *JSON, items []gjson.Result, addCall func(i int, members gjson.Result)) {
	next := 0
	for _, item := range items {
		if !IsCallPlaceholder(item) {
			out.Add(`?`, Raw(item.Raw))
		} else if next < len(t.Calls) {
			addCall(next, CallMembers(item))
			next++
		}
	}
	for ; next < len(t.Calls); next++ {
		addCall(next, gjson.Result{})
	}
}

// ForeignSignature lets a call that another model made pass Gemini's validation.
const ForeignSignature = "skip_thought_signature_validator"

// NoText stands for a blank text where a wire refuses one.
const NoText = "(empty)"

// Blank reports whether text is empty or only white space.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }
