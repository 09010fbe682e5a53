// Package change makes one change to a workspace, checks it exactly as it will be
// delivered, and delivers it whole or not at all. Package agent does this for each writing run.
//
//	c, err := change.Begin(ctx, w, change.Options{Checks: []change.Check{check.Command("go test ./...")}})
//	...
//	defer c.Close()
//	private, err := c.Checkout(ctx)
//	... // work in private
//	err = c.Deliver(ctx)
//
// There are three folders. The workspace is the user's, and only a delivery or an undo writes
// to it. The model works in a private copy. Each stage of the checks runs in another copy: the
// workspace as it is at that time, plus the change, and nothing else of the model's.
//
// # The life of a change
//
//  1. [Begin] (change.go) opens the workspace's history, and cleans up after killed runs
//     (recover.go). [Change.Checkout] then makes the private copy (copy.go).
//
//  2. [Change.Scan] (scan.go) reads the change out of that copy into a store. The change is the
//     files that git does not ignore, the ignored files that a file tool wrote (scan_copy.go),
//     newly installed dependencies (installed.go), and what was done to refs, the index and
//     stashes (scan_git.go). Build output, caches, and git's settings and hooks stay behind.
//
//  3. [Change.Verify] (verify.go) first looks for protected files and secrets (inspect.go). It
//     then runs the checks, each [Stage] in a fresh copy (stage.go). As many tests must pass as
//     ran before (floor.go). If the change edits files that a check depends on (dependency.go),
//     the check must also pass with the originals (evidence.go). A failure is a [Rejection],
//     after which the work can go on from step 2.
//
//  4. [Change.Deliver] (deliver.go) waits for other deliveries. It then makes a plan: the change
//     merged with what others have done to the workspace since (plan.go). If the checks did not
//     pass on exactly that, they run again. It records the plan in the history, and only then
//     writes it, file by file and then ref by ref (write.go). If a write fails, or finds that a
//     file has just changed, the earlier writes are rolled back. A kill leaves half a delivery,
//     until the next Begin, [Open] or Undo rolls it back from the record (rollback.go). The swap of
//     one file is in pkg/internal/tree/swap.go, and the locks are in pkg/internal/history/lock.go.
//
//  5. [Undo] (undo.go) writes that record backwards. It refuses if one of its files has changed
//     since, and saves what it replaces, so that an undo can be undone.
//
// # Other ways
//
//   - [Change.Keep] stores a change that was not delivered, and [Open] finds it again (keep.go).
//   - Options.Live works in the workspace itself, after taking a checkpoint for Undo (live.go).
//   - Options.Branch delivers the change as commits (branch.go, branch_deliver.go).
//   - [Change.Export] and [Change.Import] carry a change to another checkout (portable.go, import.go).
//     [Change.Missing] and [Change.WasAccepted] tell whether an earlier one is there (earlier.go).
//   - [Change.Discarded] names the uncommitted work that a change throws away (discarded.go, lostlines.go).
//   - A [Trace] tells later whether a checkout has the change (trace.go).
//
// A package manager's folder of dependencies is a row of ecosystems, in installed.go. An install
// arrives only where the packages that it found are still there (installed_base.go).
package change
