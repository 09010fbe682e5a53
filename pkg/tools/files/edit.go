package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/rule"
	"agentctl/pkg/workspace"
)

func editTool() tools.Tool {
	const fields = `"old":{"type":"string"},"new":{"type":"string"},"all":{"type":"boolean"}`
	return tools.Tool{
		Name: tools.RoleEditFile,
		Role: tools.RoleEditFile,
		Description: "Replace old by new in a text file. old must occur exactly once, unless all is true. " +
			"For several changes give edits: they apply in order, all or none.",
		Input: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"},` + fields + `,` +
			`"edits":{"type":"array","items":{"type":"object","properties":{` + fields + `},` +
			`"required":["old","new"],"additionalProperties":false}}` +
			`},"required":["path"],"additionalProperties":false}`),
		MainArgument: "path",
		RuleKind:     rule.Path,
		Writes:       true,
		UsesFiles:    true,
		Run:          tools.Typed(edit),
	}
}

// A change is one edit: a passage, and the text to put in its place.
type change struct {
	Old, New string
	All      bool
}

type editInput struct {
	Path, Old string
	New       *string
	All       bool
	Edits     []change
}

// changes returns the edits of both forms of input as one list, with LF line ends.
func (in editInput) changes() ([]change, error) {
	// Models that fill in every argument add empty edits.
	changes := slices.DeleteFunc(in.Edits, func(c change) bool { return c.Old == "" && c.New == "" })
	switch {
	case in.Old != "" && in.New == nil:
		return nil, errors.New(`new is missing; give "" to delete old`)
	case in.Old != "":
		// They also give their one edit in both forms.
		if !slices.ContainsFunc(changes, func(c change) bool { return c.Old == in.Old && c.New == *in.New }) {
			changes = slices.Insert(changes, 0, change{Old: in.Old, New: *in.New})
		}
	case len(changes) == 0, in.New != nil && *in.New != "":
		changes = append(changes, change{}) // refused below, as old is missing
	}
	for i, c := range changes {
		switch {
		case c.Old == "":
			return nil, errors.New("old is empty or missing; give the text to replace, or use write_file")
		case c.Old == c.New:
			return nil, errors.New("old and new are the same; nothing would change")
		case withLF(c.Old) == withLF(c.New):
			return nil, errors.New("nothing would change: old and new differ only in line ends, " +
				"and a file keeps those that it has; converting them takes a shell command")
		}
		changes[i] = change{withLF(c.Old), withLF(c.New), c.All || in.All}
	}
	return changes, nil
}

func edit(ctx context.Context, call *tools.Call, in editInput) (tools.Output, error) {
	// Whether a passage matches tells what the file holds, so editing is reading too.
	at, err := locateToChange(call, in.Path, readingRules(call))
	if err != nil {
		return tools.Output{}, err
	}
	changes, err := in.changes()
	if err != nil {
		return tools.Output{}, tools.Errorf(tools.CodeInvalidInput, "%w", err)
	}
	defer lockFolderOf(ctx, call.Workspace.Root(), at.Real)()
	output, err := applyChanges(ctx, call, at, changes)
	if err != nil {
		return tools.Output{}, fileError(call, "edit", at, err)
	}
	return output, nil
}

func applyChanges(ctx context.Context, call *tools.Call, at workspace.Path, changes []change) (tools.Output, error) {
	d, err := load(call.Workspace.Root(), at)
	if err != nil {
		return tools.Output{}, err
	}
	if err := d.checkLossless(changes); err != nil {
		return tools.Output{}, err
	}
	// The model's passages are of the text as it was shown, with masks for secrets.
	view := viewOf(ctx, call, at.Real)
	e := editor{text: view.Mask(d.text), crlf: d.hasCRLF()}
	e.masked = e.text != d.text
	for i, c := range changes {
		if err := ctx.Err(); err != nil {
			return tools.Output{}, err
		}
		if err := e.apply(c); err != nil {
			if len(changes) > 1 {
				err = fmt.Errorf("no edit was made, because of edit %d of %d: %w", i+1, len(changes), err)
			}
			return tools.Output{}, err
		}
	}
	text, err := view.Restore(e.text, d.text)
	if err != nil {
		return tools.Output{}, err
	}
	raw, err := store(call.Workspace, at, d, text)
	if err != nil {
		return tools.Output{}, err
	}
	return tools.Output{
		Text:  fmt.Sprintf("edited %s %s%s", at.Named, e.report(), d.linkNote()),
		Notes: seenRangeOf(raw, seenStateOf(call, at, d, true) == whollySeen).note(at),
	}, nil
}

// checkLossless returns the reason why changes could not be saved without loss, or nil.
func (d document) checkLossless(changes []change) error {
	switch {
	case strings.Contains(d.text[:min(len(d.text), sniffLength)], "\x00"):
		return errBinary
	case !d.lossless():
		return errors.New("it holds bytes that do not fit its byte-order mark, and saving would lose them")
	case utf8.ValidString(d.text):
		return nil
	case slices.ContainsFunc(changes, func(c change) bool { return !isASCII(c.New) }):
		return errors.New("it is not UTF-8, so only ASCII text can be added to it safely")
	}
	var added strings.Builder
	for _, c := range changes {
		added.WriteString(c.New + "\n")
	}
	if d.hasBytePlaceholder(added.String()) {
		return errPlaceholder
	}
	return nil
}
