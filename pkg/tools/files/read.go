package files

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/rule"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/checksum"
)

const (
	readBuffer = 64 << 10
	// Each later request of a run carries an image or a PDF again.
	maxMediaSize = 5 << 20
)

func readTool(outside Opener) tools.Tool {
	return tools.Tool{
		Name:        tools.RoleReadFile,
		Role:        tools.RoleReadFile,
		Description: "Read a text file, an image or a PDF. A long text comes in pages.",
		Input: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},` +
			`"offset":{"type":"integer","description":"First line, from 1; -20 gives the last 20"},` +
			`"limit":{"type":"integer","minimum":0,"description":"Number of lines"},` +
			`"numbers":{"type":"boolean","description":"Number the lines"},` +
			`"column":{"type":"integer","minimum":0,"description":"Only when a page asks for it"}` +
			`},"required":["path"],"additionalProperties":false}`),
		MainArgument: "path",
		RuleKind:     judgedByTool{rule.Path},
		ReadOnly:     true,
		UsesFiles:    true,
		Run:          tools.Typed(outside.read),
	}
}

type readInput struct {
	Path string `json:"path"`
	window
}

func (outside Opener) read(ctx context.Context, call *tools.Call, in readInput) (tools.Output, error) {
	file, at, err := outside.open(call, in.Path)
	if err != nil {
		return tools.Output{}, err
	}
	defer file.Close()
	output, err := readOpened(ctx, call, file, at, in.window)
	if err != nil {
		return tools.Output{}, fileError(call, "read", at, err)
	}
	return output, nil
}

func (outside Opener) open(call *tools.Call, name string) (*os.File, workspace.Path, error) {
	at, err := locate(call, name)
	isOutside := errors.Is(err, workspace.ErrOffLimits) && outside != nil && filepath.IsAbs(name)
	if isOutside {
		clean := filepath.ToSlash(filepath.Clean(name))
		at, err = workspace.Path{Named: clean, Real: clean}, nil
	}
	if err == nil {
		err = judge(call, at, readingRules(call))
	}
	if err != nil {
		return nil, at, err
	}
	var file *os.File
	if isOutside {
		file, err = outside(call.Workspace, name)
		if errors.Is(err, fs.ErrPermission) {
			return nil, at, tools.Errorf(tools.CodeDenied,
				"%.200q is outside the workspace, and not among what commands may read; do without it", name)
		}
	} else {
		file, _, err = fsutil.OpenRegular(call.Workspace.Root(), at.Real)
	}
	if err != nil {
		return nil, at, fileError(call, "read", at, err)
	}
	return file, at, nil
}

// readOpened reads a text twice: first for its checksum and its number of lines, then for the page.
func readOpened(ctx context.Context, call *tools.Call, file *os.File, at workspace.Path, wanted window) (tools.Output, error) {
	version := new(checksum.Sum)
	raw := bufio.NewReaderSize(io.TeeReader(fsutil.Interruptible(ctx, file), version), readBuffer)
	if start, _ := raw.Peek(llm.SniffLength); llm.MediaTypeOf(start) != "" {
		return readMedia(raw, llm.File{Name: path.Base(at.Named), MediaType: llm.MediaTypeOf(start)})
	}
	text, err := readText(raw)
	if err != nil {
		return tools.Output{}, err
	}
	var lines lineCounter
	if _, err := io.Copy(&lines, text); err != nil {
		return tools.Output{}, err
	}

	if text, err = reread(ctx, file, raw); err != nil {
		return tools.Output{}, err
	}
	p := newPager(viewOf(ctx, call, at.Real).Reader(text), lines.total())
	page, shown, err := p.page(wanted)
	shown.Version = version.String()
	shown.Read = true
	return tools.Output{Text: page, Masked: true, Notes: shown.note(at)}, err
}

func readMedia(raw io.Reader, file llm.File) (_ tools.Output, err error) {
	if file.Data, err = io.ReadAll(io.LimitReader(raw, maxMediaSize+1)); err != nil {
		return tools.Output{}, err
	}
	if len(file.Data) > maxMediaSize {
		return tools.Output{}, fmt.Errorf("it is an %s file of over %d MiB; make a smaller one, or convert it to text",
			file.MediaType, maxMediaSize>>20)
	}
	return tools.Output{Text: fmt.Sprintf("[%s, %d bytes]", file.MediaType, len(file.Data)), Files: []llm.File{file}}, nil
}
