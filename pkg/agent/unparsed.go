package agent

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
)

const (
	maxUnparsedCalls = 2 // in a row, before the run fails
	// callMarks holds how the chat templates of open models begin a call.
	callMarks = `<tool_call> <|tool_call <function= <function_call <invoke <tool_use> <tool_code> <|python_tag|> ` +
		`[TOOL_CALLS] [TOOL_REQUEST] <TOOLCALL> <｜tool▁call <|START_ACTION|> to=functions. functools[`

	unparsedFeedback = "Your reply holds a tool call as text, so it was not run. Make the call through the tool interface, or answer without it."
)

// sendBackCall has the model make a call again that came as text.
func (j *judge) sendBackCall(name string) error {
	if err := j.sendBack(unparsedFeedback); err != nil {
		return err
	}
	if j.unparsedCalls++; j.unparsedCalls > maxUnparsedCalls {
		return Errorf(Code(llm.CodeProtocol), "the model keeps writing its call of %s as text; turn on the server's parser of tool calls, or use another model", name)
	}
	return j.allowance.mayContinue()
}

// unparsedCall returns the tool that answer calls in a form that the server should
// have parsed, or "". A call that is quoted in an explanation is none.
func unparsedCall(answer string, offered []llm.Tool) string {
	if len(offered) == 0 {
		return ""
	}
	named := func(is func(name string) bool) string {
		if i := slices.IndexFunc(offered, func(tool llm.Tool) bool { return is(tool.Name) }); i >= 0 {
			return offered[i].Name
		}
		return ""
	}
	whole := strings.TrimSpace(withoutFence(answer))
	if name := named(func(name string) bool { return isBareCall(whole, name) }); name != "" {
		return name
	}
	prose := strings.TrimSpace(withoutCode(answer))
	if last := prose[strings.LastIndex(prose, "\n\n")+1:]; len(last) < len(prose) { // after a preamble
		if name := named(func(name string) bool { return isBareCall(strings.TrimSpace(last), name) }); name != "" {
			return name
		}
	}
	endsInMarkup := strings.TrimRight(prose, ">}]") != prose
	for mark := range strings.FieldsSeq(callMarks) {
		before, after, found := strings.Cut(prose, mark)
		if before = strings.TrimRight(before, " "); found && (endsInMarkup || before == "" || strings.HasSuffix(before, "\n")) {
			if name := named(func(name string) bool { return strings.Contains(after[:min(len(after), 200)], name) }); name != "" {
				return name
			}
		}
	}
	return ""
}

// isBareCall reports whether all of text is a call of name, in JSON, XML or Python.
func isBareCall(text, name string) bool {
	text = strings.TrimPrefix(text, "[")
	if !strings.HasPrefix(text, "{") {
		return strings.HasPrefix(text, name+"(") && strings.HasSuffix(strings.TrimSuffix(text, "]"), ")") && strings.Contains(text, "=") ||
			strings.HasPrefix(text, "<"+name+">") && strings.HasSuffix(text, "</"+name+">")
	}
	if !strings.Contains(text[:min(len(text), 200)], `"`+name+`"`) {
		return false
	}
	call := gjson.Parse(text)
	if inner := call.Get("function"); inner.IsObject() {
		call = inner
	}
	// A tool's definition has parameters too, and says what they are for.
	return call.Get("name").Str == name && !call.Get("description").Exists() && (call.Get("arguments").Exists() || call.Get("parameters").IsObject())
}

// withoutCode drops Markdown's fenced blocks and inline code.
func withoutCode(text string) string {
	var prose strings.Builder
	fenced := false
	for line := range strings.Lines(text) {
		if strings.HasPrefix(strings.TrimSpace(line), "```") {
			fenced = !fenced
		} else if !fenced {
			for i, part := range strings.Split(line, "`") {
				if i%2 == 0 {
					prose.WriteString(part)
				}
			}
		}
	}
	return prose.String()
}
