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
	*process.Runner
	sandbox *sandbox.Sandbox // nil if unconfined
}

// session returns the session for w, which it opens on first use.
func (s *Shell) session(w *workspace.Workspace) (*session, error) {
	return workspace.Attach(w, s, func() (*session, func() error, error) {
		opened, err := s.openSession(w)
		if err != nil {
			return nil, nil, err
		}
		return opened, opened.close, nil
	})
}

func (s *Shell) openSession(w *workspace.Workspace) (*session, error) {
	adapt, err := w.Environment()
	if err != nil {
		return nil, err
	}
	runner := &process.Runner{Dir: w.Dir(), PassEnv: s.options.PassEnv, Secrets: s.options.Secrets, Adapt: adapt}
	if s.options.Unconfined {
		return &session{Runner: runner}, nil
	}
	place, err := placeOf(w)
	if err != nil {
		return nil, err
	}
	box, err := s.policy.Open(place)
	if err != nil {
		return nil, err
	}
	runner.Sandbox = box
	return &session{Runner: runner, sandbox: box}, nil
}

func (s *session) close() error {
	if s.sandbox == nil {
		return nil
	}
	return s.sandbox.Close()
}

func placeOf(w *workspace.Workspace) (place sandbox.Place, err error) {
	if w.Dir() == "" {
		return place, workspace.ErrNoFolder
	}
	place.Dir = w.Dir()
	place.ForChecks = w.View().ForChecks
	if c := w.View().Copy; c != nil {
		place.Copy = c.Top
		place.Original = c.OriginTop
		place.Mounted = c.Mounted
		place.Clone = c.Clone
		place.Root = c.Root
	}
	if state := w.Options().StateDir; state != "" {
		place.Closed = []string{state}
	}
	place.Temp, err = w.TempDir()
	return place, err
}

// explain returns a line on what the sandbox has blocked, or "".
func (s *session) explain(ctx context.Context, output string) string {
	if s.sandbox == nil {
		return ""
	}
	return s.sandbox.Explain(ctx, output)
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
	session, err := s.session(w)
	return err == nil && session.sandbox != nil && session.sandbox.HasNamespaces()
}

// Open opens a plain file outside w that its commands can read: in a toolchain, a
// cache, a folder of AllowRead or AllowWrite, or $TMPDIR. With no sandbox to tell
// those from credentials, it opens only what is in $TMPDIR.
func (s *Shell) Open(w *workspace.Workspace, path string) (*os.File, error) {
	session, err := s.session(w)
	if err != nil {
		return nil, err
	}
	if session.sandbox != nil {
		return session.sandbox.OpenFile(path)
	}
	temp, err := w.TempDir()
	if err != nil {
		return nil, err
	}
	name, err := filepath.Rel(temp, path)
	if err != nil || !filepath.IsLocal(name) {
		return nil, &fs.PathError{Op: "open", Path: path, Err: fs.ErrPermission}
	}
	root, err := os.OpenRoot(temp)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	file, _, err := fsutil.OpenRegular(root, name)
	return file, err
}
