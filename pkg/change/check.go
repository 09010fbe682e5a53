package change

import (
	"context"
	"iter"

	"agentctl/pkg/workspace"
)

// A Check decides whether a change is good. Package check makes one from a line of shell.
type Check struct {
	// Name tells it from other checks, and is shown to the model: its command line.
	Name string
	// HeldOut makes it judge, once and last, a change that has passed the other
	// checks. The model learns nothing of it.
	HeldOut bool

	// Run runs it in w, which is fresh for each stage. An error ends the run.
	Run func(ctx context.Context, w *workspace.Workspace, answer string) (Outcome, error)
	// Prepare, if set, returns an error if it cannot run in w. It is called before the model is.
	Prepare func(ctx context.Context, w *workspace.Workspace) error
	// Dependencies studies the workspace at dir, given its files as they were before
	// the change. It is nil for a check whose verdict depends on no test, setting or script.
	Dependencies func(dir string, original Files) Dependencies
	// Mounted, if set, reports whether it can run in a copy of w that is mounted at
	// w's own path, as a sandbox with namespaces can.
	Mounted func(w *workspace.Workspace) bool
}

// An Outcome is what one run of a check showed.
type Outcome struct {
	Passed bool
	// Detail is its output, masked and cut to a size that a model can take.
	Detail string
	// Tests is nil unless its runner gave counts.
	Tests *Counts
	// Named has counts for each test that its runner named, and whose name only the tests
	// decide. It is nil if nothing is known of names.
	Named map[string]Counts
	// Generated has counts for the tests whose names the code under test may decide, such as
	// the cases of a parametrised test. One may go, but if it stays it must pass.
	Generated map[string]Counts
	Unloaded  Unloaded
	// Uncounted names a runner of tests that the check is known to run, and that gave no counts.
	Uncounted string
}

// Unloaded describes the tests that were not counted, because their files could not be imported.
type Unloaded struct {
	AtLeast int
	// NoneSkips means that no test which was not counted may be skipped, as when all those
	// files were read, and nothing in them skips a test.
	NoneSkips bool
	// Deselected counts the tests that the runner's settings left out. When a file loads at
	// last, some of its tests may turn out to be among them.
	Deselected int
}

// Counts are a test runner's summary.
type Counts struct {
	Passed  int `json:"passed"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
}

// Files are those of a workspace at one time, by their paths from its top.
type Files interface {
	// Paths yields the files that git does not ignore, in no order.
	Paths() iter.Seq[string]
	Has(path string) bool
	// ReadFile follows links, and can also read ignored files.
	ReadFile(path string) ([]byte, error)
}

// Dependencies know which files decide whether one check passes.
type Dependencies interface {
	// Of says what the check makes of an edit. The zero value means that the edit
	// is part of the work which the check judges.
	Of(Edit) Dependency
	// HasTests reports whether the original files hold a test that the check may run.
	HasTests() bool
}

// An Edit is one path that a change adds, modifies or deletes.
type Edit struct {
	Path     string // from the top of the workspace
	Status   workspace.Status
	IsFolder bool
	// Read returns the new content. It is nil for a folder, and for a deleted file.
	Read func() ([]byte, error)
}

// A Dependency is the part that a file plays in a check.
type Dependency struct {
	// Kinds are the names in [workspace.Options.Unprotect] that cover the file, the
	// most fitting first.
	Kinds []string
	// InSource means that existing tests have changed in a file that also holds the
	// code under test, as in Rust. Such a file cannot be taken back.
	InSource bool
}
