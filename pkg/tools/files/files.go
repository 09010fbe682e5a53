// Package files holds the tools that read and change the files of a run's
// workspace, which they cannot leave. [Readers] and [Writers] return them:
//
//	a, err := agent.New(agent.Config{Model: model, Tools: slices.Concat(files.Readers(), files.Writers())})
//
// Each tool has a file of its name; delete_file is in move.go. These hold for all of them:
//
//   - A file with CRLF or a byte-order mark reads like a clean one, and is saved in the form that it had.
//   - A file is replaced in one step, and keeps its mode and owner. The other names of a hard link keep the old content.
//   - The model sees masks in place of secrets. A mask that it keeps is saved as the secret again.
//   - write_file drops no text that the conversation has not seen (seen.go), unless it is told to overwrite.
//   - edit_file accepts a passage that differs only in white space, but never guesses between two (loose.go).
//   - list_files and search_files obey .gitignore even for tracked files, unless the pattern names the path.
//
// The rules of one tool bind the others that could do its work. What read_file may not read is not
// searched, edited or moved, though it is listed. A path that is denied to write_file or edit_file is
// denied to all four writers, and one that is denied to delete_file cannot be moved away.
package files

import (
	"os"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/rule"
	"agentctl/pkg/workspace"
)

// An Opener opens a regular file outside a workspace by its absolute path, or
// says why it may not be read. The Open of a shell.Shell is one.
type Opener func(w *workspace.Workspace, path string) (*os.File, error)

// Readers returns read_file, list_files and search_files.
func Readers() []tools.Tool { return ReadersWith(nil) }

// ReadersWith is Readers with a read_file that can also read what outside opens.
func ReadersWith(outside Opener) []tools.Tool {
	return []tools.Tool{readTool(outside), listTool(), searchTool()}
}

// Writers returns write_file, edit_file, move_file and delete_file.
func Writers() []tools.Tool { return []tools.Tool{writeTool(), editTool(), moveTool(), deleteTool()} }

// judgedByTool is the Kind of a path that a Set would misjudge: one that may lie
// outside the workspace, or a link that is not to be followed.
type judgedByTool struct{ rule.Kind }

func (judgedByTool) Judge(rule.List, string) error { return nil }

// locate finds the file that a model means.
func locate(call *tools.Call, name string) (workspace.Path, error) {
	if name == "" || len(name) > workspace.MaxPath {
		return workspace.Path{}, tools.Errorf(tools.CodeInvalidInput, "the path is empty or too long; name a file")
	}
	return call.Workspace.Locate(name)
}

// judge refuses a file unless each list of rules lets it through. The tools judge for
// themselves, so that the path they judge is the one they open.
func judge(call *tools.Call, at workspace.Path, lists ...rule.List) error {
	for _, rules := range lists {
		if err := rules.JudgeFile(call.Workspace, at); err != nil {
			return tools.Errorf(tools.CodeDenied, "%w", err)
		}
	}
	return nil
}

// locateToChange is locate for a tool that writes.
func locateToChange(call *tools.Call, name string, more ...rule.List) (workspace.Path, error) {
	at, err := locate(call, name)
	if err != nil {
		return at, err
	}
	return at, mayChange(call, at, more...)
}

// mayChange refuses a path that is protected, or that is closed to write_file or
// edit_file: any tool that writes could do what they do.
func mayChange(call *tools.Call, at workspace.Path, more ...rule.List) error {
	rules := call.Rules()
	rules.Kind = rule.Path
	for _, role := range []string{tools.RoleWriteFile, tools.RoleEditFile} {
		rules = rules.Inherit(call.RulesOf(role, rule.Path))
	}
	if err := judge(call, at, append([]rule.List{rules}, more...)...); err != nil {
		return err
	}
	return call.Workspace.CheckWritable(at)
}

func readingRules(call *tools.Call) rule.List { return call.RulesOf(tools.RoleReadFile, rule.Path) }
