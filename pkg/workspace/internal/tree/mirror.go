package tree

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/workspace/internal/git"
)

// copyConfig follows the settings of each repository in a mirror. It undoes those
// that lead elsewhere, and lets the index hold for files that were copied with their dates.
const copyConfig = "\n[core]\n\tbare = false\n\tworktree = ..\n\tcheckStat = minimal\n\ttrustctime = false\n"

// A Mirror makes one folder like another, as often as asked, and copies only what
// has changed on either side since the last time. Each repository in it gets a
// .git folder of its own, even if the original has only a pointer to one.
type Mirror struct {
	From, To string

	mu     sync.Mutex
	copied map[string][]copied // for each folder, by name
}

// A copied item is remembered as it was on both sides.
type copied struct {
	item
	to item
}

// An Update says what [Mirror.Update] does.
type Update struct {
	Omit func(name string) bool // leaves a path out, with all below it
	// KeepGit leaves alone each .git that the mirror has.
	KeepGit bool
}

type updater struct {
	*Mirror
	Update
	crew
	to *os.Root
}

// A source is a folder to copy.
type source struct {
	dir        string
	repository *git.Repository // if dir is its Common
	git        Class
}

// Update brings To up to date. What cannot be read is left out.
func (m *Mirror) Update(ctx context.Context, how Update) error {
	if m.copied == nil {
		m.copied = map[string][]copied{}
	}
	if err := errors.Join(os.MkdirAll(m.To, 0o700), os.Chmod(m.To, 0o755)); err != nil {
		return err
	}
	to, err := os.OpenRoot(m.To)
	if err != nil {
		return err
	}
	defer to.Close()
	u := updater{m, how, newCrew(ctx), to}
	return u.finish(u.update(".", source{dir: m.From}))
}

// Unchanged reports whether a file of From's is as it was when it was last copied.
func (m *Mirror) Unchanged(name string, now Entry) bool {
	was, found := findCopied(m.copied[path.Dir(name)], path.Base(name))
	return found && now.Exists() && was.mode == now.Mode && was.Stamp == now.Stamp
}

// items returns what m has put in a folder below top.
func (m *Mirror) items(top, name string) (items []item, known bool) {
	if m == nil || strings.HasPrefix(name, "/") {
		return nil, false
	}
	all, known := m.copied[path.Join(".", filepath.ToSlash(strings.TrimPrefix(top, m.To)), name)]
	items = make([]item, len(all))
	for i, each := range all {
		items[i] = each.to
	}
	return items, known
}

func findCopied(all []copied, name string) (copied, bool) {
	if i, found := slices.BinarySearchFunc(all, name, func(c copied, name string) int { return strings.Compare(c.name, name) }); found {
		return all[i], true
	}
	return copied{}, false
}

func (u updater) update(name string, from source) error {
	to, err := u.to.OpenRoot(name)
	if err != nil {
		return err
	}
	defer to.Close()
	u.mu.Lock()
	f := folderUpdate{updater: u, name: name, to: to, present: readItems(to, "."), earlier: u.copied[name]}
	u.mu.Unlock()

	if r := from.repository; r == nil {
		err = f.take(from, func(string) bool { return true })
	} else if err = f.take(from, func(name string) bool { return r.Shares(name) && name != "worktrees" && name != "modules" }); err == nil && r.Dir != r.Common {
		err = f.take(source{dir: r.Dir, git: Git}, func(name string) bool {
			return !r.Shares(name) && !slices.Contains([]string{"commondir", "gitdir", "locked", "modules"}, name)
		})
		slices.SortFunc(f.done, func(a, b copied) int { return strings.Compare(a.name, b.name) })
	}
	for _, item := range f.present {
		if _, wanted := findCopied(f.done, item.name); !wanted && err == nil && !f.keeps(item.name) {
			err = f.remove(item.name)
		}
	}
	u.mu.Lock()
	u.copied[name] = f.done
	u.mu.Unlock()
	for _, next := range f.folders {
		if err == nil {
			err = u.do(func() error { return u.update(next.name, next.source) })
		}
	}
	return err
}

type folderUpdate struct {
	updater
	name          string
	to            *os.Root
	present       []item
	earlier, done []copied
	folders       []subfolder
}

type subfolder struct {
	name string
	source
}

func (f *folderUpdate) keeps(name string) bool { return f.KeepGit && name == ".git" }

func (f *folderUpdate) remove(name string) error {
	if f.to.Remove(name) == nil {
		return nil
	}
	return fsutil.RemoveAll(filepath.Join(f.to.Name(), name))
}

// take copies the wanted items of one folder.
func (f *folderUpdate) take(from source, wanted func(name string) bool) error {
	dir, err := os.OpenRoot(from.dir)
	if err != nil {
		return nil
	}
	defer dir.Close()
	for _, item := range readItems(dir, ".") {
		name := join(f.name, item.name)
		if item.isSpecial() || !wanted(item.name) || f.Omit(name) || f.keeps(item.name) || from.git == Git && strings.HasSuffix(name, ".lock") {
			continue
		}
		inside := source{dir: filepath.Join(from.dir, item.name), git: classInGit(from.git, name, item)}
		if item.name == ".git" && from.git == 0 {
			if repository, found := git.At(from.dir); found {
				inside, item.mode = source{repository.Common, &repository, Git}, fs.ModeDir|0o755
			}
		}
		if item.mode.IsDir() {
			err = f.makeFolder(item)
			f.folders = append(f.folders, subfolder{name, inside})
		} else {
			err = f.makeFile(dir, item, from)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, fsutil.WithoutPath(err))
		}
	}
	return nil
}

func (f *folderUpdate) makeFolder(want item) error {
	mode := want.mode | 0o700
	f.done = append(f.done, copied{want, item{name: want.name, mode: mode}})
	switch have, found := findItem(f.present, want.name); {
	case have.mode == mode:
		return nil
	case have.mode.IsDir():
	case found:
		if err := f.to.Remove(want.name); err != nil {
			return err
		}
		fallthrough
	default:
		if err := f.to.Mkdir(want.name, 0o700); err != nil {
			return err
		}
	}
	return f.to.Chmod(want.name, mode)
}

func (f *folderUpdate) makeFile(dir *os.Root, want item, from source) (err error) {
	have, found := findItem(f.present, want.name)
	was, _ := findCopied(f.earlier, want.name)
	// Each further hard link changes the stamp of an object.
	if found && (was == copied{want, have} || from.git == Object && have.Inode != 0 && have.Inode == want.Inode) {
		f.done = append(f.done, copied{want, have})
		return nil
	}
	if found {
		if err := f.remove(want.name); err != nil {
			return err
		}
	}
	switch {
	case want.mode&fs.ModeSymlink != 0:
		if target, unreadable := dir.Readlink(want.name); unreadable == nil {
			err = f.to.Symlink(Retarget(target, f.name, f.From), want.name)
		}
	case from.git == Object && os.Link(filepath.Join(from.dir, want.name), filepath.Join(f.to.Name(), want.name)) == nil:
	default:
		settle(want.Changed)
		err = f.copyFile(dir, want, f.editFor(want, from))
	}
	if info, missing := f.to.Lstat(want.name); err == nil && missing == nil {
		f.done = append(f.done, copied{want, itemOf(info)})
	}
	return err
}

// editFor returns how to change a file whose copy would else lead back to the original, or nil.
func (f *folderUpdate) editFor(want item, from source) func([]byte) []byte {
	if from.repository != nil && want.name == "config" {
		return func(text []byte) []byte { return append(text, copyConfig...) }
	}
	if path.Base(f.name) == "bin" && want.Size <= MaxMoved {
		if _, err := os.Lstat(filepath.Join(from.dir, "..", "pyvenv.cfg")); err == nil { // its scripts name their Python
			return func(text []byte) []byte { return Moved(text, f.From+"/", f.To+"/") }
		}
	}
	return nil
}

// MaxMoved is the size of the largest file that is searched for paths.
const MaxMoved = 1 << 20

// Moved returns text with the path from replaced. It leaves other content alone.
func Moved(text []byte, from, to string) []byte {
	if bytes.IndexByte(text, 0) >= 0 {
		return text
	}
	return bytes.ReplaceAll(text, []byte(from), []byte(to))
}

func (f *folderUpdate) copyFile(dir *os.Root, want item, edit func([]byte) []byte) error {
	original, _, err := fsutil.OpenRegular(dir, want.name)
	if err != nil {
		return nil
	}
	defer original.Close()
	file, err := f.to.OpenFile(want.name, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	if edit != nil {
		var text []byte
		if text, err = io.ReadAll(original); err == nil {
			_, err = file.Write(edit(text))
		}
	}
	const step = 64 << 20 // a file system that can shares the blocks instead
	for left := want.Size; edit == nil && left > 0 && err == nil; left -= step {
		if _, err = io.Copy(file, io.LimitReader(original, min(left, step))); err == nil {
			err = f.ctx.Err()
		}
	}
	if err := errors.Join(err, file.Chmod(want.mode), file.Close()); err != nil {
		return err
	}
	return f.to.Chtimes(want.name, time.Time{}, time.Unix(0, want.Modified))
}

// Retarget returns the target for a copy of a link in dir, a folder below top.
// What led inside top leads inside the copy, and what led outside still does.
func Retarget(target, dir, top string) string {
	whole := target
	if !filepath.IsAbs(target) {
		whole = filepath.Join(top, dir, target)
	}
	inside, err := filepath.Rel(top, whole)
	if err != nil || !filepath.IsLocal(inside) {
		return whole
	}
	if relative, err := filepath.Rel(dir, inside); err == nil && filepath.IsAbs(target) {
		return relative
	}
	return target
}
