// Package change makes one change to a workspace, checks it exactly as it will be
// delivered, and delivers it whole or not at all.
//
//	c, err := change.Begin(ctx, w, change.Options{Checks: []change.Check{check.Command("go test ./...")}})
//	...
//	defer c.Close()
//	private, err := c.Checkout(ctx)
//	... // work in private
//	err = c.Deliver(ctx)
//
// There are three folders. The workspace is the user's, and only a delivery writes to it.
// The model works in a private copy, from which [Change.Scan] reads the change. Each stage
// of the checks gets another copy: the workspace as it is then, plus the change, and
// nothing else of the model's.
//
// A change that was not delivered can be kept, and [Open] finds it again by its id.
// [Undo] takes back one that was. Package agent does all this for each writing run.
package change
