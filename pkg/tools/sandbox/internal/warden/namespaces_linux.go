package warden

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// setUpNamespaces runs in the warden, the first process of the new namespaces.
func (p *Plan) setUpNamespaces() error {
	if p.MapUser {
		// Our parent cannot write these for us, as it is not dumpable.
		err := errors.Join(
			os.WriteFile("/proc/self/setgroups", []byte("deny"), 0),
			os.WriteFile("/proc/self/gid_map", fmt.Appendf(nil, "%[1]d %[1]d 1", p.GID), 0),
			os.WriteFile("/proc/self/uid_map", fmt.Appendf(nil, "%[1]d %[1]d 1", p.UID), 0))
		if err != nil {
			return err
		}
	}
	if p.Network == Private {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("loopback: %w", err)
		}
	}
	if err := p.mount(); err != nil {
		return fmt.Errorf("mount: %w", err)
	}
	return nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// mount makes all else read-only, which stops what Landlock does not: changes
// to a file's mode, owner and times.
func (p *Plan) mount() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	// All are made first, as one may come to hide the source of another.
	trees := make([]int, len(p.Mounts))
	for i, m := range p.Mounts {
		var err error
		if trees[i], err = m.detached(); err != nil {
			return fmt.Errorf("%s: %w", m.Target, err)
		}
		defer unix.Close(trees[i])
	}
	if err := makeReadOnly(unix.AT_FDCWD, "/", unix.AT_RECURSIVE); err != nil {
		return err
	}
	for i, m := range p.Mounts {
		if err := attach(trees[i], m.Target); err != nil {
			return fmt.Errorf("%s: %w", m.Target, err)
		}
	}
	for i, m := range p.Mounts {
		if m.Source == "" { // it now has its mount points
			if err := makeReadOnly(trees[i], "", unix.AT_EMPTY_PATH); err != nil {
				return err
			}
		}
	}

	for _, own := range []struct{ path, kind, options string }{
		{"/dev/shm", "tmpfs", ""},
		{"/dev/pts", "devpts", "newinstance,ptmxmode=0666"},
	} {
		if !p.grantsUnder(own.path) && unix.Mount(own.kind, own.path, own.kind, unix.MS_NOSUID, own.options) == nil {
			p.Write = append(p.Write, own.path)
		}
	}
	p.Write = append(p.Write, "/dev/ptmx")
	return unix.Mount("proc", "/proc", "proc", unix.MS_RDONLY|unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, "")
}

func (p *Plan) grantsUnder(dir string) bool {
	return HoldsAny(dir, p.Read) || HoldsAny(dir, p.Write)
}

func makeReadOnly(fd int, path string, flags uint) error {
	return unix.MountSetattr(fd, path, flags, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

// detached returns the mount, not yet in any place.
func (m Mount) detached() (tree int, err error) {
	if m.Source == "" {
		return newFileSystem("tmpfs", "mode=0755")
	}
	var flags uint64
	if m.IsLink {
		flags = unix.O_NOFOLLOW
	}
	source, err := openExactWith(m.Source, flags)
	if err != nil {
		return 0, err
	}
	defer unix.Close(source)
	if m.Layer != "" {
		return m.overlay(source)
	}
	tree, err = unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	if err == nil && !m.Writable {
		err = makeReadOnly(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	}
	return tree, err
}

func (m Mount) overlay(lower int) (tree int, err error) {
	if err := os.Mkdir(m.Layer+".work", 0o700); err != nil {
		return 0, err
	}
	// Descriptors spare us the quoting of paths. Volatile skips every sync.
	options := append([]string{"volatile", fmt.Sprint("lowerdir=/proc/self/fd/", lower)}, m.Options...)
	for option, path := range map[string]string{"upperdir": m.Layer, "workdir": m.Layer + ".work"} {
		fd, err := openExact(path)
		if err != nil {
			return 0, err
		}
		defer unix.Close(fd)
		options = append(options, fmt.Sprint(option, "=/proc/self/fd/", fd))
	}
	return newFileSystem("overlay", options...)
}

func newFileSystem(kind string, options ...string) (tree int, err error) {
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

func attach(tree int, path string) error {
	target, err := openExact(path)
	if errors.Is(err, unix.ENOENT) {
		if err = makeMountPoint(tree, path); err == nil {
			target, err = openExact(path)
		}
	}
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return unix.MoveMount(tree, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}

func makeMountPoint(tree int, path string) error {
	var stat unix.Stat_t
	if err := errors.Join(unix.Fstat(tree, &stat), os.MkdirAll(filepath.Dir(path), 0o755)); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return os.Mkdir(path, 0o755)
	}
	return os.WriteFile(path, nil, 0o600)
}
