package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
)

// quotes reports whether a task or a tool result in history has text as whole lines, so that
// the model has seen it.
func quotes(history []*llm.Message, text string) bool {
	text = strings.TrimSuffix(text, "\n")
	holds := func(said string) bool {
		return strings.Contains(said, text) && strings.Contains("\n"+said+"\n", "\n"+text+"\n")
	}
	return slices.ContainsFunc(history, func(m *llm.Message) bool {
		if m.Role == llm.RoleUser && holds(m.Text) {
			return true
		}
		return slices.ContainsFunc(m.Results, func(r llm.ToolResult) bool { return holds(r.Text) })
	})
}

// withoutUnsupportedFiles puts a line of text in place of each file that model is known not to take.
func withoutUnsupportedFiles(model llm.Model, output tools.Output) tools.Output {
	var taken []llm.File
	for _, file := range output.Files {
		if model.Takes(file.MediaType) {
			taken = append(taken, file)
		} else {
			output.Text += fmt.Sprintf("\n[%q is not shown: this model does not take %s files]", file.Name, file.MediaType)
		}
	}
	output.Files = taken
	return output
}

// inputOf returns a call's arguments as events show them: compact JSON, or else a JSON string.
func inputOf(call llm.ToolCall) json.RawMessage {
	input, err := compactJSON(cmp.Or(strings.TrimSpace(call.Arguments), "{}"))
	if err != nil || tooDeepToEmbed(input) {
		input, _ = marshal(call.Arguments) // a string always encodes
	}
	return input
}

// tooDeepToEmbed reports whether value nests so deeply that a reader would refuse an
// event that holds it: encoding/json stops at 10,000 levels.
func tooDeepToEmbed(value json.RawMessage) bool {
	const maxLevels = 10_000
	const eventLevels = 100 // more than any event puts around a value
	brackets := bytes.Count(value, []byte("[")) + bytes.Count(value, []byte("{"))
	if brackets <= maxLevels-eventLevels {
		return false
	}
	embedded := slices.Concat(bytes.Repeat([]byte("["), eventLevels), value, bytes.Repeat([]byte("]"), eventLevels))
	return !json.Valid(embedded)
}
