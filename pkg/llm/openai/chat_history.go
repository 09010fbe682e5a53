package openai

import (
	"slices"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

// The forms of wire.ReasoningContent.
const (
	contentAsGiven = "as given"
	contentAlways  = "always"
	contentNever   = "never"
)

// A chatHistory writes messages in the forms that one server takes.
type chatHistory struct {
	dialect          Dialect
	parts            partForms
	reasoningContent string   // one of the forms above
	noContent        wire.Raw // the content of an assistant message without text
}

func newChatHistory(dialect Dialect, req *wire.Request) chatHistory {
	h := chatHistory{dialect: dialect, parts: partForms{
		text:  `{"type":"text","text":?}`,
		image: `{"type":"image_url","image_url":{"url":?}}`,
		pdf:   `{"type":"file","file":{"filename":?,"file_data":?}}`,
	}}
	h.parts.marksShared = dialect.marksShared(req)
	if dialect.DocumentURL {
		h.parts.pdf = `{"type":"document_url","document_name":?,"document_url":?}`
	}
	if len(req.Messages) > 1 {
		forms := []string{contentAsGiven, contentAlways, contentNever}
		if dialect.Echo == EchoAlways {
			forms = forms[1:]
		}
		h.reasoningContent = req.Form(wire.ReasoningContent, forms...)
	}
	h.noContent = "null"
	isWordless := func(m *llm.Message) bool { return m.Role == llm.RoleAssistant && wire.Blank(m.Text) }
	if slices.ContainsFunc(req.Messages, isWordless) && !req.Try(wire.NullContent) {
		h.noContent = `""`
	}
	return h
}

func (h chatHistory) systemMessage(req *wire.Request) wire.JSON {
	role := req.Form(wire.SystemRole, "system", "developer")
	if shared, _ := req.Shared(); h.parts.marksShared && shared.IsEmpty() {
		return wire.Format(`{"role":?,"content":[{"type":"text","text":?,`+cacheMark+`}]}`, role, req.System)
	}
	return wire.Format(`{"role":?,"content":?}`, role, req.System)
}

func (h chatHistory) message(turn wire.Turn) (wire.JSON, error) {
	switch turn.Role {
	case llm.RoleAssistant:
		return h.assistantMessage(turn), nil
	case llm.RoleTool:
		return h.toolMessages(turn), nil
	}
	return h.parts.userMessage(turn)
}

func (h chatHistory) assistantMessage(turn wire.Turn) wire.JSON {
	state := turn.State()
	out := wire.Format(`{"role":"assistant","content":`)
	switch thinking := state.Get("thinking").Str; {
	case thinking != "":
		out.Add(`[{"type":"thinking","thinking":[{"type":"text","text":?}],"closed":true}`, thinking)
		h.parts.addParts(&out, turn.Text, nil)
		out.Add(`]`)
	case turn.Text != "":
		out.Add(`?`, turn.Text)
	default:
		out.Add(`?`, h.noContent)
	}
	given := state.Get("reasoning_content")
	if h.reasoningContent == contentAlways || h.reasoningContent == contentAsGiven && given.Exists() {
		out.Add(`"reasoning_content":?`, given.Str)
	}
	out.AddMembers(state, "calls", "thinking", "reasoning_content")
	if len(turn.Calls) > 0 {
		extras := state.Get("calls").Array()
		out.Add(`"tool_calls":[`)
		for i, call := range turn.Calls {
			out.Add(`{"id":?,"type":"function","function":{"name":?,"arguments":?}`,
				h.callID(turn, i), wire.ToolName(call.Name), string(wire.Arguments(call)))
			if i < len(extras) {
				out.AddMembers(extras[i])
			} else if i == 0 && !turn.SameModel && strings.HasPrefix(turn.Model, "gemini-") {
				out.Add(`"extra_content":{"google":{"thought_signature":?}}`, wire.ForeignSignature)
			}
			out.Add(`}`)
		}
		out.Add(`]`)
	}
	out.Add(`}`)
	return out
}

// toolMessages writes a message for each result. Those hold only text, so the
// results' files follow in a user message.
func (h chatHistory) toolMessages(turn wire.Turn) (out wire.JSON) {
	var files wire.JSON
	for i := range turn.Results {
		result := turn.Result(i, wire.IsImageOrPDF)
		out.Add(`{"role":"tool","tool_call_id":?,"content":?}`, h.callID(turn, i), result.Text)
		if len(result.Files) > 0 {
			h.parts.addParts(&files, wire.FilesCaption(i, result), result.Files)
		}
	}
	if files != nil {
		if h.dialect.NoUserAfterTool {
			out.Add(fillerMessage)
		}
		out.Add(`{"role":"user","content":[?]}`, files)
	}
	return out
}

func (h chatHistory) callID(turn wire.Turn, i int) string {
	if h.dialect.NineCharIDs {
		return wire.NineCharID(turn.CallID(i))
	}
	return turn.CallID(i)
}
