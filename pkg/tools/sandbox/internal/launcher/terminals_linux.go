package launcher

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"
)

const (
	terminals     = "/dev/pts"
	terminalMaker = "/dev/ptmx"
)

// grantTerminals lets commands make pseudo-terminals, and use one as /dev/tty. Each
// starts in a session of its own, so that is never the user's.
func (p *Plan) grantTerminals() {
	if maker, err := filepath.EvalSymlinks(terminalMaker); err == nil {
		p.Write = append(p.Write, maker, "/dev/tty")
	}
}

// openTerminal opens a pseudo-terminal whose other end the caller has. The rest of
// the host's /dev/pts are the user's.
func openTerminal(c call, index string, flags int) error {
	if !hasTerminal(c, index) {
		return errToKernel
	}
	fd, err := unix.Open(filepath.Join(terminals, index), unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|flags&unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	// The index may have passed to another terminal, which it cannot while we have it open.
	if !hasTerminal(c, index) {
		unix.Close(fd)
		return unix.EACCES
	}
	return handOver(c, fd, flags)
}

func hasTerminal(c call, index string) bool {
	// Every descriptor starts with these. Further down, some show text that a command chose.
	const commonLines = 4
	descriptors, _ := os.ReadDir(c.proc("fdinfo"))
	return slices.ContainsFunc(descriptors, func(fd os.DirEntry) bool {
		info, _ := os.ReadFile(c.proc("fdinfo/" + fd.Name()))
		lines := strings.Split(string(info), "\n")
		return len(lines) > commonLines && lines[commonLines] == "tty-index:\t"+index
	})
}
