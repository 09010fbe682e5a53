//go:build !linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"

	"agentctl/pkg/tools/process"
	"agentctl/pkg/x/option"
)

// A Sandbox exists only on Linux.
type Sandbox struct{}

// Open fails: only Linux has a sandbox.
func (*Policy) Open(Place) (*Sandbox, error) {
	return nil, fmt.Errorf("there is no sandbox on %s; use a container, or pass %s to run commands unconfined", runtime.GOOS, option.Sandbox.With("off"))
}

// Start fails.
func (*Sandbox) Start(*exec.Cmd) (process.Child, error) { return nil, errors.ErrUnsupported }

// OpenFile fails.
func (*Sandbox) OpenFile(string) (*os.File, error) { return nil, errors.ErrUnsupported }

// HasNamespaces reports false.
func (*Sandbox) HasNamespaces() bool { return false }

// Explain returns "".
func (*Sandbox) Explain(context.Context, string) string { return "" }

// Close does nothing.
func (*Sandbox) Close() error { return nil }
