package anthropic

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/internal/wire"
)

// cacheMark asks for everything up to its block to be cached. A request may have
// four: one each for the tools, the system prompt and the last two user messages.
// If other conversations share the start of the first message, the system prompt's
// mark moves to the end of that start.
const cacheMark = `"cache_control":{"type":"ephemeral"}`

// A message joins the turns of one side in a row, since the API wants roles to alternate.
type message struct {
	assistant bool
	blocks    []wire.JSON
}

func (p *Provider) encode(req *wire.Request) (wire.Body, error) {
	settings, err := p.settings(req)
	if err != nil {
		return wire.Body{}, err
	}
	body := wire.Body{Path: "/messages", Settings: settings}
	if p.vertex {
		body.Path = "/models/" + req.Model + ":streamRawPredict"
	}
	messages, err := encodeMessages(req)
	if err != nil {
		return wire.Body{}, err
	}
	cachesHistory := req.WillContinue() && req.Try(wire.CacheHints)
	user := wire.JSON(`{"role":"user","content":[`)
	assistant := wire.JSON(`{"role":"assistant","content":[`)
	end := wire.JSON(`]}`)
	for i, message := range messages {
		if message.assistant {
			body.Add(assistant)
		} else {
			body.Add(user)
		}
		last := len(message.blocks) - 1
		for _, blocks := range message.blocks[:last] {
			body.Add(blocks)
		}
		// Of the last two user messages, one reads the cache and one extends it.
		isRecentUser := !message.assistant && i >= len(messages)-3
		blocks := message.blocks[last]
		if cachesHistory && isRecentUser {
			body.Add(blocks[:len(blocks)-1]) // leaves the last block open
			body.Add(wire.JSON(cacheMark + "}"))
		} else {
			body.Add(blocks)
		}
		body.Add(end)
	}
	return body, nil
}

func encodeMessages(req *wire.Request) ([]message, error) {
	messages := make([]message, 0, len(req.Messages))
	marks := marksShared(req)
	for turn := range req.Turns() {
		blocks, err := turn.Encode(func(turn wire.Turn) (wire.JSON, error) { return encodeBlocks(turn, marks) })
		if err != nil {
			return nil, err
		}
		if len(blocks) == 0 {
			continue
		}
		assistant := turn.Role == llm.RoleAssistant
		if len(messages) == 0 || messages[len(messages)-1].assistant != assistant {
			messages = append(messages, message{assistant: assistant})
		}
		last := &messages[len(messages)-1]
		last.blocks = append(last.blocks, blocks)
	}
	return messages, nil
}

func encodeBlocks(turn wire.Turn, marksShared bool) (wire.JSON, error) {
	switch turn.Role {
	case llm.RoleAssistant:
		return assistantBlocks(turn), nil
	case llm.RoleTool:
		return resultBlocks(turn), nil
	}
	var out wire.JSON
	if err := turn.CheckFiles(wire.IsImageOrPDF); err != nil {
		return nil, err
	}
	shared, own := turn.Parts()
	addPart(&out, shared)
	if marksShared && turn.EndsShared() && !own.IsEmpty() {
		out = out[:len(out)-1] // reopens the last block
		out.Add(cacheMark + "}")
	}
	addPart(&out, own)
	if out == nil {
		addText(&out, wire.NoText)
	}
	return out, nil
}

func addPart(out *wire.JSON, part wire.Part) {
	for _, file := range part.Files {
		addFile(out, file)
	}
	addText(out, part.Text)
}

// marksShared reports whether the first message has a mark after the start that others share.
func marksShared(req *wire.Request) bool {
	shared, _ := req.Shared()
	return !shared.IsEmpty() && req.Try(wire.CacheHints)
}

func addFile(out *wire.JSON, file llm.File) {
	kind := "image"
	if wire.IsPDF(file) {
		kind = "document"
	}
	out.Add(`{"type":?,"source":{"type":"base64","media_type":?,"data":?}}`, kind, file.MediaType, file.Data)
}

func addText(out *wire.JSON, text string) {
	if !wire.Blank(text) {
		out.Add(`{"type":"text","text":?}`, text)
	}
}

func resultBlocks(turn wire.Turn) (out wire.JSON) {
	for i := range turn.Results {
		result := turn.Result(i, wire.IsImageOrPDF)
		out.Add(`{"type":"tool_result","tool_use_id":?,"content":`, turn.CallID(i))
		switch {
		case len(result.Files) > 0:
			out.Add(`[`)
			addText(&out, result.Text)
			for _, file := range result.Files {
				addFile(&out, file)
			}
			out.Add(`]`)
		case wire.Blank(result.Text):
			out.Add(`?`, wire.NoText)
		default:
			out.Add(`?`, result.Text)
		}
		if result.IsError {
			out.Add(`"is_error":true`)
		}
		out.Add(`}`)
	}
	return out
}

func assistantBlocks(turn wire.Turn) (out wire.JSON) {
	blocks := turn.State().Array()
	if len(blocks) == 0 {
		addText(&out, turn.Text)
	} else if len(turn.Calls) == 0 && !slices.ContainsFunc(blocks, isAnswer) {
		return nil // thinking alone is no message
	}
	turn.AddItems(&out, blocks, func(i int, _ gjson.Result) {
		call := turn.Calls[i]
		out.Add(`{"type":"tool_use","id":?,"name":?,"input":?}`, turn.CallID(i), wire.ToolName(call.Name), wire.Arguments(call))
	})
	return out
}

func isAnswer(block gjson.Result) bool {
	return !wire.IsCallPlaceholder(block) && !strings.HasSuffix(block.Get("type").Str, "thinking")
}
