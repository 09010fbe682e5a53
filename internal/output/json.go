package output

import (
	"encoding/json"
	"strconv"
	"strings"

	"agentctl/pkg/agent"
	"agentctl/pkg/x/jsontext"
)

// AppendValue appends value as encoding/json would write it, but in valid UTF-8
// and with escapes for all that a terminal or a CI runner would act on.
func AppendValue(dst []byte, value any) []byte {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // ours hold only text, finite numbers and valid JSON
	return jsontext.AppendInert(dst, strings.TrimSpace(encoded.String()))
}

// AppendResult is AppendValue for the result of a run.
func AppendResult(dst []byte, result *agent.Result) []byte { return AppendValue(dst, result) }

// AppendEvent is AppendValue for an event.
func AppendEvent(dst []byte, event agent.Event) []byte { return appendEvent(dst, event, appendHeader) }

// appendEvent writes by hand the events that come once for each token or piece of output,
// because reflection would allocate for every one. FuzzAppendEvent keeps them in
// step with their types.
func appendEvent(dst []byte, event agent.Event, appendHeader func([]byte, *agent.Header) []byte) []byte {
	switch e := event.(type) {
	case *agent.Token:
		dst = appendHeader(dst, &e.Header)
		dst = appendField(dst, `,"token":`, e.Token)
	case *agent.Reasoning:
		dst = appendHeader(dst, &e.Header)
		dst = appendField(dst, `,"token":`, e.Token)
	case *agent.ModelStream:
		if e.Event.Usage != nil { // it comes once a step
			return AppendValue(dst, event)
		}
		dst = appendHeader(dst, &e.Header)
		dst = append(dst, `,"event":`...)
		dst = appendStreamEvent(dst, &e.Event)
	case *agent.ToolOutput:
		dst = appendHeader(dst, &e.Header)
		dst = appendField(dst, `,"callId":`, e.CallID)
		dst = appendField(dst, `,"toolName":`, e.ToolName)
		dst = appendField(dst, `,"output":`, e.Output)
	case *agent.Child: // it may wrap any of the above
		dst = appendHeader(dst, &e.Header)
		dst = appendField(dst, `,"name":`, e.Name)
		dst = appendOptional(dst, `,"callId":`, e.CallID)
		dst = append(dst, `,"event":`...)
		dst = AppendEvent(dst, e.Event)
	default:
		return AppendValue(dst, event)
	}
	return append(dst, '}')
}

// appendHeader opens the object of an event.
func appendHeader(dst []byte, header *agent.Header) []byte {
	dst = appendField(dst, `{"type":`, header.EventType)
	dst = appendField(dst, `,"runId":`, header.RunID)
	if header.StepIndex != nil {
		dst = append(dst, `,"stepIndex":`...)
		dst = strconv.AppendInt(dst, int64(*header.StepIndex), 10)
	}
	return dst
}

// A headerCache keeps the JSON of the last header, which all the tokens of a step share.
type headerCache struct {
	header agent.Header
	json   []byte
}

func (c *headerCache) appendHeader(dst []byte, header *agent.Header) []byte {
	if c.json == nil || *header != c.header {
		c.header = *header
		c.json = appendHeader(c.json[:0], header)
	}
	return append(dst, c.json...)
}

// appendStreamEvent appends an event that has no Usage.
func appendStreamEvent(dst []byte, event *agent.StreamEvent) []byte {
	dst = appendField(dst, `{"type":`, string(event.Type))
	dst = appendOptional(dst, `,"id":`, event.ID)
	dst = appendOptional(dst, `,"name":`, event.Name)
	dst = appendOptional(dst, `,"content":`, event.Content)
	dst = appendOptional(dst, `,"stopReason":`, string(event.StopReason))
	return append(dst, '}')
}

// appendField appends a member of an object. The key includes its punctuation.
func appendField(dst []byte, key, value string) []byte {
	dst = append(dst, key...)
	return jsontext.AppendInertString(dst, value)
}

// appendOptional is appendField for a member that is left out when it is empty.
func appendOptional(dst []byte, key, value string) []byte {
	if value == "" {
		return dst
	}
	return appendField(dst, key, value)
}
