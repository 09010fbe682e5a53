package history

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/tree"
)

// A History is safe for concurrent use, by several processes too.
type History struct {
	*tree.Store
	workspace string
	dir       string
	use       *flock.Flock // shared; while it is held, nothing here expires
}

// Open opens the history of a workspace in the folder state, and makes it if need be.
func Open(ctx context.Context, state, workspace string) (*History, error) {
	dir := folderOf(state, workspace)
	h := &History{
		Store:     tree.NewStore(filepath.Join(dir, "content")),
		workspace: workspace,
		dir:       dir,
		use:       flock.New(filepath.Join(dir, "use")),
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	if _, err := h.use.TryRLockContext(ctx, lockPoll); err != nil {
		return nil, err
	}
	for _, name := range []string{"records", "open", "content"} {
		if err := os.MkdirAll(h.path(name), 0o700); err != nil {
			return nil, errors.Join(err, h.use.Close())
		}
	}
	return h, nil
}

func folderOf(state, workspace string) string {
	sum := sha256.Sum256([]byte(workspace))
	return filepath.Join(state, "workspaces", fmt.Sprintf("%x", sum[:12]))
}

// Close ends the use of the history.
func (h *History) Close() error {
	h.removeSpareCopies()
	return errors.Join(h.Store.Close(), h.use.Close())
}

func (h *History) path(names ...string) string { return filepath.Join(h.dir, filepath.Join(names...)) }

// write writes a file atomically.
func (h *History) write(path string, content []byte) error {
	file, err := os.CreateTemp(h.path("content"), "new-")
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	err = errors.Join(err, file.Close())
	if err == nil {
		err = os.Rename(file.Name(), path)
	}
	if err != nil {
		_ = os.Remove(file.Name())
	}
	return err
}

// SaveSnapshot stores s as the latest, and returns its name.
func (h *History) SaveSnapshot(s tree.Snapshot) (string, error) {
	name := "snapshot-" + newName()
	if err := h.write(h.path("content", name), tree.AppendSnapshot(nil, s)); err != nil {
		return "", err
	}
	return name, h.write(h.path("latest"), []byte(name))
}

// Snapshot returns the snapshot that was saved under name.
func (h *History) Snapshot(name string) (tree.Snapshot, error) {
	path := h.path("content", filepath.Base(name))
	text, err := os.ReadFile(path)
	if err != nil {
		return tree.Snapshot{}, err
	}
	s, err := tree.ParseSnapshot(string(text))
	if err != nil {
		return s, fmt.Errorf("cannot read %s: %w", path, err)
	}
	return s, nil
}

// Latest returns the newest snapshot and its name, or else an empty one.
func (h *History) Latest() (s tree.Snapshot, name string) {
	text, _ := os.ReadFile(h.path("latest"))
	s, err := h.Snapshot(string(text))
	if err != nil {
		return s, ""
	}
	return s, string(text)
}

// PatchPath returns where a run that was not delivered keeps its work.
func (h *History) PatchPath(runID string) (string, error) {
	return h.path("patches", filepath.Base(runID)), os.MkdirAll(h.path("patches"), 0o700)
}

// Workspaces returns the workspaces whose history in the folder state has a record of group.
func Workspaces(state, group string) (dirs []string) {
	folders, _ := os.ReadDir(filepath.Join(state, "workspaces"))
	for _, folder := range folders {
		h := &History{dir: filepath.Join(state, "workspaces", folder.Name())}
		records, _ := h.Records()
		if i := slices.IndexFunc(records, func(r *Record) bool { return r.Group == group && r.Workspace != "" }); i >= 0 {
			dirs = append(dirs, string(records[i].Workspace))
		}
	}
	return dirs
}

// MakePrivate makes a folder that only this user can enter.
func MakePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	// Anyone may have put something in the place of a folder in /tmp.
	if info, err := os.Lstat(dir); err != nil || !fsutil.IsOurs(info) {
		return fmt.Errorf("%s belongs to another user", dir)
	}
	return os.Chmod(dir, 0o700)
}
