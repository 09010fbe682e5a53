package instructions

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"sort"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/rule"
	"agentctl/pkg/x/clip"
	"agentctl/pkg/x/suggest"
)

const (
	maxCatalogSize = 16 << 10
	maxDescription = 1024              // characters
	pageSize       = clip.Limit - 2048 // leaves room for its heading in one result

	catalogHeading = "Skills. When a description fits the task, first get that skill with " + tools.RoleReadSkill + ", and follow it."
)

// offerSkills adds the tool that reads skills, and returns their list.
func (l *loader) offerSkills() string {
	if len(l.skills) == 0 {
		return ""
	}
	length := l.descriptionLength()
	catalog := catalogHeading
	for i, s := range l.skills {
		entry := s.entry(length)
		if len(catalog)+len(entry) > maxCatalogSize {
			l.warn("%d skills are left out, from %s on, as their list may hold %d KiB; offer fewer",
				len(l.skills)-i, s.Name, maxCatalogSize>>10)
			l.skills = l.skills[:i]
			break
		}
		catalog += entry
		l.found.Files = append(l.found.Files, l.nameOf(s.file))
	}
	l.found.Tools = []tools.Tool{{
		Name:        tools.RoleReadSkill,
		Role:        tools.RoleReadSkill,
		Description: "Get a skill's instructions, or a file that they name.",
		Input: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"},` +
			`"file":{"type":"string","description":"Relative to the skill's folder"},` +
			`"page":{"type":"integer","minimum":1}},"required":["name"],"additionalProperties":false}`),
		MainArgument: "name",
		ReadOnly:     true,
		Run:          tools.Typed(l.serveSkill),
	}}
	return catalog
}

// descriptionLength returns the most characters of each description with which all skills fit.
func (l *loader) descriptionLength() int {
	tooLong := sort.Search(maxDescription+1, func(length int) bool {
		size := len(catalogHeading)
		for _, s := range l.skills {
			size += len(s.entry(length))
		}
		return size > maxCatalogSize
	})
	length := max(0, tooLong-1)
	if length < maxDescription {
		l.warn("the descriptions of %d skills are cut to %d characters, as their list may hold %d KiB; shorten them",
			len(l.skills), length, maxCatalogSize>>10)
	}
	return length
}

func (s skill) entry(length int) string {
	return fmt.Sprintf("\n- %s: %.*s", s.Name, length, s.Description)
}

type skillRequest struct {
	Name, File string
	Page       int
}

func (l *loader) serveSkill(_ context.Context, call *tools.Call, in skillRequest) (tools.Output, error) {
	var names []string
	for _, s := range l.skills {
		names = append(names, s.Name)
	}
	i := slices.Index(names, in.Name)
	if i < 0 {
		hint := suggest.Hint(in.Name, names, "use a name from the list")
		return tools.Output{}, tools.Errorf(tools.CodeInvalidInput, "there is no skill %.100q; %s", in.Name, hint)
	}
	s := l.skills[i]
	if in.File != "" && in.File != skillFile {
		text, err := s.readFile(call, in.File)
		if err != nil {
			return tools.Output{}, err
		}
		page, err := pageOf(text, in.Page)
		return tools.Text(page), err
	}
	page, err := pageOf(strings.TrimSpace(s.body), in.Page)
	if err != nil {
		return tools.Output{}, err
	}
	text := fmt.Sprintf("<skill name=%q folder=%q>\n%s\n</skill>", s.Name, l.nameOf(filepath.Dir(s.file)), page)
	return tools.Output{Text: text, Notes: []tools.Note{{Key: tools.Reminder, Value: text}}}, nil
}

// pageOf returns a page of text, counted from 1, and says how to get the next.
func pageOf(text string, number int) (string, error) {
	var pages []string
	for len(text) > pageSize {
		page := clip.Whole(text[:pageSize])
		if end := strings.LastIndexByte(page, '\n'); end > pageSize/2 {
			page = page[:end+1]
		}
		pages = append(pages, page)
		text = text[len(page):]
	}
	pages = append(pages, text)
	number = max(number, 1)
	switch {
	case number > len(pages):
		return "", tools.Errorf(tools.CodeInvalidInput, "the last page is %d", len(pages))
	case number < len(pages):
		return fmt.Sprintf("%s\n[page %d of %d; read on with \"page\": %d]", pages[number-1], number, len(pages), number+1), nil
	}
	return text, nil
}

// readFile reads a file in the skill's folder. The deny rules of read_file hold for it, but not the allow rules.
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
