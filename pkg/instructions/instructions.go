// Package instructions finds what a repository asks of an agent: its AGENTS.md
// files (https://agents.md) and its Agent Skills (https://agentskills.io).
//
//	a, err := agent.New(agent.Config{
//		Model:        model,
//		Tools:        slices.Concat(files.Readers(), files.Writers()),
//		Policy:       policy,
//		Instructions: instructions.Sources{Repository: true, Deny: policy.Deny}.Load,
//	})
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
		l.denied = denied.FitTo(w) // only now, as the user chose the folders of Skills
		top, _ := gitdir.Top(w.Dir())
		folders := []string{w.Dir()} // the nearest first
		for last := w.Dir(); last != top; folders = append(folders, last) {
			last = filepath.Dir(last)
		}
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

type loader struct {
	workspace *workspace.Workspace
	found     agent.Instructions
	denied    rule.List
	tried     map[string]bool // files of instructions that are loaded, or have their warning
	texts     []string        // of the documents so far
	skills    []skill
	searched  map[string]bool // for skills, with links followed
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
