package shell

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/tools/sandbox"
	"agentctl/pkg/workspace"
)

// A session is what a Shell keeps open in one workspace.
type session struct {
	process.Runner
	sandbox *sandbox.Sandbox // nil if unconfined
}

func (s *Shell) session(w *workspace.Workspace) (*session, error) {
	return workspace.Attach(w, s, func() (*session, func() error, error) {
		adapt, err := w.Environment()
		if err != nil {
			return nil, nil, err
		}
		n := &session{Runner: process.Runner{Dir: w.Dir(), PassEnv: s.options.PassEnv, Secrets: s.options.Secrets, Adapt: adapt}}
		if !s.options.Unconfined {
			place, err := placeOf(w)
			if err == nil {
				n.sandbox, err = s.policy.Open(place)
			}
			if err != nil {
				return nil, nil, err
			}
			n.Sandbox = n.sandbox
		}
		return n, func() error {
			if n.sandbox == nil {
				return nil
			}
			return n.sandbox.Close()
		}, nil
	})
}

func placeOf(w *workspace.Workspace) (place sandbox.Place, err error) {
	if w.Dir() == "" {
		return place, workspace.ErrNoFolder
	}
	place.Dir = w.Dir()
	place.ForChecks = w.View().ForChecks
	if c := w.View().Copy; c != nil {
		place.Copy, place.Original = c.Top, c.OriginTop
		place.Mounted, place.Clone = c.Mounted, c.Clone
	}
	if state := w.Options().StateDir; state != "" {
		place.Closed = []string{state}
	}
	place.Temp, err = w.TempDir()
	return place, err
}

// explain returns a line on what the sandbox has blocked, or "".
func (n *session) explain(ctx context.Context, output string) string {
	if n.sandbox == nil {
		return ""
	}
	return n.sandbox.Explain(ctx, output)
}

// Reach tells a model, in a sentence or two, what its commands can do.
func (s *Shell) Reach(*workspace.Workspace) string {
	if s.options.Unconfined {
		return ""
	}
	return s.options.sandbox().Reach()
}

// Mounted reports whether its commands can see a copy of w at w's own path.
func (s *Shell) Mounted(w *workspace.Workspace) bool {
	n, err := s.session(w)
	return err == nil && n.sandbox != nil && n.sandbox.HasNamespaces()
}

// Open opens a plain file outside w that its commands can read: in a toolchain, a
// cache, a folder of AllowRead or AllowWrite, or $TMPDIR. With no sandbox to tell
// those from credentials, it opens only what is in $TMPDIR.
func (s *Shell) Open(w *workspace.Workspace, path string) (*os.File, error) {
	n, err := s.session(w)
	if err != nil {
		return nil, err
	}
	if n.sandbox != nil {
		return n.sandbox.OpenFile(path)
	}
	temp, err := w.TempDir()
	if err != nil {
		return nil, err
	}
	if name, err := filepath.Rel(temp, path); err == nil && filepath.IsLocal(name) {
		root, err := os.OpenRoot(temp)
		if err != nil {
			return nil, err
		}
		defer root.Close()
		file, _, err := fsutil.OpenRegular(root, name)
		return file, err
	}
	return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrPermission}
}
