//go:build !linux

package sandbox

import (
	"fmt"
	"os"
	"runtime"

	"agentctl/pkg/internal/gitdir"
	"agentctl/pkg/x/option"
)

// findConfiner fails: only Linux has a backend.
func findConfiner() (confiner, error) {
	return nil, fmt.Errorf("there is no sandbox on %s; use a container, or pass %s to run commands unconfined",
		runtime.GOOS, option.Sandbox.With("off"))
}

func gitMustRead(gitdir.Entry, os.FileInfo) bool { return false }
