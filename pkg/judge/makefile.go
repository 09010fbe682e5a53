package judge

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

const makefileNames = "GNUmakefile makefile Makefile"

// A makefile is as much of one as says what its targets run.
type makefile struct {
	first     string // the default target
	variables map[string]string
	needs     map[string][]string
	recipes   map[string][]string
	include   func(names []string)
}

// makeArguments returns the folder that make works in, the files that it may read, and its goals.
func makeArguments(arguments []string) (dir string, names, goals []string) {
	dir = "."
	for i := 0; i < len(arguments); i++ {
		option, value, joined := strings.Cut(arguments[i], "=")
		if !joined && len(option) > 2 && among("-C -f", option[:2]) {
			option, value, joined = option[:2], option[2:], true
		}
		if !joined && among("-C --directory -f --file", option) && i+1 < len(arguments) {
			i++
			value = arguments[i]
		}
		switch {
		case option == "-C" || option == "--directory":
			dir = value
		case option == "-f" || option == "--file":
			names = append(names, value)
		case !joined && !strings.HasPrefix(option, "-") && strings.Trim(option, "0123456789") != "":
			goals = append(goals, option)
		}
	}
	if names == nil {
		names = strings.Fields(makefileNames)
	}
	return dir, names, goals
}

func (s *survey) make(arguments []string, at place) {
	dir, names, goals := makeArguments(arguments)
	at.dir = s.resolve(at.dir, dir)
	m := makefile{variables: map[string]string{"MAKE": "make", "CURDIR": "."}, needs: map[string][]string{}, recipes: map[string][]string{}}
	read := map[string]bool{}
	m.include = func(names []string) {
		for _, name := range names {
			if file := s.resolve(at.dir, name); !read[file] && !among("*.d *.Po", path.Base(file)) && len(read) < maxIncludes { // those the compiler writes
				content, _ := s.files.ReadFile(file)
				read[file], s.scripts[file] = true, true
				m.read(string(content))
			}
		}
	}
	m.include(names)
	if goals == nil {
		goals = []string{m.first}
	}
	phony := map[string]bool{}
	for _, target := range m.needs[".PHONY"] {
		phony[target] = true
	}
	for reached := map[string]bool{}; len(goals) > 0; {
		goal := goals[0]
		if goals = goals[1:]; reached[goal] {
			continue
		}
		reached[goal], goals = true, append(goals, m.needs[goal]...)
		if m.recipes[goal] != nil && !phony[goal] && !isCode(goal) && (soundsLikeCheck(goal) || m.needs[goal] == nil && path.Ext(goal) == "") {
			s.targets[s.resolve(at.dir, goal)] = true
		}
		for _, recipe := range m.recipes[goal] {
			s.follow(strings.TrimLeft(m.expand(recipe), "@-+ \t"), at)
		}
	}
}

// read takes in the rules and variables of text.
func (m *makefile) read(text string) {
	assignment := regexp.MustCompile(`^(?:export +|override +)?([\w.-]+) *[:?+]*=(.*)`)
	var targets []string
	for line := range strings.Lines(strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(text)) {
		recipe, isRecipe := strings.CutPrefix(strings.TrimRight(line, "\r\n"), "\t")
		if !isRecipe {
			line, _, _ = strings.Cut(strings.TrimSpace(line), "#")
			if parts := assignment.FindStringSubmatch(line); parts != nil {
				m.variables[parts[1]] = strings.TrimSpace(m.expand(parts[2]))
				continue
			}
			if words := strings.Fields(m.expand(line)); len(words) > 0 && among("include -include sinclude", words[0]) {
				m.include(words[1:])
				continue
			}
			head, rest, isRule := strings.Cut(m.expand(line), ":")
			if !isRule {
				continue
			}
			rest, recipe, _ = strings.Cut(strings.TrimLeft(rest, ":"), ";")
			targets = slices.Compact(strings.Fields(head))
			targets = targets[:min(len(targets), maxTargets)]
			for _, target := range targets {
				if m.needs[target] = append(m.needs[target], strings.Fields(rest)...); m.first == "" && target[0] != '.' {
					m.first = target
				}
			}
		}
		for _, target := range targets {
			if recipe != "" {
				m.recipes[target] = append(m.recipes[target], recipe)
			}
		}
	}
}

// These keep the work in proportion to the file.
const (
	maxTargets  = 64 // of one rule
	maxIncludes = 256
	maxValue    = 1024
)

// expand fills in the variables that are known so far. It leaves others to be read as shell.
func (m *makefile) expand(text string) string {
	var expanded strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		expanded.WriteString(before)
		end := strings.IndexAny(after[:min(len(after), 100)], ")}")
		switch {
		case !found:
			return expanded.String()
		case end > 0 && strings.ContainsAny(after[:1], "({") && !strings.ContainsAny(after[:end], " $"):
			value := m.variables[after[1:end]]
			expanded.WriteString(value[:min(len(value), maxValue)])
			text = after[end+1:]
		default:
			expanded.WriteByte('$')
			text = strings.TrimPrefix(after, "$")
		}
	}
}
