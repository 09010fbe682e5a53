package prefault

import (
	"syscall"
	"unsafe"
)

const (
	populateWrite = 23 // MADV_POPULATE_WRITE, from Linux 5.14
	// heapBytes is about what the shortest run uses.
	heapBytes = 1536 << 10
)

// marker takes the heap's next free pages, and so tells where those begin.
var marker *[8 << 10]byte

// Each of about 400 pages would cost a fault. Another core maps them in one call.
func init() {
	marker = new([8 << 10]byte)
	go func() {
		start := uintptr(unsafe.Pointer(marker)) &^ uintptr(syscall.Getpagesize()-1)
		// The advice changes no byte, so a refusal or a wrong guess only costs the gain.
		_, _, _ = syscall.Syscall(syscall.SYS_MADVISE, start, heapBytes, populateWrite)
	}()
}
