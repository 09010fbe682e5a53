package output

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/jsontext"
)

// AppendEvent appends event as one JSON object. It has the value that
// encoding/json would give it, in valid UTF-8 and with escapes for all that a
// terminal or a CI runner would act on.
//
// The events of an ordinary run are written out here, because reflection would
// allocate for each token and take a twentieth of a short run to set itself up.
// FuzzAppendEvent keeps them in step with their types.
func AppendEvent(dst []byte, event agent.Event) []byte {
	start := len(dst)
	dst = appendHeader(dst, event.Head())
	switch e := event.(type) {
	case *agent.Token:
		dst = appendField(dst, `,"token":`, e.Token)
	case *agent.Reasoning:
		dst = appendField(dst, `,"token":`, e.Token)
	case *agent.ModelStream:
		dst = appendStreamEvent(append(dst, `,"event":`...), &e.Event)
	case *agent.ToolOutput:
		dst = appendField(dst, `,"callId":`, e.CallID)
		dst = appendField(dst, `,"toolName":`, e.ToolName)
		dst = appendField(dst, `,"output":`, e.Output)
	case *agent.RunStart:
		dst = appendInt(dst, `,"version":`, e.Version)
		dst = appendField(dst, `,"provider":`, e.Provider)
		dst = appendField(dst, `,"model":`, e.Model)
		dst = appendList(dst, `,"tools":`, e.Tools, jsontext.AppendInertString)
		dst = appendInt(dst, `,"startedAt":`, e.StartedAt)
		dst = appendOptional(dst, `,"task":`, e.Task)
		dst = appendOptional(dst, `,"workspace":`, e.Workspace)
		dst = appendLabels(dst, e.Labels)
		dst = appendOptional(dst, `,"agentctlVersion":`, e.ProgramVersion)
		if len(e.Instructions) > 0 {
			dst = appendList(dst, `,"instructions":`, e.Instructions, jsontext.AppendInertString)
		}
	case *agent.StepStart:
	case *agent.StepEnd:
		dst = appendStep(append(dst, `,"step":`...), e.Step)
	case *agent.Child:
		dst = appendField(dst, `,"name":`, e.Name)
		dst = appendOptional(dst, `,"callId":`, e.CallID)
		if e.Event == nil {
			dst = appendNull(dst, `,"event":`)
		} else {
			dst = AppendEvent(append(dst, `,"event":`...), e.Event)
		}
	case *agent.Done:
		dst = AppendResult(append(dst, `,"result":`...), e.Result)
	default:
		return appendReflected(dst[:start], event)
	}
	return append(dst, '}')
}

func appendReflected(dst []byte, value any) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // ours hold only text, counts and valid JSON
	return jsontext.AppendInert(dst, strings.TrimSpace(encoded.String()))
}

// AppendResult appends result in the manner of AppendEvent.
func AppendResult(dst []byte, result *agent.Result) []byte {
	dst = appendField(dst, `{"runId":`, result.RunID)
	dst = appendField(dst, `,"status":`, string(result.Status))
	if result.Output.IsJSON {
		dst = appendRaw(dst, `,"output":`, []byte(result.Output.Text))
	} else {
		dst = appendNullable(dst, `,"output":`, result.Output.Text)
	}
	dst = appendNullable(dst, `,"error":`, string(result.Error))
	dst = appendNullable(dst, `,"code":`, string(result.Code))
	dst = appendField(dst, `,"model":`, result.Model)
	dst = appendSpend(dst, result.Spend)
	dst = appendInt(dst, `,"duration":`, result.Duration)
	dst = appendInt(dst, `,"toolErrors":`, result.ToolErrors)
	dst = appendInt(dst, `,"warnings":`, result.Warnings)
	dst = appendLabels(dst, result.Labels)
	dst = appendList(dst, `,"changes":`, result.Changes, appendChange)
	dst = appendOptional(dst, `,"patch":`, result.Patch)
	if result.Delivered != nil {
		dst = strconv.AppendBool(append(dst, `,"delivered":`...), *result.Delivered)
	}
	dst = appendOptional(dst, `,"branch":`, result.Branch)
	dst = appendOptional(dst, `,"commit":`, result.Commit)
	if len(result.Left) > 0 {
		dst = appendList(dst, `,"left":`, result.Left, jsontext.AppendInertString)
	}
	if result.Evidence != nil {
		dst = appendReflected(append(dst, `,"evidence":`...), result.Evidence)
	}
	dst = appendOptional(dst, `,"lastText":`, result.LastText)
	if result.Denied != nil {
		dst = appendList(dst, `,"denied":`, result.Denied, appendDenial)
	}
	if result.Children != nil {
		dst = appendList(dst, `,"children":`, result.Children, appendChild)
	}
	return append(appendList(dst, `,"steps":`, result.Steps, appendStep), '}')
}

func appendChange(dst []byte, change workspace.Change) []byte { return appendReflected(dst, change) }

func appendDenial(dst []byte, denial agent.Denial) []byte {
	dst = appendField(dst, `{"toolName":`, denial.ToolName)
	return append(appendField(dst, `,"reason":`, denial.Reason), '}')
}

func appendChild(dst []byte, child agent.ChildResult) []byte {
	dst = appendField(dst, `{"runId":`, child.RunID)
	dst = appendField(dst, `,"name":`, child.Name)
	dst = appendField(dst, `,"model":`, child.Model)
	dst = appendField(dst, `,"status":`, string(child.Status))
	dst = appendCost(dst, child.Cost)
	if child.Unsolved {
		dst = append(dst, `,"unsolved":true`...)
	}
	return append(dst, '}')
}

func appendLabels(dst []byte, labels map[string]string) []byte {
	if labels == nil {
		return dst
	}
	dst = append(dst, `,"labels":{`...)
	for i, key := range slices.Sorted(maps.Keys(labels)) {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendField(jsontext.AppendInertString(dst, key), ":", labels[key])
	}
	return append(dst, '}')
}

func appendHeader(dst []byte, header *agent.Header) []byte {
	dst = appendField(dst, `{"type":`, header.EventType)
	dst = appendField(dst, `,"runId":`, header.RunID)
	if header.StepIndex != nil {
		dst = appendInt(dst, `,"stepIndex":`, *header.StepIndex)
	}
	return dst
}

func appendStreamEvent(dst []byte, event *agent.StreamEvent) []byte {
	dst = appendField(dst, `{"type":`, string(event.Type))
	dst = appendOptional(dst, `,"id":`, event.ID)
	dst = appendOptional(dst, `,"name":`, event.Name)
	dst = appendOptional(dst, `,"content":`, event.Content)
	if event.Usage != nil {
		dst = appendCounts(append(dst, ','), event.Usage)
	}
	return append(appendOptional(dst, `,"stopReason":`, string(event.StopReason)), '}')
}

func appendStep(dst []byte, step agent.Step) []byte {
	dst = appendInt(dst, `{"index":`, step.Index)
	dst = appendInt(dst, `,"startedAt":`, step.StartedAt)
	dst = appendInt(dst, `,"duration":`, step.Duration)
	if step.FirstToken == nil {
		dst = appendNull(dst, `,"firstToken":`)
	} else {
		dst = appendInt(dst, `,"firstToken":`, *step.FirstToken)
	}
	dst = appendField(dst, `,"model":`, step.Model)
	dst = appendField(dst, `,"stopReason":`, string(step.StopReason))
	dst = appendSpend(dst, step.Spend)
	return append(appendList(dst, `,"toolCalls":`, step.ToolCalls, appendToolCall), '}')
}

func appendToolCall(dst []byte, call agent.ToolCall) []byte {
	dst = appendField(dst, `{"callId":`, call.CallID)
	dst = appendField(dst, `,"toolName":`, call.ToolName)
	dst = appendRaw(dst, `,"input":`, call.Input)
	dst = strconv.AppendBool(append(dst, `,"isError":`...), call.IsError)
	return append(appendInt(dst, `,"duration":`, call.Duration), '}')
}

func appendSpend(dst []byte, spend agent.Spend) []byte {
	if spend.Usage == nil {
		dst = appendNull(dst, `,"usage":`)
	} else {
		dst = append(appendCounts(append(dst, `,"usage":{`...), spend.Usage), '}')
	}
	return appendCost(dst, spend.Cost)
}

func appendCost(dst []byte, cost *float64) []byte {
	if cost == nil {
		return appendNull(dst, `,"cost":`)
	}
	return appendRaw(dst, `,"cost":`, strconv.AppendFloat(nil, *cost, 'f', -1, 64))
}

func appendCounts(dst []byte, usage *llm.Usage) []byte {
	dst = appendInt(dst, `"inputTokens":`, usage.InputTokens)
	dst = appendInt(dst, `,"outputTokens":`, usage.OutputTokens)
	return appendInt(dst, `,"cachedTokens":`, usage.CachedTokens)
}

// AppendValue appends any value as JSON, escaped as the text of events is.
func AppendValue(dst []byte, value any) []byte { return appendReflected(dst, value) }
