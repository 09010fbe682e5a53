package shell

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/tools/sandbox"
	"agentctl/pkg/workspace"
)

// A session is what a Shell keeps open in one workspace.
type session struct {
	process.Runner
	sandbox *sandbox.Sandbox // nil if unconfined

	open       context.Context // ends when the workspace is closed
	background sync.WaitGroup
}

func (s *Shell) session(w *workspace.Workspace) (*session, error) {
	return workspace.Attach(w, s, func() (*session, func() error, error) {
		n := &session{Runner: process.Runner{Dir: w.Dir(), PassEnv: s.options.PassEnv, Secrets: s.options.Secrets}}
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
		if n.sandbox == nil || n.sandbox.Dir() == w.Dir() { // else a copy is seen at its original's path
			n.Adapt = w.Environment
		}
		var end context.CancelFunc
		n.open, end = context.WithCancel(context.Background())
		return n, func() error {
			end()
			n.background.Wait()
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
	place.Copy, place.Original = w.Tops()
	if state := w.StateDir(); state != "" {
		place.Closed = []string{state}
	}
	place.Temp, err = w.TempDir()
	return place, err
}

// restoreCaches undoes changes to dependencies that would sway a check, and
// returns a line that says so, or "".
func (n *session) restoreCaches(ctx context.Context) (string, error) {
	if n.sandbox == nil {
		return "", nil
	}
	restored, err := n.sandbox.RestoreCaches(ctx)
	if len(restored) == 0 {
		return "", err
	}
	const maxNamed = 5
	note := "dependencies and a toolchain's settings must stay as they are, so these were put back: " + strings.Join(restored[:min(len(restored), maxNamed)], ", ")
	llm.Warn(ctx, "protect", note)
	return note, err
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

// Dir returns the path at which commands see w. For a private copy, that can be the
// original's.
func (s *Shell) Dir(w *workspace.Workspace) string {
	if n, err := s.session(w); err == nil && n.sandbox != nil {
		return n.sandbox.Dir()
	}
	return w.Dir()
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
