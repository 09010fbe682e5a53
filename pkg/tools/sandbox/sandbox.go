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
//
// [Policy.Open] works in three steps. access.go decides which paths commands may read
// and write. layout_linux.go turns that into Landlock grants, mounts and variables, for
// the strongest mode that the system allows. The package internal/launcher then has the
// kernel enforce them.
//
// What the sandbox knows about tools is in tables:
//
//   - toolchains.go has each toolchain's caches, settings files and variables. To add a
//     cache, add a row to toolchains there. A folder of ~/.cache that no variable moves
//     needs only a name in buildCaches.
//   - installed.go has the places where toolchains and packages are installed, which commands may read.
//   - credentials.go has the files that stay closed.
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
	// Copy, if set, is a private copy of the folder Original, and holds Dir. Commands never see Original.
	Copy, Original string
	// Mounted shows Copy at Original's path, which takes namespaces. No program outside a
	// sandbox may then run there, since commands can change git's settings and hooks.
	Mounted bool
	// Clone, if set, returns a mount to put at Copy first, or nil.
	Clone func() (*os.File, error)
	// Root, if set, opens Copy with what that mount adds to it.
	Root *os.Root
	// ForChecks keeps commands from the caches that others have filled in earlier sandboxes.
	ForChecks bool
	// Closed are folders that stay out of reach, as credentials do.
	Closed []string
}

// A Policy opens any number of sandboxes, and looks the system over only once.
// It is safe for concurrent use.
type Policy struct {
	options Options

	privateFilesOnce sync.Once
	privateFiles     []string // the system's settings that not every user may read

	gitSettingsOnce sync.Once
	gitSettings     gitSettings

	firstMode atomic.Int32 // the index of the mode that worked last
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
	reads := append([]string{"those", "the repository", "the system", "toolchains"}, o.AllowRead...)
	return fmt.Sprintf("Commands are sandboxed: they write only to %s, and read only %s. %s.",
		strings.Join(writes, ", "), strings.Join(reads, ", "), network)
}

func (o Options) hasNetwork() bool { return o.AllowNet || len(o.AllowHost) > 0 }
