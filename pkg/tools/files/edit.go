package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/rule"
)

const maxEditSize = 32 << 20

func editTool() tools.Tool {
	return tools.Tool{
		Name:        tools.RoleEditFile,
		Role:        tools.RoleEditFile,
		Writes:      true,
		Description: "Replace one passage of a text file in the workspace.",
		Input: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},` +
			`"old":{"type":"string","description":"Text that occurs exactly once in the file, with its indentation"},` +
			`"new":{"type":"string"}},"required":["path","old","new"],"additionalProperties":false}`),
		MainArgument: "path",
		RuleKind:     rule.Path,
		Run:          tools.Typed(edit),
	}
}

func edit(_ context.Context, call *tools.Call, in struct{ Path, Old, New string }) (tools.Output, error) {
	// Whether a passage matches tells what the file holds, so editing is reading too.
	at, err := locateToChange(call, in.Path, call.RulesOf(tools.RoleReadFile, rule.Path))
	if err != nil {
		return tools.Output{}, err
	}
	switch in.Old {
	case "":
		return tools.Output{}, tools.Errorf(tools.CodeInvalidInput, "old is empty; give the text to replace, or use write_file")
	case in.New:
		return tools.Output{}, tools.Errorf(tools.CodeInvalidInput, "old and new are the same; nothing would change")
	}
	d, err := load(call.Workspace.Root(), at, maxEditSize+1)
	switch {
	case err != nil:
	case len(d.raw) > maxEditSize:
		err = fmt.Errorf("it is over %d MiB", maxEditSize>>20)
	case strings.Contains(d.text[:min(len(d.text), sniffLength)], "\x00"):
		err = errBinary
	case !d.lossless():
		err = errors.New("it holds bytes that do not fit its byte-order mark, and saving would lose them")
	case !utf8.ValidString(d.text) && !isASCII(in.New):
		err = errors.New("it is not UTF-8, so only ASCII text can be added to it safely")
	}
	if err != nil {
		return tools.Output{}, fileError("edit", at, err)
	}
	start, end, err := findOnce(d.text, in.Old)
	if err != nil {
		return tools.Output{}, fileError("edit", at, err)
	}
	replacement := d.withLineEnds(in.New)
	if replacement == d.text[start:end] {
		return tools.Output{}, tools.Errorf(tools.CodeInvalidInput, "nothing would change: old and new differ only in line ends, and %s keeps those that it has; "+
			"converting them takes a shell command", at.Named)
	}
	if err := store(call.Workspace.Root(), at, d, d.text[:start]+replacement+d.text[end:]); err != nil {
		return tools.Output{}, fileError("edit", at, err)
	}
	return tools.Text(fmt.Sprintf("edited %s at line %d", at.Named, lineAt(d.text, start))), nil
}

// findOnce returns the bounds of the one place where text holds passage, taking
// LF and CRLF for the same.
func findOnce(text, passage string) (start, end int, err error) {
	plain, passage := withLF(text), withLF(passage)
	first := strings.Index(plain, passage)
	if first < 0 {
		return 0, 0, notFound(plain, passage)
	}
	if last := strings.LastIndex(plain, passage); last != first {
		return 0, 0, fmt.Errorf("old occurs more than once, first at line %d and last at line %d; add the lines around it to make it unique",
			lineAt(plain, first), lineAt(plain, last))
	}
	start = advance(text, 0, first)
	return start, advance(text, start, len(passage)), nil
}

// advance returns the offset that lies n bytes after from, counting CRLF as one.
func advance(text string, from, n int) int {
	for range n {
		if strings.HasPrefix(text[from:], "\r\n") {
			from++
		}
		from++
	}
	return from
}

func notFound(text, passage string) error {
	firstLine, _, _ := strings.Cut(strings.TrimSpace(passage), "\n")
	if i := strings.Index(text, strings.TrimSpace(firstLine)); i >= 0 && firstLine != "" {
		return fmt.Errorf("old was not found, though its first line is at line %d; read the file there and copy the text exactly, with its tabs and spaces", lineAt(text, i))
	}
	return errors.New("old was not found; read the file and copy the text exactly")
}

func lineAt(text string, offset int) int { return strings.Count(text[:offset], "\n") + 1 }
