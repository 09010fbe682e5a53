// Package files holds the tools that read and change the files of a run's
// workspace, which they cannot leave.
//
//	a, err := agent.New(agent.Config{Model: model, Tools: slices.Concat(files.Readers(), files.Writers())})
package files

import (
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/rule"
	"agentctl/pkg/workspace"
)

// Readers returns read_file, list_files and search_files.
func Readers() []tools.Tool { return []tools.Tool{readTool(), listTool(), searchTool()} }

// Writers returns write_file and edit_file.
func Writers() []tools.Tool { return []tools.Tool{writeTool(), editTool()} }

// locate finds the file that a model means, if each list of rules lets it. The
// tools judge for themselves, so that the path they judge is the one they open.
func locate(call *tools.Call, name string, lists ...rule.List) (workspace.Path, error) {
	if name == "" || len(name) > workspace.MaxPath {
		return workspace.Path{}, tools.Errorf(tools.CodeInvalidInput, "the path is empty or too long; name a file")
	}
	at, err := call.Workspace.Locate(name)
	if err != nil {
		return at, err
	}
	for _, rules := range lists {
		if err := rules.JudgeFile(call.Workspace, at); err != nil {
			return at, tools.Errorf(tools.CodeDenied, "%w", err)
		}
	}
	return at, nil
}

// locateToChange is locate for a tool that writes. Each of those can change a file,
// so a path that is closed to one is closed to all.
func locateToChange(call *tools.Call, name string, more ...rule.List) (workspace.Path, error) {
	rules := call.Rules()
	for _, role := range []string{tools.RoleWriteFile, tools.RoleEditFile} {
		rules = rules.Inherit(call.RulesOf(role, rule.Path))
	}
	at, err := locate(call, name, append([]rule.List{rules}, more...)...)
	if err != nil {
		return at, err
	}
	return at, call.Workspace.CheckWritable(at)
}
