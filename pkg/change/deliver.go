package change

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/mirror"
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

	var growing []string
	failure := errors.New("it changed again each time that the checks ran")
	for range maxRounds {
		plan, err := c.plan(ctx, c.contents())
		if err != nil {
			return err
		}
		isStale, err := c.isStale(ctx, plan, &growing)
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
// plus plan. It keeps in growing the untracked files that have only been added to.
func (c *Change) isStale(ctx context.Context, plan history.Contents, growing *[]string) (bool, error) {
	passed := c.judge.passed
	if passed == nil {
		return false, nil
	}
	now, err := c.state.originAt(c.top).List(ctx)
	if err != nil {
		return false, err
	}
	isStale := fingerprint(plan) != fingerprint(passed.plan)
	earlier := *growing
	*growing = nil
	for _, name := range now.Differences(passed.source) {
		if isAppendedTo(name, passed.source, now) {
			*growing = append(*growing, name)
		}
		// What grows during every run of the checks is a log, such as that of `| tee`.
		isLog := slices.Contains(earlier, name) && slices.Contains(*growing, name)
		isStale = isStale || !isLog
	}
	return isStale, nil
}

func isAppendedTo(name string, before, now *mirror.Source) bool {
	old, present := before.Entries[name], now.Entries[name]
	return old.Inode == present.Inode && old.Size < present.Size && !now.Tracks(name)
}

// recheck runs the checks again, on the change together with the work of others.
func (c *Change) recheck(ctx context.Context) error {
	_, err := c.runAfter(ctx, c.options.Checks)
	rejection, rejected := errors.AsType[*Rejection](err)
	if rejected {
		return fmt.Errorf("%w, and with those changes a check fails (%s)", ErrConflict, clip.Ending(rejection.Message))
	}
	return err
}
