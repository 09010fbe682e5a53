package output

import (
	"bytes"
	"encoding/json"
	"strconv"
	"unicode"
	"unicode/utf8"

	"agentctl/pkg/agent"
)

// AppendEvent appends event as one JSON object. It has the value that
// encoding/json would give it, in valid UTF-8 and with escapes for all that a
// terminal or a CI runner would act on.
//
// The events that come by the thousand are encoded without allocating.
func AppendEvent(dst []byte, event agent.Event) []byte {
	switch e := event.(type) {
	case *agent.Token:
		return append(appendField(appendHeader(dst, &e.Header), `,"token":`, e.Token), '}')
	case *agent.Reasoning:
		return append(appendField(appendHeader(dst, &e.Header), `,"token":`, e.Token), '}')
	case *agent.ToolOutput:
		dst = appendField(appendHeader(dst, &e.Header), `,"callId":`, e.CallID)
		dst = appendField(dst, `,"toolName":`, e.ToolName)
		return append(appendField(dst, `,"output":`, e.Output), '}')
	case *agent.ModelStream:
		if e.Event.Usage == nil {
			return append(appendStreamEvent(appendHeader(dst, &e.Header), &e.Event), '}')
		}
	case *agent.Done:
		return append(AppendResult(append(appendHeader(dst, &e.Header), `,"result":`...), e.Result), '}')
	}
	encoded, err := appendValue(dst, event)
	if err != nil {
		lost := &agent.Warning{Header: *event.Head(), Code: agent.CodeIO}
		lost.EventType, lost.Warning = lost.Type(), "a "+event.Type()+" event has no JSON form: "+err.Error()
		return AppendEvent(dst, lost)
	}
	return encoded
}

// AppendResult appends result in the manner of AppendEvent.
func AppendResult(dst []byte, result *agent.Result) []byte {
	encoded, err := appendValue(dst, result)
	if err != nil {
		return AppendResult(dst, lostResult(result.RunID, "the result has no JSON form: "+err.Error()))
	}
	return encoded
}

// lostResult stands for a result that is not to be had.
func lostResult(runID, why string) *agent.Result {
	return &agent.Result{
		RunID: runID, Status: agent.StatusFailed, Code: agent.CodeIO,
		Error: agent.Reason(why), Steps: []agent.Step{},
	}
}

func appendValue(dst []byte, value any) ([]byte, error) {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return appendInertJSON(dst, bytes.TrimSuffix(encoded.Bytes(), []byte("\n"))), nil
}

func appendHeader(dst []byte, header *agent.Header) []byte {
	dst = appendField(dst, `{"type":`, header.EventType)
	dst = appendField(dst, `,"runId":`, header.RunID)
	if header.StepIndex != nil {
		dst = strconv.AppendInt(append(dst, `,"stepIndex":`...), int64(*header.StepIndex), 10)
	}
	return dst
}

func appendStreamEvent(dst []byte, event *agent.StreamEvent) []byte {
	dst = appendField(dst, `,"event":{"type":`, string(event.Type))
	dst = appendOptional(dst, `,"id":`, event.ID)
	dst = appendOptional(dst, `,"name":`, event.Name)
	dst = appendOptional(dst, `,"content":`, event.Content)
	dst = appendOptional(dst, `,"stopReason":`, string(event.StopReason))
	return append(dst, '}')
}

func appendOptional(dst []byte, key, value string) []byte {
	if value == "" {
		return dst
	}
	return appendField(dst, key, value)
}

func appendField(dst []byte, key, value string) []byte {
	return AppendString(append(dst, key...), value)
}

// AppendString appends value as a JSON string, in the manner of AppendEvent.
func AppendString(dst []byte, value string) []byte {
	dst = append(dst, '"')
	for {
		plain := 0
		for plain < len(value) && isPlain(value[plain]) && value[plain] != '"' && value[plain] != '\\' {
			plain++
		}
		if dst = append(dst, value[:plain]...); plain == len(value) {
			return append(dst, '"')
		}
		r, size := utf8.DecodeRuneInString(value[plain:])
		switch r {
		case '"', '\\':
			dst = append(dst, '\\', byte(r))
		case '\b', '\t', '\n', '\f', '\r':
			dst = append(dst, '\\', "btn_fr"[r-'\b'])
		default:
			dst = appendInertRune(dst, r)
		}
		value = value[plain+size:]
	}
}

// appendInertJSON appends compact JSON. All that it escapes can only stand in a
// string, so it need not parse.
func appendInertJSON(dst, text []byte) []byte {
	for {
		plain := 0
		for plain < len(text) && isPlain(text[plain]) {
			plain++
		}
		if dst = append(dst, text[:plain]...); plain == len(text) {
			return dst
		}
		r, size := utf8.DecodeRune(text[plain:])
		dst, text = appendInertRune(dst, r), text[plain+size:]
	}
}

func isPlain(c byte) bool { return ' ' <= c && c <= '~' && c != '[' }

func appendInertRune(dst []byte, r rune) []byte {
	if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || r == utf8.RuneError || r == '[' && endsInMarker(dst) {
		const hex = "0123456789abcdef"
		return append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
	}
	return utf8.AppendRune(dst, r)
}
