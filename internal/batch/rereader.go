package batch

import (
	"errors"
	"io"

	"agentctl/pkg/x/checksum"
)

var errChanged = errors.New("the file shrank or was rewritten while the batch ran; run it again on a file that stays as it is")

// A rereader reads a file for the second time, and fails if the bytes differ from those of
// the first time. The file may have grown.
type rereader struct {
	io.Reader
	want, got checksum.Sum
}

func (r *rereader) Read(p []byte) (int, error) {
	left := r.want.Size() - r.got.Size()
	if left == 0 {
		return r.Reader.Read(p)
	}
	n, err := r.Reader.Read(p[:min(int64(len(p)), left)])
	_, _ = r.got.Write(p[:n])
	differs := r.got.Size() == r.want.Size() && r.got != r.want
	if differs || errors.Is(err, io.EOF) {
		return 0, errChanged
	}
	return n, err
}
