//go:build !unix

package check

import "errors"

func makeNamedPipe(string) error { return errors.ErrUnsupported }
