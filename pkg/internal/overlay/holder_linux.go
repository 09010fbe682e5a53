package overlay

import (
	"os"
	"slices"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

const (
	holderName  = "agentctl-overlay"
	ownerSocket = 3 // the holder's descriptor of the socket to the process that started it
)

// init turns the process into the holder if it was started as one. Doing that here
// means that a program which uses a View needs no call in its main.
func init() {
	if len(os.Args) == 0 || os.Args[0] != holderName {
		return
	}
	if err := hold(os.Args[1:]); err != nil {
		_, _ = unix.Write(ownerSocket, []byte(err.Error())) // the owner may be gone
	}
	syscall.Exit(0)
}

// hold mounts the layers, and sends a descriptor of the result. It then answers each byte on its
// socket with a clone of the mount, until the socket closes.
func hold(args []string) error {
	inUserNamespace, _ := strconv.ParseBool(args[0])
	uid, _ := strconv.Atoi(args[1])
	gid, _ := strconv.Atoi(args[2])
	dir := args[3]
	if inUserNamespace {
		if err := MapSelf(uid, gid); err != nil {
			return err
		}
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	for paths := range slices.Chunk(args[4:], 4) {
		layer := Layer{Lower: paths[0], Upper: paths[1], Work: paths[2], Target: paths[3]}
		tree, err := layer.Detached("userxattr")
		if err != nil {
			return err
		}
		if err := unix.MoveMount(tree, "", unix.AT_FDCWD, layer.Target, unix.MOVE_MOUNT_F_EMPTY_PATH); err != nil {
			return err
		}
	}
	answer, err := unix.Open(dir, unix.O_PATH|unix.O_DIRECTORY, 0)
	for err == nil {
		if err := unix.Sendmsg(ownerSocket, []byte{0}, unix.UnixRights(answer), nil, 0); err != nil {
			return err
		}
		unix.Close(answer)
		if n, _ := unix.Read(ownerSocket, make([]byte, 1)); n <= 0 {
			return nil
		}
		answer, err = unix.OpenTree(unix.AT_FDCWD, dir, unix.OPEN_TREE_CLONE|unix.AT_RECURSIVE)
	}
	return err
}
