package batch

import (
	"errors"
	"io"

	"agentctl/pkg/x/checksum"
)

var errChanged = errors.New("the file shrank or was rewritten while the batch ran; run it again on a file that stays as it is")

// unchanged reads a file for the second time, and fails if it is not what it
// was. It may have grown.
type unchanged struct {
	io.Reader
	want, got checksum.Sum
}

func (u *unchanged) Read(p []byte) (int, error) {
	left := u.want.Size() - u.got.Size()
	if left == 0 {
		return u.Reader.Read(p)
	}
	n, err := u.Reader.Read(p[:min(int64(len(p)), left)])
	_, _ = u.got.Write(p[:n])
	if errors.Is(err, io.EOF) || u.got.Size() == u.want.Size() && u.got != u.want {
		return 0, errChanged
	}
	return n, err
}
