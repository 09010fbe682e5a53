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
	// maxGroupDepth is how many folders may group skills, one inside another.
	maxGroupDepth = 4
)

// A skill is instructions that the model asks for when their description fits its task.
type skill struct {
	Name, Description string
	OnlyForPeople     bool `yaml:"disable-model-invocation"`

	body string
	dir  string // as it was found
	real string // with links followed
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
	if !l.addSkill(anywhere, absolute) && !l.addSkillsIn(anywhere, absolute, 0) {
		l.warn("%s holds no skill; name a folder with a %s in it, or in its subfolders", dir, skillFile)
	}
	return nil
}

// addSkillsIn reports whether a folder in dir, or in a group there, has a SKILL.md.
func (l *loader) addSkillsIn(bound, dir string, depth int) (found bool) {
	inside, err := resolve(bound, dir)
	if err != nil {
		l.leftOut(dir, err)
		return false
	}
	target := filepath.Join(bound, inside)
	if found, done := l.searched[target]; done {
		return found
	}
	l.searched[target] = false // a link may lead back here
	entries, err := os.ReadDir(dir)
	if err != nil {
		l.leftOut(dir, err)
	}
	for _, entry := range entries {
		folder := filepath.Join(dir, entry.Name())
		if l.addSkill(bound, folder) {
			found = true
		} else if depth < maxGroupDepth && mayGroupSkills(entry) {
			found = l.addSkillsIn(bound, folder, depth+1) || found
		}
	}
	l.searched[target] = found
	return found
}

func mayGroupSkills(entry fs.DirEntry) bool {
	return !entry.Type().IsRegular() && entry.Name() != ".git" && entry.Name() != "node_modules"
}

// addSkill reports whether dir has a SKILL.md. Of two skills of one name, the first counts.
func (l *loader) addSkill(bound, dir string) bool {
	file := filepath.Join(dir, skillFile)
	if _, err := os.Lstat(file); err != nil {
		return false
	}
	s, err := l.readSkill(bound, dir)
	switch {
	case err != nil:
		l.leftOut(file, err)
	case !s.OnlyForPeople && !slices.ContainsFunc(l.skills, func(other skill) bool { return other.Name == s.Name }):
		l.skills = append(l.skills, s)
	}
	return true
}

func (l *loader) readSkill(bound, dir string) (skill, error) {
	inside, err := resolve(bound, dir)
	if err != nil {
		return skill{}, err
	}
	text, err := readText(l.workspace, bound, filepath.Join(dir, skillFile))
	if err != nil {
		return skill{}, err
	}
	s, err := parseSkill(text, filepath.Base(dir))
	s.dir, s.real = dir, filepath.Join(bound, inside)
	return s, err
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
	s.Name, s.Description = oneLine(cmp.Or(strings.TrimSpace(s.Name), folder), 64), oneLine(s.Description, maxDescription)
	if s.Description == "" {
		return s, errors.New("it has no description; say there when to use the skill")
	}
	return s, nil
}

func oneLine(text string, characters int) string {
	return fmt.Sprintf("%.*s", characters, strings.Join(strings.Fields(text), " "))
}
