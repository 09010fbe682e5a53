package instructions

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/rule"
	"agentctl/pkg/x/clip"
	"agentctl/pkg/x/suggest"
)

const (
	maxCatalogSize = 16 << 10
	maxSkillSize   = clip.Limit - 2048 // leaves room for its heading in one result
)

// offerSkills adds the tool that reads skills, and returns their list.
func (l *loader) offerSkills() string {
	if len(l.skills) == 0 {
		return ""
	}
	catalog := "Skills. When a description fits the task, first get that skill with " + tools.RoleReadSkill + ", and follow it."
	for i, s := range l.skills {
		entry := fmt.Sprintf("\n- %s: %s", s.Name, s.Description)
		if len(catalog)+len(entry) > maxCatalogSize {
			l.warn("%d skills are left out, from %s on, as their list may hold %d KiB; shorten the descriptions", len(l.skills)-i, s.Name, maxCatalogSize>>10)
			l.skills = l.skills[:i]
			break
		}
		catalog += entry
		l.found.Files = append(l.found.Files, l.nameOf(filepath.Join(s.dir, skillFile)))
	}
	l.found.Tools = []tools.Tool{{
		Name:        tools.RoleReadSkill,
		Role:        tools.RoleReadSkill,
		Description: "Get a skill's instructions, or a file that they name.",
		Input: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"},` +
			`"file":{"type":"string","description":"Relative to the skill's folder"}},"required":["name"],"additionalProperties":false}`),
		MainArgument: "name",
		ReadOnly:     true,
		Run:          tools.Typed(l.serveSkill),
	}}
	return catalog
}

func (l *loader) serveSkill(_ context.Context, call *tools.Call, in struct{ Name, File string }) (tools.Output, error) {
	var names []string
	for _, s := range l.skills {
		names = append(names, s.Name)
	}
	i := slices.Index(names, in.Name)
	if i < 0 {
		return tools.Output{}, tools.Errorf(tools.CodeInvalidInput, "there is no skill %.100q; %s", in.Name, suggest.Hint(in.Name, names, "use a name from the list"))
	}
	s := l.skills[i]
	if in.File != "" && in.File != skillFile {
		text, err := s.readFile(call, in.File)
		return tools.Text(cut(text, maxSkillSize)), err
	}
	text := fmt.Sprintf("<skill name=%q folder=%q>\n%s\n</skill>", s.Name, l.nameOf(s.dir), cut(strings.TrimSpace(s.body), maxSkillSize))
	return tools.Output{Text: text, Notes: []tools.Note{{Key: tools.Reminder, Value: text}}}, nil
}

func (s skill) readFile(call *tools.Call, name string) (string, error) {
	file := filepath.Join(s.real, name)
	if at, err := call.Workspace.Locate(file); err == nil {
		denied := rule.List{Kind: rule.Path}.Inherit(call.RulesOf(tools.RoleReadFile, rule.Path))
		denied.Allow = nil
		if err := denied.JudgeFile(call.Workspace, at); err != nil {
			return "", tools.Errorf(tools.CodeDenied, "%w", err)
		}
	}
	text, err := readText(call.Workspace, s.real, file)
	if err != nil {
		return "", fmt.Errorf("cannot read %.200q of the skill %s: %w", name, s.Name, fsutil.WithoutPath(err))
	}
	return text, nil
}
