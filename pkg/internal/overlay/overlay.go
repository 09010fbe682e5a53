// Package overlay lays writable folders over others, so that a large folder can be
// worked in without being copied or changed. Only Linux can.
//
// [Start] mounts a list of [Layer], and returns a [View] of the result. The mounts live in the
// mount namespace of a helper process, the holder, which is a second copy of the running program.
// The holder exits when its socket closes, so no mount outlasts this process, even after a kill.
package overlay

// A Layer shows Lower at Target, and keeps all changes in Upper. Work is an empty
// folder on Upper's file system. All are absolute and free of links.
type Layer struct {
	Lower, Upper, Work, Target string
}
