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
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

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
	rules   rules
	options Options
	own     struct {
		sync.Mutex
		paths []string // absolute
	}

	// A private copy has these.
	origin         *Workspace
	top, originTop string

	turns     turns
	resources resources

	guarded    atomic.Pointer[Checkpoint] // the latest, by which the file tools refuse
	watch      watch
	recovering sync.Mutex
}

// Options describe a Workspace.
type Options struct {
	// Protect holds globs of the files that must stay as they are. Git's own
	// folder always must.
	Protect []string
	// OnlyChange, if set, protects all that git does not ignore but these globs.
	OnlyChange []string
	// Checks are the lines of shell that judge the runs here. What Judge finds that
	// they depend on is protected, and so are the files of Settings.
	Checks   []string
	Judge    Judge
	Settings []string
	// Unprotect lifts the protection of Checks and Settings, by globs or by [Kinds].
	Unprotect []string

	// Secrets adjusts the masking of secrets, which is always on.
	Secrets secret.Options
	// Own holds the files and folders that the caller writes while a run goes on,
	// such as its log. They are no part of checkpoints, changes or copies.
	Own []string

	// StateDir is where checkpoints and private copies go; see [DefaultStateDir].
	// If it is empty, they go in a temporary folder that Close removes.
	StateDir string
	// NoCheckpoint keeps no content. Changes are then told by dates and sizes,
	// and nothing can be put back.
	NoCheckpoint bool
	// Group, if set, is an id under which all runs here are undone together.
	Group string
}

// Open opens an existing folder.
func Open(dir string, options Options) (*Workspace, error) { return open(dir, options, nil) }

func open(dir string, options Options, origin *Workspace) (*Workspace, error) {
	w := &Workspace{origin: origin, options: options}
	w.AddOwn(options.Own...)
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
	if err := w.readRules(); err != nil {
		return nil, errors.Join(err, w.Close())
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

// Origin returns the folder that w is a private copy of, or "".
func (w *Workspace) Origin() string {
	if w.origin == nil {
		return ""
	}
	return w.origin.dir
}

// Original returns the workspace that w is a private copy of, or else w.
func (w *Workspace) Original() *Workspace { return cmp.Or(w.origin, w) }

// Tops returns the top of all that was copied, and of what. They are above Dir and
// Origin if those are subfolders of a repository, and empty if w is no copy.
func (w *Workspace) Tops() (copyTop, originTop string) { return w.top, w.originTop }

// StateDir returns where its checkpoints and copies go, or "".
func (w *Workspace) StateDir() string { return w.Original().options.StateDir }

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
