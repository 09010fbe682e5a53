package files

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"unicode/utf8"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/rule"
	"agentctl/pkg/x/clip"
)

const (
	// pageLength leaves room for a closing note, so that no page is ever clipped.
	pageLength = clip.Limit - 1024
	readBuffer = 64 << 10
)

func readTool() tools.Tool {
	return tools.Tool{
		Name:        tools.RoleReadFile,
		Role:        tools.RoleReadFile,
		Description: "Read a text file in the workspace. A long file comes in pages, each ending with a note on how to go on.",
		Input: json.RawMessage(`{"type":"object","properties":{` +
			`"path":{"type":"string","description":"Relative to the workspace"},` +
			`"offset":{"type":"integer","minimum":0,"description":"First line, from 1"},` +
			`"limit":{"type":"integer","minimum":0,"description":"Number of lines"},` +
			`"column":{"type":"integer","minimum":0,"description":"Only to go on inside a very long line"}` +
			`},"required":["path"],"additionalProperties":false}`),
		MainArgument: "path",
		RuleKind:     rule.Path,
		ReadOnly:     true,
		Run:          tools.Typed(read),
	}
}

type readInput struct {
	Path                  string
	Offset, Limit, Column int
}

func read(ctx context.Context, call *tools.Call, in readInput) (tools.Output, error) {
	at, err := locate(call, in.Path, call.Rules())
	if err != nil {
		return tools.Output{}, err
	}
	file, _, err := fsutil.OpenRegular(call.Workspace.Root(), at.Real)
	if err != nil {
		return tools.Output{}, fileError("read", at, err)
	}
	defer file.Close()
	text, err := readText(bufio.NewReaderSize(fsutil.Interruptible(ctx, file), readBuffer))
	if err != nil {
		return tools.Output{}, fileError("read", at, err)
	}
	p := pager{text: text, line: 1, column: 1}
	page, err := p.page(max(in.Offset, 1), max(in.Column, 1), in.Limit)
	if err != nil {
		return tools.Output{}, fileError("read", at, err)
	}
	if p.garbled {
		page += "\n[not UTF-8: \uFFFD stands for bytes that cannot be shown; edit around them]"
	}
	return tools.Text(page), nil
}

// A pager reads a text from its start. line and column, in characters, are those
// of the next character.
type pager struct {
	text         *bufio.Reader
	line, column int
	garbled      bool // a byte was not UTF-8
}

// page returns at most limit lines, or as many as fit if limit is 0. Only a line
// that is longer than a page is split.
func (p *pager) page(first, column, limit int) (string, error) {
	if err := p.skipLines(first); err != nil {
		return "", err
	}
	var page []byte
	for len(page) < pageLength && (limit == 0 || p.line-first < limit) {
		skipped := p.line == first && p.column < column
		char, err := p.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
		if !skipped {
			page = utf8.AppendRune(page, char)
		}
	}
	switch {
	case p.atEnd() && len(page) == 0:
		return "[no text]", nil
	case p.atEnd():
		return string(page), nil
	case p.line == first:
		return fmt.Sprintf("%s\n[line %d goes on; continue with offset %[2]d and column %d]", page, p.line, p.column), nil
	}
	page = page[:bytes.LastIndexByte(page, '\n')+1]
	return fmt.Sprintf("%s[lines %d-%d shown; continue with offset %d]", page, first, p.line-1, p.line), nil
}

func (p *pager) skipLines(first int) error {
	for p.line < first {
		_, err := p.text.ReadSlice('\n')
		switch {
		case p.atEnd():
			return tools.Errorf(tools.CodeInvalidInput, "offset %d is past the last line, %d", first, p.line)
		case err == nil:
			p.line++
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
	return nil
}

// next reads a character, taking CRLF for LF.
func (p *pager) next() (rune, error) {
	char, size, err := p.text.ReadRune()
	if err != nil {
		return 0, err
	}
	p.garbled = p.garbled || char == utf8.RuneError && size == 1
	if char == '\r' {
		if following, _ := p.text.Peek(1); string(following) == "\n" {
			return p.next()
		}
	}
	p.column++
	if char == '\n' {
		p.line, p.column = p.line+1, 1
	}
	return char, nil
}

func (p *pager) atEnd() bool {
	_, err := p.text.Peek(1)
	return errors.Is(err, io.EOF)
}
