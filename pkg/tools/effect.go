package tools

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/x/option"
)

// An Effect is what a call is meant to do, as far as can be told without running it.
type Effect int

// The effects of a call.
const (
	EffectNone    Effect = iota // it reads, or runs a command that does not plainly write
	EffectWrite                 // it changes the workspace
	EffectUnknown               // it is of a tool that is neither built in nor read-only
)

// Effect also judges a call that is denied, or whose built-in tool s lacks.
func (s *Set) Effect(name string, input json.RawMessage) Effect {
	tool, known := s.tools[name]
	if !known {
		tool.Role = name
	}
	switch group := groupOf(tool.Role); {
	case group == "write", group == "shell" && plainlyWrites(gjson.GetBytes(input, "command").Str):
		return EffectWrite
	case group == "" && known && !tool.ReadOnly:
		return EffectUnknown
	}
	return EffectNone
}

// groupOf returns the group by which a built-in tool is granted, or "".
func groupOf(role string) string {
	switch {
	case !slices.Contains(builtInRoles(), role):
		return ""
	case role == RoleReadFile, role == RoleListFiles, role == RoleSearchFiles:
		return "read"
	case strings.HasSuffix(role, "_file"):
		return "write"
	}
	return role
}

// notGranted returns the denial of a built-in tool that s lacks, or nil.
func (s *Set) notGranted(name string) error {
	group := groupOf(name)
	if group == "" || slices.ContainsFunc(s.usable, func(tool Tool) bool { return tool.Role == name }) {
		return nil
	}
	if s.inherited {
		return Errorf(CodeDenied, "%s is not granted to this sub-agent; that takes %s among its tools", name, group)
	}
	return Errorf(CodeDenied, "%s is not granted in this run; that takes %s", name, option.With("Tools", group))
}

// plainlyWrites is a guess that errs towards no: a reviewer whose `npm test` is
// denied can still do its job.
func plainlyWrites(line string) bool {
	for command := range strings.FieldsFuncSeq(line, func(r rune) bool { return strings.ContainsRune(";|&\n(", r) }) {
		words := append(strings.Fields(command), "", "")
		switch words[0] {
		case "rm", "mv", "cp", "mkdir", "rmdir", "touch", "tee", "patch", "chmod", "ln", "truncate":
			return true
		case "sed", "perl":
			if slices.ContainsFunc(words, func(word string) bool { return strings.HasPrefix(word, "-i") || word == "-pi" }) {
				return true
			}
		case "git":
			if slices.Contains([]string{"add", "apply", "commit", "merge", "mv", "push", "rebase", "revert", "rm"}, words[1]) {
				return true
			}
		case "cat", "echo", "printf":
			if _, file, ok := strings.Cut(strings.ReplaceAll(command, "2>", ""), ">"); ok && strings.TrimSpace(file) != "" && !strings.Contains(file, "/dev/") && !strings.Contains(strings.ToLower(file), "tmp") {
				return true
			}
		}
	}
	return false
}
