package sandbox

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/bmatcuk/doublestar/v4"

	"agentctl/pkg/internal/fsutil"
)

// keptFor is how long a workspace's caches outlast its last run.
const keptFor = 7 * 24 * time.Hour

// keptCaches returns the folder of this workspace's caches, or "" if there can be
// none. The workspace's copies share it. A read-only sandbox has another, and so do
// checks, so that none can change what another's builds produce.
func (l *layout) keptCaches() string {
	userCaches, err := os.UserCacheDir()
	if err != nil {
		return ""
	}
	all := filepath.Join(userCaches, "agentctl", "sandbox")
	workspace := moved(l.place.Dir, l.place.Copy, l.place.Original)
	if insideAny(all, append(l.writable, workspace)) { // a command could lead us elsewhere
		return ""
	}
	key := sha256.Sum256(fmt.Append(nil, l.options.ReadOnly, l.place.ForChecks, workspace))
	dir := filepath.Join(all, fmt.Sprintf("%.12x", key))
	if !isFolder(dir) {
		removeUnused(all)
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return ""
	}
	if err := os.Chtimes(dir, time.Time{}, time.Now()); err != nil { // which marks it as used
		return ""
	}
	return realPath(dir)
}

func removeUnused(dir string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keptFor {
			_ = fsutil.RemoveAll(filepath.Join(dir, entry.Name())) // the next new workspace tries again
		}
	}
}

// seed makes a new layer hold the user's downloads: packages and archives as links,
// and the records that a toolchain rewrites as copies.
func (ly layer) seed() error {
	if isFolder(ly.ownDir) {
		return ly.removeBrokenLinks()
	}
	if ly.userDir == "" {
		return nil
	}
	if err := os.MkdirAll(filepath.Dir(ly.ownDir), 0o700); err != nil {
		return err
	}
	draft, err := os.MkdirTemp(filepath.Dir(ly.ownDir), "draft-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(draft)
	archives := []string{".zip", ".mod", ".crate", ".jar", ".pom", ".sha1", ".aar", ".module", ".gz", ".pack", ".idx"}
	for _, downloads := range ly.downloads {
		err := fs.WalkDir(os.DirFS(ly.userDir), downloads, func(name string, entry fs.DirEntry, err error) error {
			from, to := filepath.Join(ly.userDir, name), filepath.Join(draft, name)
			switch {
			case err != nil: // what cannot be read is downloaded again
				return nil
			case entry.IsDir() && ly.isPackage(name):
				if err := os.Symlink(from, to); err != nil {
					return err
				}
				return fs.SkipDir
			case entry.IsDir():
				return os.MkdirAll(to, 0o700)
			case !entry.Type().IsRegular() || slices.Contains(archives, filepath.Ext(name)):
				return os.Symlink(from, to)
			}
			file, err := os.Open(from)
			if err != nil {
				return nil
			}
			defer file.Close()
			return create(to, file, 0o700)
		})
		if err != nil {
			return err
		}
	}
	if err := os.Rename(draft, ly.ownDir); err != nil && !isFolder(ly.ownDir) { // else another run was first
		return err
	}
	return nil
}

// removeBrokenLinks lets a toolchain download again what the user has since cleaned away.
func (ly layer) removeBrokenLinks() error {
	root, err := os.OpenRoot(ly.ownDir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(os.DirFS(ly.ownDir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
		case entry.IsDir() && ly.isPackage(name):
			return fs.SkipDir
		case entry.Type()&fs.ModeSymlink != 0:
			if _, err := os.Stat(filepath.Join(ly.ownDir, name)); errors.Is(err, fs.ErrNotExist) {
				_ = root.Remove(name) // another run may have been first
			}
		}
		return nil
	})
}

func (c cache) isPackage(name string) bool {
	return slices.ContainsFunc(c.packages, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, name) })
}

// create writes a new file, and follows no link. A file that is there already was just made by a sandbox
// that shares the folder.
func create(path string, content io.Reader, mode fs.FileMode) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
