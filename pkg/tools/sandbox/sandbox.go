// Package sandbox confines commands on Linux. They can write to one workspace and
// to caches and temporary folders of their own, read the system and its toolchains,
// and connect only to one another.
//
//	policy := sandbox.New(sandbox.Options{AllowHost: []string{"proxy.golang.org"}})
//	box, err := policy.Open(sandbox.Place{Dir: "checkout"})
//	if err != nil {
//		return err
//	}
//	defer box.Close()
//	runner := process.Runner{Dir: "checkout", Sandbox: box}
//
// Commands start through a second copy of the running program, which is taken over
// before main.
package sandbox

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"

	"agentctl/pkg/tools/sandbox/internal/proxy"
	"agentctl/pkg/x/option"
)

// Options say what else commands may reach.
type Options struct {
	// ReadOnly keeps them from writing to the workspace.
	ReadOnly              bool
	AllowRead, AllowWrite []string
	// AllowNet opens the whole network, and AllowHost only these, each a HOST[:PORT].
	AllowNet  bool
	AllowHost []string
}

// A Place is where a sandbox's commands work.
type Place struct {
	Dir string
	// Temp is their $TMPDIR; if empty, they get one of their own.
	Temp string
	// Copy, if set, is a folder that holds Dir and stands for Original, which commands never see.
	Copy, Original string
	// Mounted shows Copy at Original's path, which takes namespaces. No program outside a
	// sandbox may then run there, since commands can change git's settings and hooks.
	Mounted bool
	// Clone, if set, returns a mount to put at Copy first, or nil.
	Clone func() (*os.File, error)
	// ForChecks keeps commands from the caches that others have filled in earlier sandboxes.
	ForChecks bool
	// Closed are folders that stay out of reach, as credentials do.
	Closed []string
}

// A Policy opens any number of sandboxes, and looks the system over only once.
// It is safe for concurrent use.
type Policy struct {
	options Options

	privateFiles, gitSettings sync.Once
	system                    struct {
		privateFiles []string
		gitSettings  [][2]string
	}
	firstMode atomic.Int32 // the one that worked last
}

// New returns a Policy. Faults in options are reported by Open.
func New(options Options) *Policy { return &Policy{options: options} }

// Check returns an error if the options are malformed or contradict each other.
func (o Options) Check() error {
	switch {
	case o.AllowNet && len(o.AllowHost) > 0:
		return fmt.Errorf("%s opens every host, so %s would limit nothing; choose one", option.AllowNet, option.AllowHost)
	case o.ReadOnly && len(o.AllowWrite) > 0:
		return errors.New("a read-only sandbox cannot have " + option.AllowWrite.String() + "; choose one")
	}
	_, err := proxy.ParseHosts(o.AllowHost)
	return err
}

// Reach tells a model what its commands can do.
func (o Options) Reach() string {
	writes := append([]string{"the workspace", "$TMPDIR", "build caches"}, o.AllowWrite...)
	if o.ReadOnly {
		writes = writes[1:]
	}
	network := "There is no network"
	if o.AllowNet {
		network = "The network is open"
	} else if len(o.AllowHost) > 0 {
		network = "The network reaches only " + strings.Join(o.AllowHost, ", ")
	}
	return fmt.Sprintf("Commands are sandboxed: they write only to %s, and read only %s. %s.", strings.Join(writes, ", "),
		strings.Join(append([]string{"those", "the repository", "the system", "toolchains"}, o.AllowRead...), ", "), network)
}
