// Package overlay lays writable folders over others, so that a large folder can be
// worked in without being copied or changed. Only Linux can.
//
// The mounts of a [View] are in a namespace that a second copy of the running program
// holds, and so end with this process however that ends.
package overlay

// A Layer shows Lower at Target, and keeps all changes in Upper. Work is an empty
// folder on Upper's file system. All are absolute and free of links.
type Layer struct {
	Lower, Upper, Work, Target string
}
