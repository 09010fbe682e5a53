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

// quotes reports whether a task or a result in history has text as whole lines.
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

// onlyTakenBy puts a line of text in place of each file that model is known not to take.
func onlyTakenBy(model llm.Model, output tools.Output) tools.Output {
	output.Files = slices.DeleteFunc(slices.Clone(output.Files), func(file llm.File) bool {
		if !model.Takes(file.MediaType) {
			output.Text += fmt.Sprintf("\n[%q is not shown: this model does not take %s files]", file.Name, file.MediaType)
		}
		return !model.Takes(file.MediaType)
	})
	return output
}

func inputOf(call llm.ToolCall) json.RawMessage {
	input, err := compactJSON(cmp.Or(strings.TrimSpace(call.Arguments), "{}"))
	if err != nil || tooDeepToEmbed(input) {
		input, _ = marshal(call.Arguments) // a string always encodes
	}
	return input
}

// tooDeepToEmbed reports whether a reader would refuse the events around value:
// encoding/json stops at 10,000 levels.
func tooDeepToEmbed(value json.RawMessage) bool {
	const levels, around = 10_000, 100
	return bytes.Count(value, []byte("["))+bytes.Count(value, []byte("{")) > levels-around &&
		!json.Valid(slices.Concat(bytes.Repeat([]byte("["), around), value, bytes.Repeat([]byte("]"), around)))
}
