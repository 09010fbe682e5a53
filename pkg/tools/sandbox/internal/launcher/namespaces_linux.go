package launcher

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"agentctl/pkg/internal/overlay"
)

// enterNamespaces runs in the launcher, the first process of the new namespaces.
func (p *Plan) enterNamespaces() error {
	if p.MapUser {
		if err := overlay.MapSelf(p.UID, p.GID); err != nil {
			return err
		}
	}
	if p.Network == Private {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("loopback: %w", err)
		}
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

// mount makes the Plan's mounts, and all else read-only. That stops what Landlock does
// not: changes to a file's mode, owner and times.
func (p *Plan) mount(base []int) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	for _, tree := range base {
		if err := attach(tree, p.Base); err != nil {
			return fmt.Errorf("%s: %w", p.Base, err)
		}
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
		{SharedMemory, "tmpfs", ""},
		{terminals, "devpts", "newinstance,ptmxmode=0666"},
	} {
		if p.grantsUnder(own.path) {
			continue // the user has asked for the host's
		}
		if err := unix.Mount(own.kind, own.path, own.kind, unix.MS_NOSUID, own.options); err == nil {
			p.Write = append(p.Write, own.path)
		}
	}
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
		return overlay.NewFileSystem("tmpfs", "mode=0755")
	}
	if m.Layer != "" {
		layer := overlay.Layer{Lower: m.Source, Upper: m.Layer, Work: m.Layer + ".work"}
		if err := os.Mkdir(layer.Work, 0o700); err != nil {
			return 0, err
		}
		return layer.Detached(m.Options...)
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
	tree, err = unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	if err == nil && !m.Writable {
		err = makeReadOnly(tree, "", unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
	}
	return tree, err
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
	if err := unix.Fstat(tree, &stat); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if stat.Mode&unix.S_IFMT == unix.S_IFDIR {
		return os.Mkdir(path, 0o755)
	}
	return os.WriteFile(path, nil, 0o600)
}
