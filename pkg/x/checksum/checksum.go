// Package checksum tells whether a file is still what it was. It guards against
// accidents, and so can be a CRC, which keeps up with the reading of a large file.
package checksum

import (
	"fmt"
	"hash/crc32"
)

// A Sum sums up the bytes that are written to it. Two can be compared with ==.
type Sum struct {
	size int64
	crc  uint32
}

// Write never fails.
func (s *Sum) Write(p []byte) (int, error) {
	s.size += int64(len(p))
	s.crc = crc32.Update(s.crc, crc32.IEEETable, p)
	return len(p), nil
}

// Size returns how many bytes were written.
func (s *Sum) Size() int64 { return s.size }

// String returns the form that sessions store, which must not change.
func (s *Sum) String() string { return fmt.Sprintf("%d-%08x", s.size, s.crc) }
