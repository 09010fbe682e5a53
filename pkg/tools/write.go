package tools

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"strings"
)

func (w *Workspace) writeTool() Tool {
	return Tool{
		Name:        writeFileName,
		Description: "Create a text file in the workspace, with any missing folders, or replace all of one. For a small change use edit_file.",
		Input: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},"content":{"type":"string"}},` +
			`"required":["path","content"],"additionalProperties":false}`),
		MainArgument: "path",
		judgesItself: true,
		Run:          decoded(w.write),
	}
}

func (w *Workspace) write(ctx context.Context, in struct{ Path, Content string }) (string, error) {
	at, err := w.locate(ctx, in.Path, writeFileName)
	if err != nil {
		return "", err
	}
	if err := w.checkWritable(at); err != nil {
		return "", err
	}
	if strings.HasSuffix(in.Path, "/") {
		return "", Errorf(CodeInvalidInput, "%s names a folder; name a file, and its folders are made", in.Path)
	}
	old, err := w.load(at, readBuffer)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", fileError("write", at, err)
	}
	text := old.withLineEnds(in.Content)
	if err := w.store(at, old, text); err != nil {
		return "", fileError("write", at, err)
	}
	switch {
	case old.info == nil:
		return "created " + at.named, nil
	case text != in.Content:
		return "replaced " + at.named + ", keeping its CRLF line ends", nil
	}
	return "replaced " + at.named, nil
}
