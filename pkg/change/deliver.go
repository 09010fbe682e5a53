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

// Deliver makes the change in the workspace: all of it, or on an error none. Unless it has
// passed both Verify and VerifyHeldOut, it is first read and held to them, with no answer.
//
// If the workspace has changed since, the checks run again on both changes together, and
// a failure is an [ErrConflict]. Once it has begun to write, ctx does not stop it.
func (c *Change) Deliver(ctx context.Context) error {
	if err := c.verifyIfNeeded(ctx); err != nil || c.options.Live || c.contents().IsEmpty() {
		return err
	}
	release, err := c.waitInQueue(ctx)
	if err != nil {
		return err
	}
	defer release()
	if c.branch != nil {
		return c.deliverToBranch(ctx)
	}

	var restless []string
	failure := errors.New("it changed again each time that the checks ran")
	for range maxRounds {
		plan, err := c.plan(ctx, c.contents())
		if err != nil {
			return err
		}
		isStale, err := c.isStale(ctx, plan, &restless)
		if err != nil {
			return err
		}
		if isStale {
			if err := c.recheck(ctx); err != nil {
				return err
			}
			continue
		}
		if err = c.write(ctx, plan); !errors.Is(err, tree.ErrChanged) {
			return err
		}
		failure = err
	}
	return fmt.Errorf("%w: %w", ErrConflict, failure)
}

func (c *Change) verifyIfNeeded(ctx context.Context) error {
	if c.judge.isApproved || c.site == nil {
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
	resume := timeout.Pause(ctx) // the work is done, and others take this time
	defer resume()
	return c.state.Queue(ctx)
}

// isStale reports whether the checks passed on anything but the workspace as it is now,
// plus plan. It keeps in restless the changed files that may be a running program's.
func (c *Change) isStale(ctx context.Context, plan history.Contents, restless *[]string) (bool, error) {
	passed := c.judge.passed
	if passed == nil {
		return false, nil
	}
	now, err := c.state.originAt(c.top).List(ctx)
	if err != nil {
		return false, err
	}
	isStale := fingerprint(plan) != fingerprint(passed.plan)
	earlier := *restless
	*restless = nil
	for _, change := range now.Differences(passed.source) {
		isIgnored := change.Old.Class != tree.Plain && change.New.Class != tree.Plain
		hasGrown := change.Old.Inode == change.New.Inode && change.Old.Size < change.New.Size
		switch {
		case isIgnored && hasGrown: // a log
		case isIgnored: // such as a database or an editor's swap file, which are worth one more run
			*restless = append(*restless, change.Path)
			isStale = isStale || earlier == nil
		case hasGrown && !now.Tracks(change.Path): // a log too, if it grows during every run of the checks
			*restless = append(*restless, change.Path)
			isStale = isStale || !slices.Contains(earlier, change.Path)
		default:
			isStale = true
		}
	}
	return isStale, nil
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
