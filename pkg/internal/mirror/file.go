package mirror

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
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

// makeFile copies a file or a link. It returns the zero value for one that cannot be read.
func (u *update) makeFile(to *os.Root, want selected) (copied, error) {
	if err := u.ctx.Err(); err != nil {
		return copied{}, err
	}
	each := copied{path: want.path, source: want.Entry}
	var err error
	if want.IsLink() {
		err = u.copyLink(to, want.path, &each)
	} else {
		err = u.copyFile(to, want.path, &each)
	}
	if unread, ok := errors.AsType[unreadError](err); ok {
		if errors.Is(unread, fs.ErrPermission) && u.tracked(want.path) { // git would take it for deleted
			return copied{}, unread.error
		}
		return copied{}, nil
	}
	each.copy = tree.StampAt(to, path.Base(want.path))
	return each, err
}

// An unreadError is about a file that is gone, or that no command could read in place either.
type unreadError struct{ error }

func (e unreadError) Unwrap() error { return e.error }

func markUnreadable(err error) error {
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
	// O_NONBLOCK keeps this from waiting, should the file have become a pipe.
	original, err := os.OpenFile(u.source.locate(name), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return markUnreadable(err)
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
	return to.Chtimes(base, time.Time{}, dateOf(each.source))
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
	if !u.Mounted {
		isProgram := each.source.Mode&0o111 != 0 && isBinary(content)
		each.embedsOriginal = isProgram && bytes.Contains(content, []byte(u.Top)) && !u.tracked(name)
		each.namesOriginal = each.source.Class == tree.Plain && u.topsIn(content) != nil && u.tracked(name)
	}
	content = u.pointedAtCopy(name, each.source, content)
	_, err = file.Write(append(content, u.configSuffix(name)...))
	return err
}

func (u *update) copyInKernel(file, original *os.File, each *copied) error {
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
	written, err := os.Open(file.Name()) // the original may have changed since
	if err != nil {
		return err
	}
	defer written.Close()
	return u.Store.AddFile(u.ctx, &each.source, written)
}

// configSuffix returns the settings to append to a repository's config file in a copy, or "" for
// any other file.
func (u *update) configSuffix(name string) string {
	if path.Base(name) != "config" || u.wants(name).Class != tree.Git {
		return ""
	}
	if !u.wants(path.Join(path.Dir(name), "HEAD")).IsFile() {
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
