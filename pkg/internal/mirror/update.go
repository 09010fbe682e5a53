package mirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/tree"
)

// maxKeptIgnored is the size of the largest ignored file whose content is stored, to merge against.
const maxKeptIgnored = 64 << 10

// An update copies what has changed on either side since the last one.
type update struct {
	*Copy
	ctx      context.Context
	crew     tree.Crew
	source   *Source
	wanted   tree.Entries
	children map[string][]child
	top      *os.Root

	mu      sync.Mutex
	written manifest // takes the place of the same paths in the Copy's
}

func (c *Copy) copyAll(ctx context.Context, source *Source, wanted *selection) error {
	if err := os.MkdirAll(c.Dir, 0o700); err != nil {
		return err
	}
	if err := os.Chmod(c.Dir, 0o755); err != nil {
		return err
	}
	top, err := os.OpenRoot(c.Dir)
	if err != nil {
		return err
	}
	defer top.Close()
	u := &update{
		Copy: c, ctx: ctx, crew: tree.NewCrew(ctx), source: source,
		wanted: wanted.entries, children: wanted.children, top: top, written: manifest{},
	}
	if err := u.crew.Finish(u.folder(".")); err != nil {
		return err
	}
	if err := c.Store.Flush(); err != nil {
		return err
	}
	return u.record()
}

// folderOf is path.Dir for a path that is clean already.
func folderOf(name string) string {
	folder, _ := path.Split(name)
	if folder == "" {
		return "."
	}
	return folder[:len(folder)-1]
}

// record brings the manifest up to date.
func (u *update) record() error {
	changed := len(u.written) > 0
	maps.Copy(u.manifest, u.written)
	pinned := false
	hasOthers := len(u.manifest) > len(u.wanted) // it has all that is wanted by now
	for name, each := range u.manifest {
		if !each.source.Exists() || hasOthers && !u.wanted[name].Exists() {
			delete(u.manifest, name)
			changed = true
			continue
		}
		pinned = pinned || each.pinned
	}
	if pinned {
		u.outdatePrograms()
	} else if !changed {
		return nil
	}
	return u.manifest.save(manifestPath(u.Copy.folder))
}

// outdatePrograms dates all sources now, so that any build tool makes again the
// programs that have the original's path built in.
func (u *update) outdatePrograms() {
	now := time.Now()
	for name, each := range u.manifest {
		if each.source.Class == tree.Plain && each.source.Mode.IsRegular() && !each.pinned {
			_ = u.top.Chtimes(name, time.Time{}, now) // the stamp tells how it went
			each.copy = tree.StampAt(u.top, name)
			u.manifest[name] = each
		}
	}
}

func (u *update) note(name string, each copied) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.written[name] = each
}

// folder updates one that exists in the copy, and then those in it.
func (u *update) folder(name string) error {
	subfolders, err := u.items(name)
	if err != nil {
		return err
	}
	for _, subfolder := range subfolders {
		if err := u.crew.Do(func() error { return u.folder(subfolder) }); err != nil {
			return err
		}
	}
	return nil
}

func (u *update) items(folder string) (subfolders []string, err error) {
	to, err := u.top.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	defer to.Close()
	present := tree.ReadItems(to, ".")
	known := 0
	for _, child := range u.children[folder] {
		name, want := child.name, child.Entry
		have, found := tree.FindItem(present, path.Base(name))
		if found {
			known++
		}
		switch {
		case want.Mode.IsDir():
			subfolders = append(subfolders, name)
			err = u.makeFolder(to, name, have)
		case !found || !u.isCurrent(name, want, have):
			err = u.makeFile(to, name, found)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, fsutil.WithoutPath(err))
		}
	}
	for _, item := range present {
		if known < len(present) && !u.wanted[path.Join(folder, item.Name)].Exists() {
			if err := remove(to, item.Name); err != nil {
				return nil, err
			}
		}
	}
	return subfolders, nil
}

func (u *update) isCurrent(name string, want tree.Entry, have tree.Item) bool {
	was := u.manifest[name]
	sameSource := was.source.Stamp == want.Stamp && was.source.Mode == want.Mode && was.source.Class == want.Class
	return sameSource && was.copy == have.Stamp && (!isStored(want) || u.Store.Has(was.source))
}

func isStored(entry tree.Entry) bool {
	return entry.Class == tree.Plain || entry.Class == tree.Git || entry.Class == tree.Ignored && entry.Size <= maxKeptIgnored
}

func remove(dir *os.Root, name string) error {
	if dir.Remove(name) == nil {
		return nil
	}
	return fsutil.RemoveAll(filepath.Join(dir.Name(), name))
}

// folderMode returns the mode of the copy of a folder, which must be open to its owner.
func folderMode(original fs.FileMode) fs.FileMode { return original | 0o700 }

func (u *update) makeFolder(to *os.Root, name string, have tree.Item) error {
	want := u.wanted[name]
	if u.manifest[name].source != want {
		u.note(name, copied{source: want})
	}
	if have.Mode == folderMode(want.Mode) {
		return nil
	}
	base := path.Base(name)
	if !have.Mode.IsDir() {
		_ = to.Remove(base) // mostly there is nothing
		if err := to.Mkdir(base, 0o700); err != nil {
			return err
		}
	}
	return to.Chmod(base, folderMode(want.Mode))
}

func (u *update) makeFile(to *os.Root, name string, inTheWay bool) error {
	if err := u.ctx.Err(); err != nil {
		return err
	}
	base := path.Base(name)
	if inTheWay {
		if err := remove(to, base); err != nil {
			return err
		}
	}
	each := copied{source: u.wanted[name]}
	var err error
	if each.source.IsLink() {
		err = u.copyLink(to, name, &each)
	} else {
		err = u.copyFile(to, name, &each)
	}
	if unread, ok := errors.AsType[unreadError](err); ok {
		if errors.Is(unread, fs.ErrPermission) && u.tracked(name) { // git would take it for deleted
			return unread.error
		}
		u.note(name, copied{})
		return nil
	} else if err != nil {
		return err
	}
	each.copy = tree.StampAt(to, base)
	u.note(name, each)
	return nil
}

// An unreadError is about a file that is gone, or that no command could read in place either.
type unreadError struct{ error }

func (e unreadError) Unwrap() error { return e.error }

func unreadOr(err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.ENOTDIR) {
		return unreadError{err}
	}
	return err
}

func (u *update) copyLink(to *os.Root, name string, each *copied) error {
	target, err := os.Readlink(u.source.locate(name))
	if err != nil {
		return unreadError{err}
	}
	if isStored(each.source) {
		if err := u.Store.Add(&each.source, []byte(target)); err != nil {
			return err
		}
	}
	return to.Symlink(string(u.pointedAtCopy(name, each.source, []byte(target))), path.Base(name))
}

func (u *update) copyFile(to *os.Root, name string, each *copied) error {
	// Were it now a pipe, this would not wait.
	original, err := os.OpenFile(u.source.locate(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return unreadOr(err)
	}
	defer original.Close()
	base := path.Base(name)
	file, err := to.OpenFile(base, os.O_WRONLY|os.O_CREATE|os.O_EXCL|syscall.O_NONBLOCK, 0o600)
	if err != nil {
		return err
	}
	if u.needsReading(each.source) {
		err = u.copyThroughMemory(file, original, name, each)
	} else {
		err = u.copyInKernel(file, original, each)
	}
	if err := errors.Join(err, file.Chmod(each.source.Mode), file.Close()); err != nil {
		return err
	}
	return to.Chtimes(base, time.Time{}, time.Unix(0, each.source.Modified))
}

func (u *update) needsReading(entry tree.Entry) bool {
	if u.Mounted || entry.Class == tree.Object {
		return isStored(entry) && entry.Size <= tree.MaxPacked
	}
	return entry.Size <= maxRewritten
}

func (u *update) copyThroughMemory(file, original *os.File, name string, each *copied) error {
	content := make([]byte, each.source.Size)
	length, err := io.ReadFull(original, content)
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) { // it may have just shrunk
		return err
	}
	content = content[:length]
	if isStored(each.source) {
		if err := u.Store.Add(&each.source, content); err != nil {
			return err
		}
	}
	isProgram := each.source.Mode&0o111 != 0 && isBinary(content)
	each.pinned = !u.Mounted && isProgram && bytes.Contains(content, []byte(u.Top)) && !u.tracked(name)
	each.namesOriginal = !u.Mounted && each.source.Class == tree.Plain && u.topsIn(content) != nil && u.tracked(name)
	_, err = file.Write(append(u.pointedAtCopy(name, each.source, content), u.configSuffix(name)...))
	return err
}

func (u *update) copyInKernel(file, original *os.File, each *copied) error {
	const step = 64 << 20 // a file system that can shares the blocks instead
	for left := each.source.Size; left > 0; left -= step {
		if _, err := io.Copy(file, io.LimitReader(original, min(left, step))); err != nil {
			return err
		}
		if err := u.ctx.Err(); err != nil {
			return err
		}
	}
	if !isStored(each.source) {
		return nil
	}
	written, err := os.Open(file.Name()) // the original may have changed since
	if err != nil {
		return err
	}
	defer written.Close()
	return u.Store.AddFile(u.ctx, &each.source, written)
}

// configSuffix returns what follows the settings of a repository in a copy, or "" for any other file.
func (u *update) configSuffix(name string) string {
	isConfig := path.Base(name) == "config" && u.wanted[name].Class == tree.Git && u.wanted[path.Join(path.Dir(name), "HEAD")].IsFile()
	if !isConfig {
		return ""
	}
	// The index then holds for files that were copied with their dates.
	suffix := "\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n"
	if _, grafted := u.source.grafts[name]; grafted {
		suffix += "\tbare = false\n\tworktree = ..\n"
	}
	return suffix
}
