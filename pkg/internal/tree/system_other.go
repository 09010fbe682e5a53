//go:build !linux

package tree

import (
	"errors"
	"os"
	"time"
)

// fileClock returns the earliest time that a file which is written now can get.
func fileClock() time.Time { return time.Now().Add(-16 * time.Millisecond) }

func exchange(*os.Root, string, string) error { return errors.ErrUnsupported }
