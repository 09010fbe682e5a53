package process

import "sync/atomic"

var mayTakeOver atomic.Bool

// TakeOver lets this package change the calling process for good, so that no
// child can outlive its Run or read the program's variables. It is for main to
// call, and does nothing until the first child starts. On Linux the process then
// stops being dumpable, blanks /proc/self/environ, adopts orphaned descendants,
// and reaps every child that no os.Process stands for.
//
// Without it, a child that is not confined can read our variables in /proc, and
// a daemon that it starts in its very first moment may be missed.
func TakeOver() { mayTakeOver.Store(true) }
