package workspace

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/secret"
)

// A View says where one run, or one stage of its checks, sees a workspace. Each has a
// $TMPDIR, a sandbox and servers of its own. Package change makes them.
type View struct {
	// Copy is nil if the view is of the workspace's own folder.
	Copy *Copy
	// ForChecks keeps it from sharing a build cache with the model's commands.
	ForChecks bool
	// Secrets, if set, is the masker to share.
	Secrets *secret.Masker
	// Ignores reports whether git ignores a path of the workspace.
	Ignores func(path string) bool
	// OnKeep, if set, is told of each new path that is given to [Workspace.Keep].
	OnKeep func(path string)
}

// A Copy describes a private copy of the folder OriginTop, which holds the workspace and is
// normally the top of its repository.
type Copy struct {
	Top, OriginTop string
	// Mounted means that commands see it at OriginTop, and that none runs outside a
	// sandbox. Top may then lack large ignored folders, which only Root and Clone have.
	Mounted bool
	Root    *os.Root
	// Clone returns a mount for a sandbox to attach at Top, or nil if it needs none.
	Clone func() (*os.File, error)
}

// OpenView returns a workspace that has w's rules, and its files where view says. Close it before
// w.
func (w *Workspace) OpenView(view View) (*Workspace, error) {
	v := &Workspace{options: w.options, rules: w.rules, dir: w.dir, opened: w.opened, origin: w, view: view}
	root, inside := w.root, "."
	if view.Copy != nil {
		inside, _ = fsutil.Below(view.Copy.OriginTop, w.dir)
		root = view.Copy.Root
		v.dir = filepath.Join(view.Copy.Top, inside)
		v.opened = v.dir
	}
	var err error
	if v.root, err = root.OpenRoot(inside); err != nil {
		return nil, errors.Join(ErrNoFolder, err)
	}
	for name := range w.OwnBelow(w.dir) {
		v.own.paths = append(v.own.paths, filepath.Join(v.dir, name))
	}
	return v, nil
}

// View returns what w was opened with, or the zero value if it is an original.
func (w *Workspace) View() View { return w.view }

// Origin returns the folder that w is a private copy of, or "".
func (w *Workspace) Origin() string {
	if w.view.Copy == nil {
		return ""
	}
	return w.origin.dir
}

// Original returns the workspace that w is a view of, or else w.
func (w *Workspace) Original() *Workspace { return cmp.Or(w.origin, w) }

// Relocate returns text, such as a command, with paths that lead into the original
// made to lead into the copy, unless the copy is seen at the original's path.
func (w *Workspace) Relocate(text string) string {
	c := w.view.Copy
	if c == nil || c.Mounted {
		return text
	}
	text = fsutil.Relocate(text, c.OriginTop, c.Top)
	if w.origin.opened != w.origin.dir {
		text = fsutil.Relocate(text, w.origin.opened, w.dir)
	}
	return text
}
