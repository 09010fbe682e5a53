package rule

import (
	"path"
	"path/filepath"
	"slices"

	"agentctl/pkg/internal/glob"
	"agentctl/pkg/workspace"
)

// Path is the Kind for a path in the workspace, with globs as in a .gitignore. A deny rule
// ignores case, and reads app/[id] both as a name and as a glob. An allow rule heeds case,
// and reads it as a name if that path exists.
var Path Kind = pathKind{}

type pathKind struct{}

func (pathKind) Check(r Rule) error { return glob.Check(r.Glob) }

func (pathKind) Judge(rules List, argument string) error {
	name := path.Clean(filepath.ToSlash(argument))
	return rules.Decide(name, func(r Rule) bool {
		if r.Deny {
			return glob.MayCover(r.Glob, name)
		}
		return glob.SurelyCovers(r.Glob, name)
	})
}

// JudgeIn is Judge for a call in w. A Path is judged by where it leads.
func (l List) JudgeIn(w *workspace.Workspace, argument string) error {
	if l.Kind != Path || l.isEmpty() || w.Dir() == "" {
		return l.Judge(argument)
	}
	file, err := w.Locate(argument)
	if err != nil {
		return err
	}
	return l.JudgeFile(w, file)
}

// JudgeFile judges a file of w both by its name and by where its links lead.
func (l List) JudgeFile(w *workspace.Workspace, file workspace.Path) error {
	fitted := l.FitTo(w)
	if err := fitted.Judge(file.Named); err != nil {
		return err
	}
	return fitted.Judge(file.Real)
}

// FitTo returns l for the paths of w: each allowed glob has its one meaning there,
// and each denied glob all of its spellings.
func (l List) FitTo(w *workspace.Workspace) List {
	fitted := List{Kind: l.Kind, Allow: slices.Clone(l.Allow)}
	for i, r := range l.Allow {
		existing, rest := w.CutExisting(r.Glob)
		fitted.Allow[i].Glob = glob.Escape(existing) + rest
	}
	for _, r := range l.Deny {
		if isBare(r) {
			fitted.Deny = append(fitted.Deny, r)
			continue
		}
		for _, r.Glob = range w.Spellings(r.Glob) {
			fitted.Deny = append(fitted.Deny, r)
		}
	}
	return fitted
}
