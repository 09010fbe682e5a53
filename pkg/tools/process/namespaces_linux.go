package process

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// setUpNamespaces runs in the warden, the first process of the new namespaces.
func (p *plan) setUpNamespaces() error {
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
	if !p.AllowNet {
		if err := raiseLoopback(); err != nil {
			return fmt.Errorf("loopback: %w", err)
		}
	}
	dir, err := unix.Getwd()
	if err != nil {
		return err
	}
	if err := p.mount(); err != nil {
		return fmt.Errorf("mount: %w", err)
	}
	return os.Chdir(dir) // onto the writable mount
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
func (p *plan) mount() error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	writable, err := copyTrees(p.Mounts)
	if err != nil {
		return err
	}
	if err := unix.MountSetattr(unix.AT_FDCWD, "/", unix.AT_RECURSIVE, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY}); err != nil {
		return err
	}
	frozen, err := copyTrees(p.Frozen)
	if err != nil {
		return err
	}
	for _, tree := range append(writable, frozen...) {
		if err := tree.attach(); err != nil {
			return err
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

func (p *plan) grantsUnder(dir string) bool {
	return holdsAny(dir, p.Read) || holdsAny(dir, p.Write)
}

// A tree is a detached copy of the mounts at path, with the flags they had.
type tree struct {
	path string
	fd   int
}

func copyTrees(paths []string) (trees []tree, err error) {
	for _, path := range paths {
		source, err := openExact(path)
		if err != nil {
			continue // it is gone
		}
		fd, err := unix.OpenTree(source, "", unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC|unix.AT_EMPTY_PATH|unix.AT_RECURSIVE)
		unix.Close(source)
		if err != nil {
			return nil, err
		}
		trees = append(trees, tree{path, fd})
	}
	return trees, nil
}

func (t tree) attach() error {
	defer unix.Close(t.fd)
	target, err := openExact(t.path)
	if err != nil {
		return err
	}
	defer unix.Close(target)
	return unix.MoveMount(t.fd, "", target, "", unix.MOVE_MOUNT_F_EMPTY_PATH|unix.MOVE_MOUNT_T_EMPTY_PATH)
}
