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
// A run that can write works in a [View] of it, which is by default a private copy.
//
// A tool resolves a name with [Workspace.Locate], asks [Workspace.CheckWritable] before it writes,
// and opens files through [Workspace.Root]. What it needs for longer than one call, such as a
// sandbox or a server, it keeps with [Attach].
package workspace

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/tempdir"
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
	rules   rules
	options Options
	own     struct {
		sync.Mutex
		paths []string // absolute
	}

	origin *Workspace // of a view
	view   View

	queue     lockQueue
	resources resources
	jobs      jobs
	kept      sync.Map // has paths as its keys
}

// Options describe a Workspace.
type Options struct {
	// Protect holds globs of the files that must stay as they are. Git's own
	// folder always must.
	Protect []string
	// OnlyChange, if set, holds globs of the only files that may change, apart from those that git ignores.
	OnlyChange []string
	// Settings are files that configure the runs here, and so are protected too.
	Settings []string
	// Unprotect holds globs and [Kinds] of the files that a run may change though its
	// checks depend on them. A glob also lifts Settings.
	Unprotect []string

	// Secrets adjusts the masking of secrets, which is always on.
	Secrets secret.Options
	// Own holds the files and folders that the caller writes while a run goes on,
	// such as its log. They are no part of checkpoints, changes or copies.
	Own []string

	// StateDir is where checkpoints and private copies go; see [DefaultStateDir].
	// If it is empty, they go in a temporary folder that Close removes.
	StateDir string
	// NoCheckpoint makes runs work in place, and keep nothing for undo.
	NoCheckpoint bool
	// Group, if set, is an id under which all runs here are undone together.
	Group string
}

// Open opens an existing folder.
func Open(dir string, options Options) (*Workspace, error) {
	w := &Workspace{options: options}
	w.AddOwn(options.Own...)
	if err := options.Secrets.Check(); err != nil {
		return nil, err
	}
	if err := w.openFolder(dir); err != nil {
		return nil, fmt.Errorf("cannot open the workspace %s: %w; name an existing folder", dir, fsutil.WithoutPath(err))
	}
	if err := w.readRules(); err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func (w *Workspace) openFolder(dir string) (err error) {
	w.opened, err = filepath.Abs(dir)
	if err != nil {
		return err
	}
	w.dir, err = filepath.EvalSymlinks(w.opened)
	if err != nil {
		return err
	}
	w.root, err = os.OpenRoot(w.dir)
	return err
}

// Close releases the folder and all that is attached to it.
func (w *Workspace) Close() error {
	w.StopJobs()
	err := w.resources.close()
	if w.root != nil {
		err = errors.Join(err, w.root.Close())
	}
	return err
}

// Dir returns the folder's absolute path, with symbolic links resolved, or "" if
// there is no folder.
func (w *Workspace) Dir() string { return w.dir }

// Opened returns the folder's absolute path as it was spelled, which may lead through links.
func (w *Workspace) Opened() string { return w.opened }

// Options returns the options that w was opened with. The caller must not change their lists.
func (w *Workspace) Options() Options { return w.options }

// Root gives access to the folder in such a way that no link can lead out of it.
func (w *Workspace) Root() *os.Root { return w.root }

// TempDir returns the $TMPDIR of the commands that run here. It is made at the
// first call, and removed by Close.
func (w *Workspace) TempDir() (string, error) {
	type key struct{}
	return Attach(w, key{}, func() (string, func() error, error) {
		dir, remove, err := tempdir.Make()
		if err != nil {
			return "", nil, fmt.Errorf("commands need a temporary folder: %w; set TMPDIR", err)
		}
		return dir, remove, nil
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
