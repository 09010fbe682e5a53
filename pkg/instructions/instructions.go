// Package instructions finds what a repository asks of an agent: its AGENTS.md
// files (https://agents.md) and its Agent Skills (https://agentskills.io).
// Give [Sources.Load] to the agent:
//
//	a, err := agent.New(agent.Config{
//		Model:        model,
//		Tools:        slices.Concat(files.Readers(), files.Writers()),
//		Policy:       policy,
//		Instructions: instructions.Sources{Repository: true, Deny: policy.Deny}.Load,
//	})
//
// Whoever can change these files can instruct the model, but cannot widen its tools, rules
// or sandbox: a skill's allowed-tools is ignored. A link that leaves the repository, or leads
// into .git or to a .env, is not followed, and secrets in the text are masked.
//
// Skills are looked for in Sources.Skills, and then in .agents/skills and .claude/skills of each
// folder from the workspace up. The first skill of each name counts. If two in one folder of
// skills share a name, the later is named by its path there, such as sales/review.
package instructions

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
	"syscall"

	"agentctl/pkg/agent"
	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/gitdir"
	"agentctl/pkg/tools/rule"
	"agentctl/pkg/workspace"
)

// Sources say where to look.
type Sources struct {
	// Repository asks for AGENTS.md or else CLAUDE.md, .agents/skills and .claude/skills, in the
	// workspace and in each folder above it up to the top of its repository.
	Repository bool
	// Skills are further folders, each a skill or a folder of skills.
	Skills []string
	// Deny holds the rules of the agent's [tools.Policy]. A file of the repository whose
	// path they deny to read_file is left out.
	Deny []string
}

// Load returns the instructions for a run in w. What is wrong in the repository is a
// warning, and a folder of Skills that cannot be read is an error.
func (s Sources) Load(w *workspace.Workspace) (agent.Instructions, error) {
	denied, err := deniedPaths(s.Deny)
	if err != nil {
		return agent.Instructions{}, err
	}
	l := loader{workspace: w, tried: map[string]bool{}, searched: map[string]bool{}}
	for _, dir := range s.Skills {
		if err := l.addNamedSkills(dir); err != nil {
			return agent.Instructions{}, err
		}
	}
	var parts []string
	if s.Repository && w.Dir() != "" {
		l.denied = denied.FitTo(w) // the rules do not bind Skills, which the user chose
		top, _ := gitdir.Top(w.Dir())
		folders := foldersUpTo(top, w.Dir())
		parts = l.agentsFiles(top, folders)
		for _, folder := range folders {
			l.addSkillsIn(top, filepath.Join(folder, ".agents", "skills"))
			l.addSkillsIn(top, filepath.Join(folder, ".claude", "skills"))
		}
	}
	if catalog := l.offerSkills(); catalog != "" {
		parts = append(parts, catalog)
	}
	l.found.Text = strings.Join(parts, "\n\n")
	return l.found, nil
}

// foldersUpTo returns dir, and then each folder above it up to top.
func foldersUpTo(top, dir string) []string {
	folders := []string{dir}
	for dir != top {
		dir = filepath.Dir(dir)
		folders = append(folders, dir)
	}
	return folders
}

// A loader holds the state of one call to Load.
type loader struct {
	workspace *workspace.Workspace
	found     agent.Instructions
	denied    rule.List
	tried     map[string]bool // files of instructions that are loaded, or have their warning
	texts     []string        // of the documents so far, to load none twice
	skills    []skill
	searched  map[string]bool // whether a folder, by its real path, holds a skill
}

// nameOf returns the path from the workspace to a file of its repository, which is
// the same in any checkout, and any other path as it is.
func (l *loader) nameOf(file string) string {
	top, _ := gitdir.Top(l.workspace.Dir())
	if _, inside := fsutil.Below(top, file); inside {
		file, _ = filepath.Rel(l.workspace.Dir(), file)
	}
	return filepath.ToSlash(file)
}

// leftOut warns that file is not loaded, unless the cause is that it does not exist.
func (l *loader) leftOut(file string, cause error) {
	if !isMissing(cause) {
		l.warn("%s is left out: %v", l.nameOf(file), fsutil.WithoutPath(cause))
	}
}

func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func (l *loader) warn(format string, args ...any) {
	l.found.Warnings = append(l.found.Warnings, fmt.Sprintf(format, args...))
}
