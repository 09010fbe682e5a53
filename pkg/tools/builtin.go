package tools

import (
	"slices"

	"agentctl/pkg/workspace"
	"agentctl/pkg/x/option"
)

// The roles, and usual names, of the built-in tools.
const (
	RoleCalculator  = "calculator"
	RoleReadFile    = "read_file"
	RoleListFiles   = "list_files"
	RoleSearchFiles = "search_files"
	RoleWriteFile   = "write_file"
	RoleEditFile    = "edit_file"
	RoleMoveFile    = "move_file"
	RoleDeleteFile  = "delete_file"
	RoleReadSkill   = "read_skill"
	RoleShell       = "shell"
	RoleFetch       = "fetch"
)

// A builtIn is what a Set knows of a built-in tool that it was not given, and that a
// model may call all the same.
type builtIn struct {
	role   string
	group  string // by which it is granted
	effect Effect
}

var builtIns = []builtIn{
	{RoleCalculator, "calculator", EffectNone},
	{RoleReadFile, "read", EffectNone},
	{RoleListFiles, "read", EffectNone},
	{RoleSearchFiles, "read", EffectNone},
	{RoleWriteFile, "write", EffectWrite},
	{RoleEditFile, "write", EffectWrite},
	{RoleMoveFile, "write", EffectWrite},
	{RoleDeleteFile, "write", EffectWrite},
	{RoleReadSkill, "read_skill", EffectNone},
	{RoleShell, "shell", EffectCommand},
	{RoleFetch, "fetch", EffectNone},
}

func findBuiltIn(role string) (builtIn, bool) {
	for _, b := range builtIns {
		if b.role == role {
			return b, true
		}
	}
	return builtIn{}, false
}

// notGranted returns the denial of a built-in tool that s lacks, or nil.
func (s *Set) notGranted(name string) error {
	builtIn, found := findBuiltIn(name)
	if !found {
		return nil
	}
	if slices.ContainsFunc(s.usable, func(tool Tool) bool { return tool.Role == name }) {
		return nil // it is granted under another name
	}
	if s.inherited {
		return Errorf(CodeDenied, "%s is not granted to this sub-agent; that takes %s among its tools", name, builtIn.group)
	}
	return Errorf(CodeDenied, "%s is not granted in this run; that takes %s", name, option.Tools.With(builtIn.group))
}

// WorksMounted reports whether the tool can work in a copy that is mounted at the path of w.
// It asks [Tool.Mounted]. If that is nil, only a built-in tool can.
func (t Tool) WorksMounted(w *workspace.Workspace) bool {
	if t.Mounted != nil {
		return t.Mounted(w)
	}
	_, isBuiltIn := findBuiltIn(t.Role)
	return isBuiltIn
}
