package batch

import (
	"errors"
	"hash/crc32"
	"io"
)

var errChanged = errors.New("the file shrank or was rewritten while the batch ran; run it again on a file that stays as it is")

// A checksum sums up the bytes that are written to it.
type checksum struct {
	size int64
	crc  uint32
}

func (c *checksum) Write(p []byte) (int, error) {
	c.size, c.crc = c.size+int64(len(p)), crc32.Update(c.crc, crc32.IEEETable, p)
	return len(p), nil
}

// unchanged reads a file for the second time, and fails if it is not what it
// was. It may have grown.
type unchanged struct {
	io.Reader
	want, got checksum
}

func (u *unchanged) Read(p []byte) (int, error) {
	left := u.want.size - u.got.size
	if left == 0 {
		return u.Reader.Read(p)
	}
	n, err := u.Reader.Read(p[:min(int64(len(p)), left)])
	_, _ = u.got.Write(p[:n])
	if errors.Is(err, io.EOF) || u.got.size == u.want.size && u.got != u.want {
		return 0, errChanged
	}
	return n, err
}
