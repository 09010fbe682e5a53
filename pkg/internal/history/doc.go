// Package history stores, for one workspace, what its runs found there and what they changed.
//
// [Open] returns the [History] of a workspace. [History.Save] and [History.Records] write and
// list its records, and [History.Begin] marks one as under way, so that [History.Survey] finds
// it after a kill. [History.TakeSlot] lends out a folder for a private copy. [Expire] removes
// what is too old or too large, but nothing of a workspace that a process has open.
//
//	STATE/workspaces/KEY/
//		records/NAME   one for each run, checkpoint, change, delivery and undo; names sort by time
//		open/NAME      locked while that record's work is under way
//		content/       the tree.Store, and the snapshots that records name
//		latest         names the newest snapshot, whose unchanged files the next need not read
//		patches/       of the runs that were not delivered
//		copies/NAME    private copies, each with its NAME.lock
//		use            locked, shared, by each process that has the history open
//		queue          locked for a whole delivery, with the checks that it runs again
//		turn           locked to write the workspace, and shared to copy it
package history
