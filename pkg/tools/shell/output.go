package shell

import (
	"fmt"
	"os"
	"sync"

	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
)

// maxKept is how much of a command's output goes to a file.
const maxKept = 64 << 20

// An output keeps the ends of what a command prints. If that is more than a model
// gets, it also keeps it in a file in $TMPDIR. It is safe for concurrent use.
type output struct {
	workspace *workspace.Workspace

	mu      sync.Mutex
	ends    clip.Buffer
	total   int
	unsaved []byte // until there is a file
	file    *os.File
	err     error // why the file is missing or incomplete
}

// Write never fails, as a full disk is no reason to end the command.
func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, _ = o.ends.Write(p)
	if room := maxKept - o.total; room > 0 && o.err == nil {
		o.unsaved = append(o.unsaved, p[:min(len(p), room)]...)
		if o.file != nil || len(o.unsaved) > clip.Limit {
			o.err = o.save()
		}
	}
	o.total += len(p)
	return len(p), nil
}

// save makes the file if there is none, and brings it up to date.
func (o *output) save() error {
	if o.file == nil {
		temp, err := o.workspace.TempDir()
		if err != nil {
			return err
		}
		if o.file, err = os.CreateTemp(temp, "output-*.txt"); err != nil {
			return err
		}
	}
	_, err := o.file.Write(o.unsaved)
	o.unsaved = o.unsaved[:0]
	return err
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.ends.String()
}

// close returns a line that says where the rest is, if anything was cut.
func (o *output) close() string {
	if o.file != nil {
		o.file.Close()
	}
	switch {
	case o.total <= clip.Limit:
		return ""
	case o.err != nil:
		return fmt.Sprintf("[The whole output could not be kept: %v]", o.err)
	case o.total > maxKept:
		return fmt.Sprintf("[The first %d MiB of the output are in %s]", maxKept>>20, o.file.Name())
	}
	return "[The whole output is in " + o.file.Name() + "]"
}
