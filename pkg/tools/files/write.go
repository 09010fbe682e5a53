package files

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/rule"
)

func writeTool() tools.Tool {
	return tools.Tool{
		Name:        tools.RoleWriteFile,
		Role:        tools.RoleWriteFile,
		Writes:      true,
		Description: "Create a text file in the workspace, with any missing folders, or replace all of one. For a small change use edit_file.",
		Input: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},` +
			`"required":["path","content"],"additionalProperties":false}`),
		MainArgument: "path",
		RuleKind:     rule.Path,
		Run:          tools.Typed(write),
	}
}

func write(_ context.Context, call *tools.Call, in struct{ Path, Content string }) (tools.Output, error) {
	at, err := locateToChange(call, in.Path)
	if err != nil {
		return tools.Output{}, err
	}
	if strings.HasSuffix(in.Path, "/") {
		return tools.Output{}, tools.Errorf(tools.CodeInvalidInput, "%s names a folder; name a file, and its folders are made", in.Path)
	}
	old, err := load(call.Workspace.Root(), at, readBuffer)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return tools.Output{}, fileError("write", at, err)
	}
	text := old.withLineEnds(in.Content)
	if err := store(call.Workspace.Root(), at, old, text); err != nil {
		return tools.Output{}, fileError("write", at, err)
	}
	switch {
	case old.info == nil:
		return tools.Text("created " + at.Named), nil
	case text != in.Content:
		return tools.Text("replaced " + at.Named + ", keeping its CRLF line ends"), nil
	}
	return tools.Text("replaced " + at.Named), nil
}
