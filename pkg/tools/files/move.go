package files

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/secret"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/rule"
	"agentctl/pkg/workspace"
)

func moveTool() tools.Tool {
	return tools.Tool{
		Name:        tools.RoleMoveFile,
		Role:        tools.RoleMoveFile,
		Description: "Move a file or folder to a path that is free.",
		Input: json.RawMessage(`{"type":"object","properties":{"from":{"type":"string"},"to":{"type":"string"}},` +
			`"required":["from","to"],"additionalProperties":false}`),
		MainArgument: "from",
		RuleKind:     judgedByTool{rule.Path},
		DeniedWith:   tools.RoleWriteFile,
		Writes:       true,
		UsesFiles:    true,
		Run:          tools.Typed(move),
	}
}

func deleteTool() tools.Tool {
	return tools.Tool{
		Name:        tools.RoleDeleteFile,
		Role:        tools.RoleDeleteFile,
		Description: "Delete a file or an empty folder.",
		Input: json.RawMessage(`{"type":"object","properties":{"path":{"type":"string"}},` +
			`"required":["path"],"additionalProperties":false}`),
		MainArgument: "path",
		RuleKind:     judgedByTool{rule.Path},
		DeniedWith:   tools.RoleWriteFile,
		Writes:       true,
		UsesFiles:    true,
		Run:          tools.Typed(remove),
	}
}

// locateEntry is locate for a name in a folder. If that is a link, the link is meant.
func locateEntry(call *tools.Call, name string) (workspace.Path, error) {
	if name == "" {
		return locate(call, name)
	}
	name = filepath.Clean(name)
	base := filepath.Base(name)
	folder, err := locate(call, filepath.Dir(name))
	if err != nil {
		return workspace.Path{}, err
	}
	if base == "." || base == ".." {
		return workspace.Path{}, tools.Errorf(tools.CodeInvalidInput,
			"%s is not in the workspace; name a file or folder inside it", name)
	}
	return below(folder, base), nil
}

func remove(ctx context.Context, call *tools.Call, in struct{ Path string }) (tools.Output, error) {
	at, err := locateEntry(call, in.Path)
	if err != nil {
		return tools.Output{}, err
	}
	if err := mayChange(call, at); err != nil {
		return tools.Output{}, err
	}
	defer lockFolderOf(ctx, call.Workspace.Root(), at.Real)()
	err = call.Workspace.Root().Remove(at.Real)
	if errors.Is(err, fs.ErrExist) {
		err = errors.New("it is a folder that is not empty; delete what it holds first")
	}
	if err != nil {
		return tools.Output{}, fileError(call, "delete", at, err)
	}
	call.Workspace.Keep(at)
	return tools.Text("deleted " + at.Named), nil
}

func move(ctx context.Context, call *tools.Call, in struct{ From, To string }) (tools.Output, error) {
	from, err := locateEntry(call, in.From)
	if err != nil {
		return tools.Output{}, err
	}
	if strings.HasSuffix(in.To, "/") && !strings.HasSuffix(in.From, "/") {
		in.To += path.Base(from.Named)
	}
	to, err := locateEntry(call, in.To)
	if err != nil {
		return tools.Output{}, err
	}
	root := call.Workspace.Root()
	defer lockFolderOf(ctx, root, from.Real)()
	if err := mayMoveAll(ctx, call, from, to); err != nil {
		return tools.Output{}, err
	}
	if err := rename(root, from, to); err != nil {
		return tools.Output{}, fileError(call, "move", from, err)
	}
	call.Workspace.Keep(from)
	call.Workspace.Keep(to)
	output := tools.Text(fmt.Sprintf("moved %s to %s", from.Named, to.Named))
	for _, seen := range call.Recall(noteKey(from)) {
		output.Notes = append(output.Notes, tools.Note{Key: noteKey(to), Value: seen.Value})
	}
	return output, nil
}

// mayMoveAll judges a file, or each file of a folder, where it is and where it would be.
func mayMoveAll(ctx context.Context, call *tools.Call, from, to workspace.Path) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	// A new name must not expose a file that the rules keep from being read or deleted.
	deleting := rule.List{Kind: rule.Path}.Inherit(call.RulesOf(tools.RoleDeleteFile, rule.Path))
	deleting.Allow = nil
	if err := mayChange(call, from, readingRules(call), deleting); err != nil {
		return err
	}
	if err := mayChange(call, to); err != nil {
		return err
	}
	if secret.IsDotenv(from.Real) && !secret.IsDotenv(to.Real) && !call.Workspace.Tracks(ctx, from.Real) {
		return tools.Errorf(tools.CodeDenied,
			"%s may hold secrets, which another name would show; leave it, or keep .env in its name", from.Named)
	}
	root := call.Workspace.Root()
	if info, err := root.Lstat(from.Real); err != nil || !info.IsDir() {
		return nil //nolint:nilerr // the rename will say what is wrong
	}
	entries, err := fsutil.ReadFolder(root, from.Real)
	if err != nil {
		return fileError(call, "move", from, err)
	}
	for _, entry := range entries {
		if err := mayMoveAll(ctx, call, below(from, entry.Name()), below(to, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}

func below(folder workspace.Path, name string) workspace.Path {
	return workspace.Path{Named: path.Join(folder.Named, name), Real: path.Join(folder.Real, name)}
}

func rename(root *os.Root, from, to workspace.Path) error {
	source, err := root.Lstat(from.Real)
	if err != nil {
		return err
	}
	// Where case does not count, a file is in the way of its own new spelling.
	taken, err := root.Lstat(to.Real)
	respelled := from.Real != to.Real && strings.EqualFold(from.Real, to.Real)
	switch {
	case err == nil && (!respelled || !os.SameFile(source, taken)):
		return fmt.Errorf("%s exists; give the whole new path, or delete that first", to.Named)
	case fsutil.Within(to.Real, from.Real):
		return errors.New("the new path lies inside it")
	}
	if err := root.MkdirAll(path.Dir(to.Real), 0o777); err != nil {
		return err
	}
	return root.Rename(from.Real, to.Real)
}
