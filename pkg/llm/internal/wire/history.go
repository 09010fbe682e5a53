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
	// The keys of its cached encoding, with and without SameModel. They are made once
	// for a request, since putting one in an interface allocates.
	ownKey, foreignKey any
}

// An encodingKey holds all that a message's encoding depends on.
type encodingKey struct {
	client         *Client
	model, variant string
	sameModel      bool
}

// Turns returns the history, without the assistant messages that hold nothing.
func (r *Request) Turns() iter.Seq[Turn] {
	return func(yield func(Turn) bool) {
		turn := Turn{
			Model:      r.Model,
			request:    r,
			ownKey:     encodingKey{r.client, r.Model, r.variant(), true},
			foreignKey: encodingKey{r.client, r.Model, r.variant(), false},
		}
		for _, message := range r.Messages {
			turn.Message = message
			r.tryResultFiles(message)
			if message.Role != llm.RoleTool { // results keep the state of the calls that they answer
				turn.SameModel = r.takesBack(message.Native)
				turn.state = nil
				if turn.SameModel {
					turn.state = message.Native.State
				}
			}
			if turn.isEmptyReply() {
				continue
			}
			if !yield(turn) {
				return
			}
		}
	}
}

// tryResultFiles notes that the request holds files from tools, so that a refusal
// can be blamed on them. [Turn.Result] does too, but a cached encoding skips it.
func (r *Request) tryResultFiles(message *llm.Message) {
	for _, result := range message.Results {
		for _, file := range result.Files {
			r.Try(featureOf(file))
		}
	}
}

// takesBack reports whether a reply's state, which may be nil, goes back to the server.
func (r *Request) takesBack(native *llm.Native) bool {
	protocol := r.client.protocol
	if native == nil || native.Wire != protocol.Name || native.Model != r.Model {
		return false
	}
	return !protocol.SignsState || r.Try(signedState)
}

func (t Turn) isEmptyReply() bool {
	if t.SameModel && t.request.client.protocol.SendsStateAlone {
		return false
	}
	return t.Role == llm.RoleAssistant && len(t.Calls) == 0 && Blank(t.Text)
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

// Encode returns the result of encode, and caches it on the message for later
// requests. A refusal is blamed only on the features that its request tried, so
// a [Feature] that encode depends on must also be tried outside encode.
func (t Turn) Encode(encode func(Turn) (JSON, error)) (JSON, error) {
	key := t.foreignKey
	if t.SameModel {
		key = t.ownKey
	}
	return t.Encoded(key, func() ([]byte, error) { return encode(t) })
}

// CallPlaceholder marks a call's position in a state that lists the items of a
// reply. The call itself is kept in the llm.Message, where the caller may replace
// its id. members are whatever else the server needs back with the call.
func CallPlaceholder(members JSON) JSON { return Format(`{"$call":{?}}`, members) }

// IsCallPlaceholder reports whether item was made by [CallPlaceholder].
func IsCallPlaceholder(item gjson.Result) bool { return CallMembers(item).Exists() }

// CallMembers returns the object of members that [CallPlaceholder] was given.
func CallMembers(placeholder gjson.Result) gjson.Result { return placeholder.Get("$call") }

// AddItems adds a state's items to out. For each placeholder it calls addCall with
// the number of the turn's next call. Calls that have no placeholder come last.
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
