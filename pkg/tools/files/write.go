package files

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/rule"
	"agentctl/pkg/workspace"
)

func writeTool() tools.Tool {
	return tools.Tool{
		Name:        tools.RoleWriteFile,
		Role:        tools.RoleWriteFile,
		Description: "Create a text file and its folders, or replace one that you have read in full. For a small change use edit_file.",
		Input: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"},` +
			`"overwrite":{"type":"boolean","description":"Discard a file unread"}},"required":["path","content"],"additionalProperties":false}`),
		MainArgument: "path",
		RuleKind:     rule.Path,
		Writes:       true,
		UsesFiles:    true,
		Run:          tools.Typed(write),
	}
}

type writeInput struct {
	Path, Content string
	Overwrite     bool
}

func write(ctx context.Context, call *tools.Call, in writeInput) (tools.Output, error) {
	at, err := locateToChange(call, in.Path)
	if err != nil {
		return tools.Output{}, err
	}
	if strings.HasSuffix(in.Path, "/") {
		return tools.Output{}, tools.Errorf(tools.CodeInvalidInput, "%s names a folder; name a file, and its folders are made", in.Path)
	}
	defer lockFolderOf(ctx, call.Workspace.Root(), at.Real)()
	output, err := replace(ctx, call, at, in)
	if err != nil {
		return tools.Output{}, fileError(call, "write", at, err)
	}
	return output, nil
}

func replace(ctx context.Context, call *tools.Call, at workspace.Path, in writeInput) (tools.Output, error) {
	old, err := load(call.Workspace.Root(), at)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return tools.Output{}, err
	}
	given := old.withLineEnds(in.Content)
	text, err := viewOf(ctx, call, at.Real).Restore(given, old.text)
	if err != nil {
		return tools.Output{}, err
	}
	if len(old.raw) > 0 && (text != old.text || !old.lossless()) {
		if err := mayReplace(call, at, old, in); err != nil {
			return tools.Output{}, err
		}
	}
	raw, err := store(call.Workspace, at, old, text)
	if err != nil {
		return tools.Output{}, err
	}
	report := "replaced " + at.Named
	if old.info == nil {
		report = "created " + at.Named
	} else if given != in.Content {
		report += ", keeping its CRLF line ends"
	}
	return tools.Output{Text: report + old.linkNote(), Notes: seenRangeOf(raw, true).note(at)}, nil
}

// mayReplace refuses to lose text that the model cannot have meant to drop.
func mayReplace(call *tools.Call, at workspace.Path, old document, in writeInput) error {
	switch known := seenStateOf(call, at, old, false); {
	case known == changedSince:
		return errors.New("it has changed since you last saw it; read it again, and keep what is new")
	case old.hasBytePlaceholder(in.Content):
		return errPlaceholder
	case in.Overwrite:
		return nil
	case known != whollySeen:
		return errors.New("it exists, and you had not read all of it before this reply; " +
			"read it or use edit_file, or pass overwrite: true to discard it")
	case !old.decodes():
		return errors.New("it has bytes that could not be shown to you; change it with edit_file, or pass overwrite: true to discard them")
	}
	return nil
}
