package tree

import (
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"golang.org/x/sys/unix"
)

// A Dir is an open folder. A run looks at every file several times, so on Linux it makes the
// system calls itself: package os takes nearly twice as long on a real tree.
type Dir struct {
	fd int
	// trusted is the device whose folders have reliable stamps, if any.
	trusted uint64
}

// stampingSystems are the file systems that are known to stamp a folder whenever its names change.
// Network and shared folders may not.
var stampingSystems = []uint32{
	unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC,
}

// OpenDir opens a subfolder of root.
func OpenDir(root *os.Root, name string) (*Dir, error) {
	file, err := root.OpenFile(name, os.O_RDONLY|unix.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	d, err := (&Dir{fd: int(file.Fd())}).open(".")
	if err != nil {
		return nil, err
	}
	var system unix.Statfs_t
	var stat unix.Stat_t
	err = errors.Join(unix.Fstatfs(d.fd, &system), unix.Fstat(d.fd, &stat))
	if err == nil && slices.Contains(stampingSystems, uint32(system.Type)) {
		d.trusted = stat.Dev
	}
	return d, nil
}

// openPath opens a folder by its absolute path.
func openPath(path string) (*Dir, error) { return (&Dir{fd: unix.AT_FDCWD}).open(path) }

// open opens a subfolder, but not a link to one.
func (d *Dir) open(name string) (*Dir, error) {
	fd, err := openAt(d.fd, name, unix.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	return &Dir{fd: fd, trusted: d.trusted}, nil
}

// Close closes the folder.
func (d *Dir) Close() { unix.Close(d.fd) }

func (d *Dir) stamp() Stamp {
	var stat unix.Stat_t
	if err := unix.Fstat(d.fd, &stat); err != nil {
		return Stamp{}
	}
	return stampIn(&stat)
}

// settledStamp returns the folder's stamp if the next change is sure to give it another.
func (d *Dir) settledStamp() Stamp {
	var stat unix.Stat_t
	err := unix.Fstat(d.fd, &stat)
	if err != nil || stat.Dev != d.trusted || !isPastTick(stat.Ctim.Nano()) {
		return Stamp{}
	}
	return stampIn(&stat)
}

func (d *Dir) lstat(name string) (Item, error) {
	var stat unix.Stat_t
	err := uninterrupted(func() error { return unix.Fstatat(d.fd, name, &stat, unix.AT_SYMLINK_NOFOLLOW) })
	if err != nil {
		return Item{}, err
	}
	return itemIn(name, &stat), nil
}

// items returns the items that can be read, and why another cannot.
func (d *Dir) items() ([]Item, error) {
	names, failure := d.names()
	items := make([]Item, 0, len(names))
	for _, name := range names {
		item, err := d.lstat(name)
		if err == nil {
			items = append(items, item)
		} else if !errors.Is(err, unix.ENOENT) {
			failure = err
		}
	}
	return items, failure
}

// names can be called only once, since it reads to the end of the folder.
func (d *Dir) names() ([]string, error) {
	names := make([]string, 0, 32)
	var buffer [8 << 10]byte
	for {
		length, err := unix.Getdents(d.fd, buffer[:])
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if length <= 0 {
			return names, err
		}
		_, _, names = unix.ParseDirent(buffer[:length], -1, names)
	}
}

// WriteFile makes a new file with a date, and with as much of a mode as the umask allows.
func (d *Dir) WriteFile(name string, content []byte, mode fs.FileMode, date time.Time) (Item, error) {
	fd, err := openAt(d.fd, name, unix.O_WRONLY|unix.O_CREAT|unix.O_EXCL, uint32(mode.Perm()))
	if err != nil {
		return Item{}, err
	}
	err = writeAll(fd, content)
	if err := errors.Join(err, unix.Close(fd)); err != nil {
		return Item{}, err
	}
	times := []unix.Timespec{{Nsec: unix.UTIME_OMIT}, unix.NsecToTimespec(date.UnixNano())}
	err = uninterrupted(func() error { return unix.UtimesNanoAt(d.fd, name, times, unix.AT_SYMLINK_NOFOLLOW) })
	return d.Item(name), err
}

func writeAll(fd int, content []byte) error {
	for len(content) > 0 {
		length, err := unix.Write(fd, content)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return err
		}
		content = content[length:]
	}
	return nil
}

// ReadStart fills buffer from the start of a file, and returns the part that the file had bytes for.
func ReadStart(path string, buffer []byte) ([]byte, error) {
	// O_NONBLOCK keeps this from waiting, should the file have become a pipe.
	fd, err := openAt(unix.AT_FDCWD, path, unix.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(fd)
	filled := 0
	for filled < len(buffer) {
		length, err := unix.Read(fd, buffer[filled:])
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if length <= 0 {
			return buffer[:filled], err
		}
		filled += length
	}
	return buffer, nil
}

func openAt(dir int, name string, flags int, mode uint32) (fd int, err error) {
	err = uninterrupted(func() error {
		fd, err = unix.Openat(dir, name, flags|unix.O_CLOEXEC, mode)
		return err
	})
	return fd, err
}

// uninterrupted repeats a system call that a signal has cut short, as happens on network file systems.
func uninterrupted(call func() error) error {
	for {
		if err := call(); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func stampIn(stat *unix.Stat_t) Stamp {
	return Stamp{Size: stat.Size, Modified: stat.Mtim.Nano(), Changed: stat.Ctim.Nano(), Inode: stat.Ino}
}

func itemIn(name string, stat *unix.Stat_t) Item {
	item := Item{Name: name, Mode: modeOf(stat.Mode)}
	if !item.Mode.IsDir() {
		item.Stamp = stampIn(stat)
	}
	return item
}

var specialBits = []struct {
	system uint32
	mode   fs.FileMode
}{{unix.S_ISUID, fs.ModeSetuid}, {unix.S_ISGID, fs.ModeSetgid}, {unix.S_ISVTX, fs.ModeSticky}}

func modeOf(system uint32) fs.FileMode {
	mode := fs.FileMode(system).Perm()
	for _, bit := range specialBits {
		if system&bit.system != 0 {
			mode |= bit.mode
		}
	}
	switch system & unix.S_IFMT {
	case unix.S_IFREG:
		return mode
	case unix.S_IFDIR:
		return mode | fs.ModeDir
	case unix.S_IFLNK:
		return mode | fs.ModeSymlink
	}
	return mode | fs.ModeIrregular
}
