package overlay

import (
	"errors"
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// Detached mounts the layer without attaching it to any path, and returns the mount's descriptor.
func (l Layer) Detached(options ...string) (tree int, err error) {
	options = append(options, "volatile") // which skips every sync
	for option, path := range map[string]string{"lowerdir": l.Lower, "upperdir": l.Upper, "workdir": l.Work} {
		how := unix.OpenHow{Flags: unix.O_PATH | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_SYMLINKS}
		fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
		if err != nil {
			return 0, err
		}
		defer unix.Close(fd)
		options = append(options, fmt.Sprint(option, "=/proc/self/fd/", fd)) // a path would need quoting
	}
	return NewFileSystem("overlay", options...)
}

// NewFileSystem mounts a file system without attaching it to any path, and returns the mount's
// descriptor.
func NewFileSystem(kind string, options ...string) (tree int, err error) {
	config, err := unix.Fsopen(kind, unix.FSOPEN_CLOEXEC)
	if err != nil {
		return 0, err
	}
	defer unix.Close(config)
	for _, option := range options {
		if name, value, hasValue := strings.Cut(option, "="); hasValue {
			err = unix.FsconfigSetString(config, name, value)
		} else {
			err = unix.FsconfigSetFlag(config, name)
		}
		if err != nil {
			return 0, err
		}
	}
	if err := unix.FsconfigCreate(config); err != nil {
		return 0, err
	}
	return unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, unix.MOUNT_ATTR_NOSUID|unix.MOUNT_ATTR_NODEV)
}

// MapSelf makes a process in a new user namespace keep the ids that it has outside. The process
// must do this itself, because a parent that is not dumpable cannot.
func MapSelf(uid, gid int) error {
	return errors.Join(
		os.WriteFile("/proc/self/setgroups", []byte("deny"), 0),
		os.WriteFile("/proc/self/gid_map", fmt.Appendf(nil, "%[1]d %[1]d 1", gid), 0),
		os.WriteFile("/proc/self/uid_map", fmt.Appendf(nil, "%[1]d %[1]d 1", uid), 0))
}

const opaqueAttribute = "user.overlay.opaque"

// SetOpaque says whether a folder in the Upper of a View hides the one below it.
func SetOpaque(dir string, opaque bool) error {
	if opaque {
		return unix.Lsetxattr(dir, opaqueAttribute, []byte("y"), 0)
	}
	if err := unix.Lremovexattr(dir, opaqueAttribute); !errors.Is(err, unix.ENODATA) {
		return err
	}
	return nil
}

// IsOpaque reports whether a folder in an Upper hides the one below it. The kernel makes it so if
// it took the place of one that was removed, or was moved there. Some do for any new folder.
func IsOpaque(dir string) (bool, error) {
	var value [1]byte
	_, err := unix.Lgetxattr(dir, opaqueAttribute, value[:])
	if errors.Is(err, unix.ENODATA) {
		return false, nil
	}
	return value[0] == 'y', err
}

// Whiteout makes a path in an Upper hide what is below it.
func Whiteout(path string) error { return unix.Mknod(path, unix.S_IFCHR, 0) }

// HasMountsBelow reports whether something is mounted inside dir. An overlay would not show it.
func HasMountsBelow(dir string) bool {
	const mountPoint = 4 // the index of that field in a line
	table, err := os.ReadFile("/proc/self/mountinfo")
	if err != nil {
		return true
	}
	escaped := strings.NewReplacer(`\`, `\134`, " ", `\040`, "\t", `\011`, "\n", `\012`).Replace(dir)
	for line := range strings.Lines(string(table)) {
		if fields := strings.Fields(line); len(fields) > mountPoint && strings.HasPrefix(fields[mountPoint], escaped+"/") {
			return true
		}
	}
	return false
}
