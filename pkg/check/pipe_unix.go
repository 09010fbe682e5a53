//go:build unix

package check

import "golang.org/x/sys/unix"

func makeNamedPipe(path string) error { return unix.Mkfifo(path, 0o600) }
