package check

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"agentctl/pkg/internal/testfiles"
)

// recipes are as much of a Makefile, justfile or Taskfile as says what its targets run.
type recipes struct {
	first string // the default target
	needs map[string][]string
	lines map[string][]string
}

func newRecipes() recipes {
	return recipes{needs: map[string][]string{}, lines: map[string][]string{}}
}

// reach returns goals, and all that they need.
func (r recipes) reach(goals []string) (targets []string) {
	reached := map[string]bool{}
	for queue := slices.Clone(goals); len(queue) > 0; queue = queue[1:] {
		if target := queue[0]; !reached[target] {
			reached[target] = true
			targets = append(targets, target)
			queue = append(queue, r.needs[target]...)
		}
	}
	return targets
}

// followRecipes records what goals run, and returns the targets on the way.
func (s *survey) followRecipes(r recipes, goals []string, at place) []string {
	if len(goals) == 0 {
		goals = []string{r.first}
	}
	for _, goal := range goals {
		s.noteGoal(goal, r.lines[goal] != nil || r.needs[goal] != nil)
	}
	targets := r.reach(goals)
	for _, target := range targets {
		for _, line := range r.lines[target] {
			s.follow(strings.TrimLeft(line, "@-+ \t"), at)
		}
	}
	return targets
}

// noteGoal assumes that a goal may run any tests, unless it is named like a linter's and
// was found. Recipes are read too roughly to be sure of what they run.
func (s *survey) noteGoal(goal string, found bool) {
	const lintWords globs = "lint fmt format vet typecheck types tsc clippy style"
	if !found || !lintWords.MatchWord(goal) {
		s.runsUnknown = true
	}
}

func operands(arguments []string) []string {
	return slices.DeleteFunc(slices.Clone(arguments), func(word string) bool {
		return isOption(word) || strings.Contains(word, "=")
	})
}

// readFirst returns the first of some files in dir that holds anything.
func (s *survey) readFirst(dir string, names globs) string {
	for name := range strings.FieldsSeq(string(names)) {
		if content := s.read(path.Join(dir, name)); content != "" {
			return content
		}
	}
	return ""
}

func (s *survey) just(arguments []string, at place) {
	s.followRecipes(parseJustfile(s.readFirst(at.dir, justfiles)), operands(arguments), at)
}

func parseJustfile(text string) recipes {
	assignment := regexp.MustCompile(`^(?:export +)?([\w-]+) *:= *["']?([^"']*)`)
	header := regexp.MustCompile(`^@?([\w-]+)[^:]*:(.*)`)
	r := newRecipes()
	target := ""
	variables := map[string]string{"justfile_directory()": "."}
	for line := range strings.Lines(joinContinued(text)) {
		line = strings.TrimRight(line, "\r\n")
		if strings.IndexAny(line, " \t") == 0 {
			r.lines[target] = append(r.lines[target], fillTemplate(line, variables))
		} else if parts := assignment.FindStringSubmatch(line); parts != nil {
			variables[parts[1]] = parts[2]
		} else if parts := header.FindStringSubmatch(line); parts != nil {
			target = parts[1]
			r.needs[target] = strings.Fields(strings.NewReplacer("(", " ", ")", " ").Replace(parts[2]))
			if r.first == "" {
				r.first = target
			}
		}
	}
	return r
}

func (s *survey) task(arguments []string, at place) {
	const names = "Taskfile.yml taskfile.yml Taskfile.yaml taskfile.yaml Taskfile.dist.yml Taskfile.dist.yaml"
	s.followRecipes(parseTaskfile(s.readFirst(at.dir, names)), operands(arguments), at)
}

func parseTaskfile(text string) recipes {
	var file struct {
		Vars  map[string]any
		Tasks map[string]any
	}
	_ = yaml.Unmarshal([]byte(text), &file) // a broken one runs nothing
	variables := map[string]string{".ROOT_DIR": ".", ".TASKFILE_DIR": "."}
	for name, value := range file.Vars {
		variables["."+name], _ = value.(string)
	}
	r := newRecipes()
	r.first = "default"
	for name, task := range file.Tasks {
		for _, entry := range flatten(nil, "", task) {
			key, value, _ := strings.Cut(entry, "=")
			switch key {
			case "", "cmd", "cmds", "cmds.cmd":
				r.lines[name] = append(r.lines[name], fillTemplate(value, variables))
			case "task", "deps", "deps.task", "cmds.task":
				r.needs[name] = append(r.needs[name], value)
			}
		}
	}
	return r
}

// tox follows the commands of all environments.
func (s *survey) tox(at place) {
	placeholders := regexp.MustCompile(`\{[^{}]*\}`)
	known := strings.NewReplacer("{toxinidir}", ".", "{tox_root}", ".", "{envpython}", "python", "{env_python}", "python")
	inCommands := false
	for line := range strings.Lines(joinContinued(s.read(path.Join(at.dir, "tox.ini")))) {
		if strings.IndexAny(line, " \t\r\n#") != 0 {
			var name string
			name, line, _ = strings.Cut(line, "=")
			inCommands = strings.HasPrefix(name, "commands")
		}
		if inCommands {
			line = placeholders.ReplaceAllString(known.Replace(line), "")
			s.follow(strings.TrimLeft(line, "- \t"), at)
		}
	}
}

// fillTemplate replaces each {{name}} by its value, or by nothing.
func fillTemplate(text string, variables map[string]string) string {
	var filled strings.Builder
	for {
		before, rest, _ := strings.Cut(text, "{{")
		filled.WriteString(before)
		name, after, found := strings.Cut(rest, "}}")
		if !found {
			return filled.String()
		}
		value := variables[strings.TrimSpace(name)]
		filled.WriteString(value[:min(len(value), maxValue)])
		text = after
	}
}

func joinContinued(text string) string {
	return strings.NewReplacer("\\\r\n", " ", "\\\n", " ").Replace(text)
}

// looksDoneAsFile reports whether a file of a target's name would make Make skip a check.
func (r recipes) looksDoneAsFile(target string) bool {
	if r.lines[target] == nil || testfiles.IsCode(target) {
		return false
	}
	if slices.Contains(r.needs[".PHONY"], target) {
		return false
	}
	isBareName := r.needs[target] == nil && path.Ext(target) == ""
	return isBareName || testfiles.SoundsLikeCheck(target)
}
