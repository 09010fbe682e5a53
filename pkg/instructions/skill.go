package instructions

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/x/option"
)

const (
	skillFile = "SKILL.md"
	// maxSearchDepth is how many folders down skills are looked for.
	maxSearchDepth = 12
)

// A skill is instructions that the model asks for when their description fits its task.
type skill struct {
	Name, Description string
	OnlyForPeople     bool `yaml:"disable-model-invocation"`

	body string
	root string // the folder whose search found it
	file string // as it was found
	real string // its folder, with links followed
}

// addNamedSkills trusts a folder that the user named, and the links in it.
func (l *loader) addNamedSkills(dir string) error {
	absolute, err := filepath.Abs(dir)
	if err == nil {
		_, err = os.ReadDir(absolute)
	}
	if err != nil {
		return fmt.Errorf("cannot read the folder %q of %s: %w; check the path", dir, option.Skills, fsutil.WithoutPath(err))
	}
	anywhere := filepath.VolumeName(absolute) + string(filepath.Separator)
	if !l.addSkillsIn(anywhere, absolute) {
		l.warn("%s holds no skill; name a folder with a %s in it, or in its subfolders", dir, skillFile)
	}
	return nil
}

// addSkillsIn reports whether root, or a folder below it, has a SKILL.md.
func (l *loader) addSkillsIn(bound, root string) bool {
	return l.search(skillSearch{bound: bound, root: root}, root)
}

// A skillSearch is where a search for skills has got to.
type skillSearch struct {
	bound   string // the folder that no link may lead out of
	root    string // the folder of skills
	depth   int
	inSkill bool
}

// search adds the skills in and below dir, and reports whether it found a SKILL.md.
func (l *loader) search(at skillSearch, dir string) (found bool) {
	inside, err := resolve(at.bound, dir)
	if err != nil {
		l.leftOut(dir, err)
		return false
	}
	target := filepath.Join(at.bound, inside)
	if found, done := l.searched[target]; done {
		return found
	}
	if at.depth > maxSearchDepth {
		l.leftOut(dir, fmt.Errorf("skills are looked for only %d folders down; move any that it has up", maxSearchDepth))
		return false
	}
	l.searched[target] = false // a link may lead back here
	entries, err := os.ReadDir(dir)
	if err != nil {
		l.leftOut(dir, err)
	}
	// Entries are sorted, so SKILL.md comes before skill.md.
	if i := slices.IndexFunc(entries, isSkillFile); i >= 0 {
		l.addSkill(at, filepath.Join(dir, entries[i].Name()), target)
		found = true
		at.inSkill = true
	}
	at.depth++
	for _, entry := range entries {
		if at.enters(entry) && l.search(at, filepath.Join(dir, entry.Name())) {
			found = true
		}
	}
	l.searched[target] = found
	return found
}

func isSkillFile(entry fs.DirEntry) bool {
	return !entry.IsDir() && strings.EqualFold(entry.Name(), skillFile)
}

// enters follows no link within a skill, where it would lead to the skill's own material.
func (at skillSearch) enters(entry fs.DirEntry) bool {
	if slices.Contains([]string{".git", ".venv", "node_modules"}, entry.Name()) {
		return false
	}
	return entry.IsDir() || entry.Type() == fs.ModeSymlink && !at.inSkill
}

// addSkill adds the skill of file, whose folder is target once links are followed.
func (l *loader) addSkill(at skillSearch, file, target string) {
	text, err := l.read(at.bound, file)
	if err != nil {
		l.leftOut(file, err)
		return
	}
	s, err := parseSkill(text, filepath.Base(filepath.Dir(file)))
	if err != nil {
		l.leftOut(file, err)
		return
	}
	s.root = at.root
	s.file = file
	s.real = target
	if s.OnlyForPeople || slices.ContainsFunc(l.skills, s.isCopyOf) {
		return
	}
	first, taken := l.skillNamed(s.Name)
	if taken && first.root == s.root { // neither is meant to overrule the other
		s.Name = s.pathName()
		first, taken = l.skillNamed(s.Name)
	}
	if taken {
		l.leftOut(file, fmt.Errorf("%s has the same name, and comes first; rename one", l.nameOf(first.file)))
		return
	}
	l.skills = append(l.skills, s)
}

func (l *loader) skillNamed(name string) (skill, bool) {
	for _, s := range l.skills {
		if s.Name == name {
			return s, true
		}
	}
	return skill{}, false
}

func (s skill) isCopyOf(other skill) bool {
	return s.Name == other.Name && s.Description == other.Description && s.body == other.body
}

// pathName is the path of the skill's folder from its root.
func (s skill) pathName() string {
	path, _ := filepath.Rel(s.root, filepath.Dir(s.file))
	return oneLine(filepath.ToSlash(path), 256)
}

// parseSkill forgives what the specification asks clients to: a name that is not its
// folder's, and a description with a colon that YAML would want in quotes.
func parseSkill(text, folder string) (s skill, err error) {
	opening, rest, _ := strings.Cut(text, "\n")
	front, rest, closed := strings.Cut(rest, "\n---")
	if strings.TrimSpace(opening) != "---" || !closed {
		return s, errors.New("it has no front matter; begin it with name and description, between lines of ---")
	}
	if yaml.Unmarshal([]byte(front), &s) != nil {
		s = skill{}
		if yaml.Unmarshal([]byte(strings.Replace(front, "description: ", "description: >\n  ", 1)), &s) != nil {
			return s, errors.New("its front matter is not YAML with a name and a description; correct it")
		}
	}
	_, s.body, _ = strings.Cut(rest, "\n")
	// These lengths are the specification's.
	s.Name = oneLine(cmp.Or(strings.TrimSpace(s.Name), folder), 64)
	s.Description = oneLine(s.Description, maxDescription)
	if s.Description == "" {
		return s, errors.New("it has no description; say there when to use the skill")
	}
	return s, nil
}

func oneLine(text string, characters int) string {
	return fmt.Sprintf("%.*s", characters, strings.Join(strings.Fields(text), " "))
}
