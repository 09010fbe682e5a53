// Package descendants finds and ends the processes that a child has started.
//
// [KillGroup] works on any Unix, but misses a daemon that has left the group. On Linux,
// start the child by StartMarked, and later kill the processes whose MarkOf is its mark:
// by KillOrphans if this process adopts orphans, and otherwise by KillEverywhere.
package descendants
