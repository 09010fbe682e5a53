//go:build !linux

package overlay

import (
	"errors"
	"os"
)

// A View exists only on Linux.
type View struct{}

// Start fails.
func Start(string, []Layer) (*View, error) { return nil, errors.ErrUnsupported }

// Path returns "".
func (*View) Path() string { return "" }

// Clone fails.
func (*View) Clone() (*os.File, error) { return nil, errors.ErrUnsupported }

// Close does nothing.
func (*View) Close() {}

// SetOpaque fails.
func SetOpaque(string, bool) error { return errors.ErrUnsupported }

// IsOpaque fails.
func IsOpaque(string) (bool, error) { return false, errors.ErrUnsupported }

// Whiteout fails.
func Whiteout(string) error { return errors.ErrUnsupported }

// HasMountsBelow reports false.
func HasMountsBelow(string) bool { return false }
