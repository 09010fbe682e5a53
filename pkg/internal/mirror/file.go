package mirror

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"sync"
	"syscall"
	"time"

	"agentctl/pkg/internal/tree"
)

// maxKeptIgnored is the size of the largest ignored file whose content is stored, to merge against.
const maxKeptIgnored = 64 << 10

func isStored(entry tree.Entry) bool {
	if entry.Class == tree.Ignored {
		return entry.Size <= maxKeptIgnored
	}
	return entry.Class == tree.Plain || entry.Class == tree.Git
}

// errLeftOut is about a file that is gone, or that no command could read in place either.
var errLeftOut = errors.New("left out of the copy")

// unread returns the error for a path of the original that could not be read.
func (u *update) unread(name string, err error) error {
	if errors.Is(err, fs.ErrPermission) && u.tracked(name) { // git would take it for deleted
		return err
	}
	if tree.IsUnreadable(err) {
		return errLeftOut
	}
	return err
}

func (u *update) copyLink(to target, each *copied) (tree.Item, error) {
	text, err := os.Readlink(u.source.locate(each.path))
	if err != nil {
		return tree.Item{}, errLeftOut
	}
	if isStored(each.source) {
		if err := u.Store.Add(&each.source, []byte(text)); err != nil {
			return tree.Item{}, err
		}
	}
	name := path.Base(each.path)
	err = to.root.Symlink(string(u.pointedAtCopy(each.path, each.source, []byte(text))), name)
	return to.Item(name), err
}

// dateOf returns the date for the copy of a file, which is normally that of the original. Build
// output from the future would look newer than any edit, so it gets a date long past.
func dateOf(original tree.Entry) time.Time {
	date := time.Unix(0, original.Modified)
	if original.IsIgnored() && date.After(time.Now()) {
		return time.Unix(1, 0)
	}
	return date
}

func (u *update) needsReading(entry tree.Entry) bool {
	if u.Mounted || entry.Class == tree.Object {
		return isStored(entry) && entry.Size <= tree.MaxPacked
	}
	return entry.Size <= maxRewritten
}

// buffers spare the collector a slice for each file.
var buffers = sync.Pool{New: func() any { return new([]byte) }}

func (u *update) copyThroughMemory(to target, each *copied) (tree.Item, error) {
	name, size := each.path, int(each.source.Size)
	buffer := buffers.Get().(*[]byte)
	defer buffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], size)
	content, err := tree.ReadStart(u.source.locate(name), (*buffer)[:size])
	if err != nil {
		return tree.Item{}, u.unread(name, err)
	}
	if isStored(each.source) {
		if err := u.Store.Add(&each.source, content); err != nil {
			return tree.Item{}, err
		}
	}
	if !u.Mounted {
		isProgram := each.source.Mode&0o111 != 0 && isBinary(content)
		each.embedsOriginal = isProgram && bytes.Contains(content, []byte(u.Top)) && !u.tracked(name)
		each.namesOriginal = each.source.Class == tree.Plain && u.topsIn(content) != nil && u.tracked(name)
	}
	content = u.pointedAtCopy(name, each.source, content)
	content = append(content, u.configSuffix(name)...)
	return to.WriteFile(path.Base(name), content, each.source.Mode, dateOf(each.source))
}

func (u *update) copyInKernel(to target, each *copied) (tree.Item, error) {
	// O_NONBLOCK keeps this from waiting, should the file have become a pipe.
	original, err := os.OpenFile(u.source.locate(each.path), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return tree.Item{}, u.unread(each.path, err)
	}
	defer original.Close()
	name := path.Base(each.path)
	file, err := to.root.OpenFile(name, os.O_RDWR|os.O_CREATE|os.O_EXCL, each.source.Mode.Perm())
	if err != nil {
		return tree.Item{}, err
	}
	err = u.copyContent(file, original, each)
	if err := errors.Join(err, file.Close()); err != nil {
		return tree.Item{}, err
	}
	err = to.root.Chtimes(name, time.Time{}, dateOf(each.source))
	return to.Item(name), err
}

func (u *update) copyContent(file, original *os.File, each *copied) error {
	// io.Copy uses copy_file_range, which shares the blocks where the file system can.
	const step = 64 << 20 // between two looks at the context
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
	return u.Store.AddFile(u.ctx, &each.source, file) // the original may have changed since
}

// configSuffix returns the settings to append to a repository's config file in a copy, or "" for
// any other file.
func (u *update) configSuffix(name string) string {
	if path.Base(name) != "config" || u.wanted.find(name).Class != tree.Git {
		return ""
	}
	if !u.wanted.find(path.Join(path.Dir(name), "HEAD")).IsFile() {
		return ""
	}
	if _, grafted := u.source.grafts[name]; grafted {
		return copySettings + graftSettings
	}
	return copySettings
}

const (
	// copySettings make git trust its index, though copies keep only their dates and not their inodes.
	copySettings = "\n[core]\n\tcheckStat = minimal\n\ttrustctime = false\n"
	// graftSettings turn a grafted git folder into that of the working tree around it.
	graftSettings = "\tbare = false\n\tworktree = ..\n"
)
