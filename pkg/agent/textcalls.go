package agent

import (
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
)

const (
	maxCallsInText = 2 // in a row, before the run fails
	// callMarks holds how the chat templates of open models begin a call.
	callMarks = `<tool_call> <|tool_call <function= <function_call <invoke <tool_use> <tool_code> <|python_tag|> ` +
		`[TOOL_CALLS] [TOOL_REQUEST] <TOOLCALL> <｜tool▁call <|START_ACTION|> to=functions. functools[`

	callInTextFeedback = "Your reply holds a tool call as text, so it was not run. " +
		"Make the call through the tool interface, or answer without it."
)

// sendBackCall asks the model to make again, as a real call, one that it wrote as text.
func (c *checker) sendBackCall(name string) error {
	if err := c.sendBack(callInTextFeedback); err != nil {
		return err
	}
	c.callsInText++
	if c.callsInText > maxCallsInText {
		return Errorf(Code(llm.CodeProtocol), "the model keeps writing its call of %s as text; "+
			"turn on the server's parser of tool calls, or use another model", name)
	}
	return c.stepLimit.mayContinue()
}

// callInText returns the name of a tool that answer calls as plain text, which the server
// should have parsed as a call, or "". A call that is only quoted in an explanation does not count.
func callInText(answer string, offered []llm.Tool) string {
	if len(offered) == 0 {
		return ""
	}
	if name := bareCall(withoutFence(answer), offered); name != "" {
		return name
	}
	prose := strings.TrimSpace(withoutCode(answer))
	if lastBreak := strings.LastIndex(prose, "\n\n"); lastBreak >= 0 { // a call may follow a preamble
		if name := bareCall(prose[lastBreak:], offered); name != "" {
			return name
		}
	}
	return markedCall(prose, offered)
}

// nameWithin is how many bytes from the start of a call its tool's name may stand.
const nameWithin = 200

// markedCall returns the tool that is named soon after one of the callMarks, or "". The mark must
// start a line, unless all of prose ends in markup.
func markedCall(prose string, offered []llm.Tool) string {
	endsInMarkup := strings.TrimRight(prose, ">}]") != prose
	for mark := range strings.FieldsSeq(callMarks) {
		before, after, found := strings.Cut(prose, mark)
		if !found {
			continue
		}
		before = strings.TrimRight(before, " ")
		startsLine := before == "" || strings.HasSuffix(before, "\n")
		if !startsLine && !endsInMarkup {
			continue
		}
		for _, tool := range offered {
			if strings.Contains(after[:min(len(after), nameWithin)], tool.Name) {
				return tool.Name
			}
		}
	}
	return ""
}

// bareCall returns the tool that all of text is a call of, in JSON, Python or XML, or "".
func bareCall(text string, offered []llm.Tool) string {
	text = strings.TrimPrefix(strings.TrimSpace(text), "[") // it may be a list of calls
	for _, tool := range offered {
		if isJSONCall(text, tool.Name) || isPythonCall(text, tool.Name) || isXMLCall(text, tool.Name) {
			return tool.Name
		}
	}
	return ""
}

func isJSONCall(text, name string) bool {
	if !strings.HasPrefix(text, "{") || !strings.Contains(text[:min(len(text), nameWithin)], `"`+name+`"`) {
		return false
	}
	call := gjson.Parse(text)
	if inner := call.Get("function"); inner.IsObject() {
		call = inner
	}
	hasArguments := call.Get("arguments").Exists() || call.Get("parameters").IsObject()
	isDefinition := call.Get("description").Exists() // a tool's definition has parameters too
	return call.Get("name").Str == name && hasArguments && !isDefinition
}

func isPythonCall(text, name string) bool {
	text = strings.TrimSuffix(text, "]")
	return strings.HasPrefix(text, name+"(") && strings.HasSuffix(text, ")") && strings.Contains(text, "=")
}

func isXMLCall(text, name string) bool {
	return strings.HasPrefix(text, "<"+name+">") && strings.HasSuffix(text, "</"+name+">")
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
