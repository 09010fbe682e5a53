package git

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// ErrTooOld is in the error of CheckRelease.
var ErrTooOld = errors.New("git is too old")

// oldest is the first release with GIT_CONFIG_GLOBAL. Before it the user's settings
// cannot be left out, and sandboxed commands have no name to commit under.
var oldest = []int{2, 32}

// CheckRelease returns an error if p is too old. It passes if git is missing, or prints no version.
func (p Program) CheckRelease(ctx context.Context) error {
	var major, minor int
	printed := Command{Program: p}.Line(ctx, "version")
	read, _ := fmt.Sscanf(printed, "git version %d.%d", &major, &minor)
	if read < 2 || slices.Compare([]int{major, minor}, oldest) >= 0 {
		return nil
	}
	return fmt.Errorf("%w: %s is %d.%d, and a run that writes needs %d.%d; put a newer one first on PATH",
		ErrTooOld, p, major, minor, oldest[0], oldest[1])
}
