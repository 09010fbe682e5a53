package wire

import (
	"cmp"
	"encoding/json"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
)

// A Request is an llm.Request on its way to one wire.
type Request struct {
	llm.Request

	client         *Client
	tried, refused []Feature
}

// A Feature is a part of a request that some servers refuse and that the call
// can do without. Its value is the lower-case phrase that marks such a refusal.
type Feature string

// Schema is the provider's structured output. Servers refuse it in too many
// ways to list, so it takes the blame when no other feature does.
const Schema Feature = ""

// Try reports whether to send feature. If the server then refuses it, the
// request is encoded once more, and Try reports false.
func (r *Request) Try(feature Feature) bool {
	if slices.Contains(r.refused, feature) {
		return false
	}
	if !slices.Contains(r.tried, feature) {
		r.tried = append(r.tried, feature)
	}
	return true
}

// giveUpFeature withdraws the feature that the refusal points at, if any.
func (r *Request) giveUpFeature(refusal string) bool {
	refusal = strings.ToLower(refusal)
	slices.Sort(r.tried)
	for _, feature := range slices.Backward(r.tried) { // Schema comes last
		if strings.Contains(refusal, string(feature)) {
			r.tried, r.refused = nil, append(r.refused, feature)
			return true
		}
	}
	return false
}

// check refuses what could not be written as JSON.
func (r *Request) check() error {
	if t := r.Temperature; t != nil && (math.IsNaN(*t) || math.IsInf(*t, 0)) {
		return llm.Errorf(llm.CodeBadRequest, "the temperature is %v; give a finite number", *t)
	}
	if len(r.Schema) > 0 && !json.Valid(r.Schema) {
		return llm.Errorf(llm.CodeBadRequest, "the answer's schema is not JSON; correct it")
	}
	for path, value := range r.Params {
		if !json.Valid(value) {
			return llm.Errorf(llm.CodeBadRequest, "the parameter %q is not JSON; put a string in double quotes", path)
		}
		if key, _, _ := strings.Cut(path, "."); key == r.client.protocol.HistoryKey {
			return llm.Errorf(llm.CodeBadRequest, "the parameter %q would replace the conversation; leave it out", path)
		}
	}
	for _, tool := range r.Tools {
		if len(tool.Input) > 0 && !json.Valid(tool.Input) {
			return llm.Errorf(llm.CodeBadRequest, "the input schema of the tool %q is not JSON; correct it", tool.Name)
		}
	}
	return nil
}

// toolNames maps the names that a model sees to the tools' own.
func (r *Request) toolNames() (map[string]string, error) {
	names := make(map[string]string, len(r.Tools))
	for _, tool := range r.Tools {
		name := ToolName(tool.Name)
		if other, taken := names[name]; taken {
			return nil, llm.Errorf(llm.CodeBadRequest, "the tools %q and %q would both be called %q; rename one", other, tool.Name, name)
		}
		names[name] = tool.Name
	}
	return names, nil
}

// A Turn is a message of the history, as one wire and model see it.
type Turn struct {
	*llm.Message
	Model string
	// Own means that this wire and model made the message, or the calls that
	// it answers.
	Own bool

	state  json.RawMessage
	client *Client
}

// Turns returns the history, without the assistant messages that hold nothing.
func (r *Request) Turns() iter.Seq[Turn] {
	return func(yield func(Turn) bool) {
		protocol := r.client.protocol
		turn := Turn{Model: r.Model, client: r.client}
		for _, message := range r.Messages {
			turn.Message = message
			if message.Role != llm.RoleTool {
				native := message.Native
				turn.Own = native != nil && native.Wire == protocol.Name && native.Model == r.Model &&
					(protocol.StaleState == "" || r.Try(protocol.StaleState))
				if turn.state = nil; turn.Own {
					turn.state = native.State
				}
			}
			if message.Role == llm.RoleAssistant && !turn.Own && len(message.Calls) == 0 && Blank(message.Text) {
				continue
			}
			if !yield(turn) {
				return
			}
		}
	}
}

// State returns what [Decoder.Close] gave for the reply, if it is Own.
func (t Turn) State() gjson.Result { return gjson.ParseBytes(t.state) }

// CallID returns the id to send for the turn's call or result number i.
func (t Turn) CallID(i int) string {
	var id string
	if t.Role == llm.RoleTool {
		id = t.Results[i].CallID
	} else {
		id = t.Calls[i].ID
	}
	if t.Own && id != "" {
		return id
	}
	return identifier(cmp.Or(id, "call_"+strconv.Itoa(i)), maxIDLength)
}

// Encode returns the result of encode, which it calls once for a whole run.
func (t Turn) Encode(encode func(Turn) (JSON, error)) (JSON, error) {
	type key struct {
		client *Client
		model  string
		own    bool
	}
	return t.Encoded(key{t.client, t.Model, t.Own}, func() ([]byte, error) { return encode(t) })
}

// Blank reports whether text is empty or only white space.
func Blank(text string) bool { return strings.TrimSpace(text) == "" }

// IsImage reports whether file is an image.
func IsImage(file llm.File) bool { return strings.HasPrefix(file.MediaType, "image/") }

// IsPDF reports whether file is a PDF.
func IsPDF(file llm.File) bool { return file.MediaType == "application/pdf" }

// Unsupported is the error for a file that a wire cannot carry.
func Unsupported(file llm.File) error {
	return llm.Errorf(llm.CodeBadRequest, "this provider does not take %s files such as %q; convert it to text or an image, or use another provider", file.MediaType, file.Name)
}
