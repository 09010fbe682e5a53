package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/x/clip"
	"agentctl/pkg/x/timeout"
)

// maxRounds is how often a delivery tries to catch up with others who change the workspace.
const maxRounds = 5

// Deliver makes the change in the workspace: all of it, or on an error none. If the change
// has not yet passed Verify and VerifyHeldOut, Deliver scans it and runs both, with no answer.
//
// If the workspace has changed since, the checks run again on both changes together, and
// a failure is an [ErrConflict]. Once it has begun to write, ctx does not stop it.
func (c *Change) Deliver(ctx context.Context) error {
	if err := c.verifyIfNeeded(ctx); err != nil {
		return err
	}
	if c.options.Live || c.contents().IsEmpty() {
		return nil
	}
	release, err := c.waitInQueue(ctx)
	if err != nil {
		return err
	}
	defer release()
	if c.branch != nil {
		return c.deliverToBranch(ctx)
	}
	return c.deliverToFiles(ctx)
}

// deliverToFiles writes a plan that the checks have passed on. The queue keeps other deliveries
// out, but a person or a program can still edit the workspace, so it may take several rounds.
func (c *Change) deliverToFiles(ctx context.Context) error {
	var volatile []string
	failure := errors.New("it changed again each time that the checks ran")
	for range maxRounds {
		plan, err := c.plan(ctx, c.contents())
		if err != nil {
			return err
		}
		var isStale bool
		isStale, volatile, err = c.isStale(ctx, plan, volatile)
		if err != nil {
			return err
		}
		if isStale {
			if err := c.recheck(ctx); err != nil {
				return err
			}
			continue
		}
		err = c.write(ctx, plan)
		if !errors.Is(err, tree.ErrChanged) {
			return err // nil if the change is delivered
		}
		failure = err
	}
	return fmt.Errorf("%w: %w", ErrConflict, failure)
}

func (c *Change) verifyIfNeeded(ctx context.Context) error {
	if c.checking.isApproved || c.site == nil {
		return nil
	}
	if err := c.Scan(ctx); err != nil {
		return err
	}
	if err := c.Verify(ctx, ""); err != nil {
		return err
	}
	return c.VerifyHeldOut(ctx)
}

func (c *Change) waitInQueue(ctx context.Context) (release func(), err error) {
	resume := timeout.Pause(ctx) // waiting for other deliveries does not count against the run's timeout
	defer resume()
	return c.state.Queue(ctx)
}

// isStale reports whether the checks must run again, because the plan or the workspace differs
// from what they passed on.
//
// A running program may write to a file all the time, and no round would ever end if that
// counted. So isStale returns such files as volatile, and gets them back as earlier in the next round.
func (c *Change) isStale(
	ctx context.Context, plan history.Contents, earlier []string,
) (isStale bool, volatile []string, err error) {
	passed := c.checking.passed
	if passed == nil { // there are no checks
		return false, nil, nil
	}
	now, err := c.state.originAt(c.top).Relist(ctx, passed.source)
	if err != nil {
		return false, nil, err
	}
	isStale = fingerprint(plan) != fingerprint(passed.plan)
	for _, change := range now.Differences(passed.source) {
		isIgnored := change.Old.Class != tree.Plain && change.New.Class != tree.Plain
		hasGrown := change.Old.Inode == change.New.Inode && change.Old.Size < change.New.Size
		switch {
		case isIgnored && hasGrown: // a log
		case isIgnored: // such as a database or an editor's swap file, which are worth one more run
			volatile = append(volatile, change.Path)
			isStale = isStale || earlier == nil
		case hasGrown && !now.Tracks(change.Path): // a log too, if it grows during every run of the checks
			volatile = append(volatile, change.Path)
			isStale = isStale || !slices.Contains(earlier, change.Path)
		default:
			isStale = true
		}
	}
	return isStale, volatile, nil
}

// recheck runs the checks again, on the change together with the work of others.
func (c *Change) recheck(ctx context.Context) error {
	err := c.verifyAgain(ctx)
	rejection, rejected := errors.AsType[*Rejection](err)
	if rejected {
		return fmt.Errorf("%w, and with those changes a check fails (%s)", ErrConflict, clip.Ending(rejection.Message))
	}
	return err
}
