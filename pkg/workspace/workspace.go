// Package workspace is the folder that a run works in.
//
// An agent and its tools belong to no folder. Each run is given one:
//
//	w, err := workspace.Open("checkout", workspace.Options{Protect: []string{"**/*_test.go"}})
//	if err != nil {
//		return err
//	}
//	defer w.Close()
//	result, err := fixer.Run(ctx, agent.Task{Text: "Fix the build", Workspace: w})
//
// Runs that share a Workspace take turns to write. Runs with one each do not wait
// for one another.
package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/secret"
)

// ErrNoFolder is why a tool that needs a folder fails in a run that has none.
var ErrNoFolder = errors.New("the run has no workspace; give its Task one")

// A Workspace is a folder, the lock on it, and what tools keep open there. It is
// safe for concurrent use. The zero value has no folder, and is only a lock.
type Workspace struct {
	root    *os.Root
	dir     string // absolute, without symbolic links
	opened  string // absolute, as the caller spelled it
	protect []string
	secrets secret.Options

	turns     turns
	resources resources
	first     firstFingerprint
}

// Options describe a Workspace.
type Options struct {
	// Protect holds globs of the files that must stay as they are. Git's own
	// folder always must.
	Protect []string
	// Secrets adjusts the masking of secrets, which is always on.
	Secrets secret.Options
}

// Open opens an existing folder.
func Open(dir string, options Options) (*Workspace, error) {
	w := &Workspace{protect: slices.Clone(options.Protect), secrets: options.Secrets}
	err := options.Secrets.Check()
	if err != nil {
		return nil, err
	}
	if w.opened, err = filepath.Abs(dir); err == nil {
		w.dir, err = filepath.EvalSymlinks(w.opened)
	}
	if err == nil {
		w.root, err = os.OpenRoot(w.dir)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the workspace %s: %w; name an existing folder", dir, fsutil.WithoutPath(err))
	}
	for _, pattern := range w.protect {
		if err := w.checkProtectedGlob(pattern); err != nil {
			return nil, errors.Join(err, w.Close())
		}
	}
	return w, nil
}

// Close releases the folder and all that is attached to it.
func (w *Workspace) Close() error {
	err := w.resources.close()
	if w.root != nil {
		err = errors.Join(err, w.root.Close())
	}
	return err
}

// Dir returns the folder's absolute path, with symbolic links resolved, or "" if
// there is no folder.
func (w *Workspace) Dir() string { return w.dir }

// Root gives access to the folder that no link can lead out of.
func (w *Workspace) Root() *os.Root { return w.root }

// TempDir returns the $TMPDIR of the commands that run here. It is made at the
// first call, and removed by Close.
func (w *Workspace) TempDir() (string, error) {
	type key struct{}
	return Attach(w, key{}, func() (string, func() error, error) {
		dir, err := os.MkdirTemp("", "agentctl-")
		if err == nil {
			dir, err = filepath.EvalSymlinks(dir)
		}
		if err != nil {
			return "", nil, fmt.Errorf("commands need a temporary folder: %w; set TMPDIR", err)
		}
		return dir, func() error { return fsutil.RemoveAll(dir) }, nil
	})
}

type contextKey struct{}

// NewContext returns a context that carries w.
func NewContext(ctx context.Context, w *Workspace) context.Context {
	return context.WithValue(ctx, contextKey{}, w)
}

// FromContext returns the workspace of the run that ctx belongs to, or nil. It is
// how a check or a hook finds its folder.
func FromContext(ctx context.Context) *Workspace {
	w, _ := ctx.Value(contextKey{}).(*Workspace)
	return w
}
