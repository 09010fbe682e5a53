package check

import (
	"path"
	"slices"
	"strings"

	"agentctl/pkg/internal/testfiles"
)

const (
	// folderOptions make a package manager work in another folder.
	folderOptions globs = "--prefix --cwd --dir -C"
	// workspaceWords make it choose among the packages of a workspace.
	workspaceWords globs = `-r --recursive recursive -F --filter --filter=**
		-w --workspace --workspace=** -ws --workspaces workspace workspaces`
	// installWords make it install.
	installWords globs = "install i ci add update rebuild"
)

// installScripts are the package's own scripts that an install runs, each with its pre and post script.
const installScripts = "install prepare prepublish dependencies"

// packageManager follows `npm test` and the like. The name of a script counts in every
// package.json, since workspaces pass it on.
func (s *survey) packageManager(arguments []string, at place) {
	if end := slices.Index(arguments, "--"); end >= 0 {
		arguments = arguments[:end]
	}
	for i, argument := range arguments {
		option, dir, joined := strings.Cut(argument, "=")
		if !folderOptions.Match(option) {
			continue
		}
		rest := arguments[i+1:]
		if !joined && len(rest) > 0 {
			dir = rest[0]
			rest = rest[1:]
		}
		at.dir = s.resolve(at.dir, dir)
		s.packageManager(slices.Concat(arguments[:i], rest), at)
		return
	}
	if slices.ContainsFunc(arguments, workspaceWords.Match) {
		s.anyPackageScript(arguments, at)
		return
	}
	words := fromOperand(arguments)
	if len(words) > 0 && (words[0] == "run" || words[0] == "run-script") {
		words = fromOperand(words[1:])
	}
	if len(words) > 0 {
		s.packageScript(words, at)
	}
	if s.unconfined && (len(words) == 0 || installWords.Match(words[0])) { // yarn needs no word
		for name := range strings.FieldsSeq(installScripts) {
			s.scriptStages(name, at)
		}
	}
}

// packageScript follows the script that words name, or else the installed program of that name.
func (s *survey) packageScript(words []string, at place) {
	name := words[0]
	if name == "t" {
		name = "test"
	}
	scripts := s.entriesOf(path.Join(at.dir, "package.json"))
	found := valuesOf(scripts, "scripts."+name) != nil
	if found || name == "test" {
		s.noteGoal(name, found)
	} else {
		s.command(words, at) // yarn eslint
	}
	s.scriptStages(name, at)
}

// scriptStages follows a package's script, and those that run before and after it.
func (s *survey) scriptStages(name string, at place) {
	scripts := s.entriesOf(path.Join(at.dir, "package.json"))
	for _, stage := range []string{"pre", "", "post"} {
		entry := "scripts." + stage + name
		s.keys = append(s.keys, key{file: "package.json", pattern: entry, counts: anyChange})
		for _, script := range valuesOf(scripts, entry) {
			s.follow(script, at)
		}
	}
}

// anyPackageScript is for a command that may run any script of any package. It follows
// those that its arguments name, and those that sound like checks.
func (s *survey) anyPackageScript(arguments []string, at place) {
	s.runsUnknown = true
	s.testOutput = max(s.testOutput, at.output)
	if !s.isNew("scripts "+strings.Join(arguments, " "), at) {
		return
	}
	s.programs[programNamed("npm")] = true
	s.keys = append(s.keys, key{file: "package.json", pattern: "scripts", counts: anyChange})
	for file := range s.files.Paths() {
		if !globs("package.json project.json").MatchName(file) || installFolders.MatchFolder(file) {
			continue
		}
		for _, entry := range s.entriesOf(file) {
			name, line := scriptIn(entry)
			if !slices.Contains(arguments, name) && !testfiles.SoundsLikeCheck(name) {
				continue
			}
			for _, dir := range []string{path.Dir(file), "."} { // nx runs commands at the top
				at.dir = dir
				s.follow(line, at)
			}
		}
	}
}

// scriptIn returns the script, or the command of an nx target, that an entry holds.
func scriptIn(entry string) (name, line string) {
	key, line, _ := strings.Cut(entry, "=")
	if name, found := strings.CutPrefix(key, "scripts."); found {
		return name, line
	}
	target, found := strings.CutPrefix(strings.TrimPrefix(key, "nx."), "targets.")
	if found && globs("*.command *.commands").Match(target) {
		name, _, _ = strings.Cut(target, ".")
		return name, line
	}
	return "", ""
}

func (s *survey) denoTask(arguments []string, at place) {
	r := newRecipes()
	for _, file := range []string{"deno.json", "deno.jsonc", "package.json"} {
		for _, entry := range s.entriesOf(path.Join(at.dir, file)) {
			key, value, _ := strings.Cut(entry, "=")
			section, rest, _ := strings.Cut(key, ".")
			if section != "tasks" && section != "scripts" {
				continue
			}
			name, part, _ := strings.Cut(rest, ".")
			switch part {
			case "", "command":
				r.lines[name] = append(r.lines[name], value)
			case "dependencies":
				r.needs[name] = append(r.needs[name], value)
			}
		}
	}
	s.followRecipes(r, operands(arguments), at)
}

func (s *survey) entriesOf(manifest string) []string {
	all, _ := entries(manifest, s.read(manifest)) // a broken one runs nothing
	return all
}

func valuesOf(entries []string, key string) (values []string) {
	for _, entry := range entries {
		if value, found := strings.CutPrefix(entry, key+"="); found {
			values = append(values, value)
		}
	}
	return values
}
