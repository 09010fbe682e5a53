package process

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// hideOwnSecrets keeps children from reading our variables through /proc.
func hideOwnSecrets() {
	blankStartupEnvironment()
	_ = unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0)
}

// blankStartupEnvironment zeroes the memory behind /proc/self/environ, which a
// child of root could read though we are not dumpable. Go has its own copy.
func blankStartupEnvironment() {
	stat, err := os.ReadFile("/proc/self/stat")
	if err != nil {
		return
	}
	// proc_pid_stat(5) numbers the fields; the third follows the program's name.
	const first, envStart, envEnd = 3, 50, 51
	fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
	if len(fields) <= envEnd-first {
		return
	}
	from, _ := strconv.ParseInt(fields[envStart-first], 10, 64)
	to, _ := strconv.ParseInt(fields[envEnd-first], 10, 64)
	memory, err := os.OpenFile("/proc/self/mem", os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer memory.Close()
	// In a program with cgo, this gives the C library a copy too.
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		_ = os.Setenv(name, value)
	}
	_, _ = memory.WriteAt(make([]byte, to-from), from)
}
