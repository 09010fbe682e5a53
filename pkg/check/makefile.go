package check

import (
	"regexp"
	"slices"
	"strings"
)

const makefileNames = "GNUmakefile makefile Makefile"

// These keep the work in proportion to the file.
const (
	maxTargets  = 64 // of one rule
	maxIncludes = 256
	maxValue    = 1024
	maxName     = 100 // of a variable
)

// A makeCommand is what the arguments of make ask for.
type makeCommand struct {
	dir   string
	files []string // those that it may read
	goals []string
}

func parseMakeCommand(arguments []string) makeCommand {
	const takeValue globs = "-C --directory -f --file"
	c := makeCommand{dir: "."}
	for i := 0; i < len(arguments); i++ {
		option, value, joined := strings.Cut(arguments[i], "=")
		if !joined && len(option) > 2 && takeValue.Match(option[:2]) {
			value = option[2:] // as in -Cdir
			option = option[:2]
			joined = true
		}
		if !joined && takeValue.Match(option) && i+1 < len(arguments) {
			i++
			value = arguments[i]
		}
		isNumber := strings.Trim(option, "0123456789") == "" // as after -j
		switch {
		case option == "-C" || option == "--directory":
			c.dir = value
		case option == "-f" || option == "--file":
			c.files = append(c.files, value)
		case !joined && !isOption(option) && !isNumber:
			c.goals = append(c.goals, option)
		}
	}
	if c.files == nil {
		c.files = strings.Fields(makefileNames)
	}
	return c
}

// make follows the recipes that a make command would run.
func (s *survey) make(arguments []string, at place) {
	command := parseMakeCommand(arguments)
	at.dir = s.resolve(at.dir, command.dir)
	if !s.isNew("goals "+strings.Join(arguments, " "), at) { // "make …" is the key of the line itself
		return
	}
	m := makefile{
		recipes:    newRecipes(),
		variables:  map[string]string{"MAKE": "make", "CURDIR": "."},
		assignment: regexp.MustCompile(`^(?:export +|override +)?([\w.-]+) *([:?+]*)=(.*)`),
	}
	const writtenByCompiler globs = "*.d *.Po"
	included := map[string]bool{}
	m.include = func(name string) {
		file := s.resolve(at.dir, name)
		if included[file] || writtenByCompiler.MatchName(file) || len(included) == maxIncludes {
			return
		}
		included[file] = true
		s.scripts[file] = true
		m.read(s.read(file))
	}
	for _, name := range command.files {
		m.include(name)
	}
	for _, lines := range m.lines {
		for i, line := range lines {
			lines[i] = m.expand(line)
		}
	}
	for _, target := range s.followRecipes(m.recipes, command.goals, at) {
		if m.looksDoneAsFile(target) {
			s.targets[s.resolve(at.dir, target)] = true
		}
	}
}

// A makefile is a rough reading of a Makefile and the files that it includes. It ignores conditionals.
type makefile struct {
	recipes
	variables  map[string]string
	assignment *regexp.Regexp
	include    func(name string)
}

// read adds the rules and variables of text.
func (m *makefile) read(text string) {
	var targets []string
	for line := range strings.Lines(joinContinued(text)) {
		if recipe, isRecipe := strings.CutPrefix(line, "\t"); isRecipe {
			m.addRecipe(targets, recipe)
			continue
		}
		line, _, _ = strings.Cut(strings.TrimSpace(line), "#")
		if parts := m.assignment.FindStringSubmatch(line); parts != nil {
			m.assign(parts[1], parts[2], parts[3])
			continue
		}
		line = m.expand(line)
		words := strings.Fields(line)
		if len(words) > 0 && globs("include -include sinclude").Match(words[0]) {
			for _, name := range words[1:] {
				m.include(name)
			}
			continue
		}
		if head, rest, isRule := strings.Cut(line, ":"); isRule {
			targets = m.addRule(head, rest)
		}
	}
}

func (m *makefile) assign(name, operator, value string) {
	if operator == "+" {
		value = "$(" + name + ") " + value
	}
	m.variables[name] = strings.TrimSpace(m.expand(value))
}

// addRule takes the two sides of a rule's colon, and returns its targets.
func (m *makefile) addRule(head, rest string) []string {
	needs, recipe, _ := strings.Cut(strings.TrimLeft(rest, ":"), ";")
	targets := slices.Compact(strings.Fields(head))
	targets = targets[:min(len(targets), maxTargets)]
	for _, target := range targets {
		m.needs[target] = append(m.needs[target], strings.Fields(needs)...)
		if m.first == "" && target[0] != '.' {
			m.first = target
		}
	}
	m.addRecipe(targets, recipe)
	return targets
}

func (m *makefile) addRecipe(targets []string, line string) {
	if line = strings.TrimSpace(line); line == "" {
		return
	}
	for _, target := range targets {
		m.lines[target] = append(m.lines[target], line)
	}
}

// expand fills in the variables that are known so far. It leaves functions to be read as shell.
func (m *makefile) expand(text string) string {
	var expanded strings.Builder
	for {
		before, after, found := strings.Cut(text, "$")
		expanded.WriteString(before)
		if !found {
			return expanded.String()
		}
		if name, rest, isVariable := cutVariable(after); isVariable {
			value := m.variables[name]
			expanded.WriteString(value[:min(len(value), maxValue)])
			text = rest
		} else {
			expanded.WriteByte('$')
			text = strings.TrimPrefix(after, "$")
		}
	}
}

// cutVariable splits text that starts with (NAME) or {NAME}.
func cutVariable(text string) (name, rest string, found bool) {
	end := strings.IndexAny(text[:min(len(text), maxName)], ")}")
	if end <= 0 || strings.IndexAny(text[:1], "({") != 0 {
		return "", "", false
	}
	return text[1:end], text[end+1:], !strings.ContainsAny(text[:end], " $")
}
