package workspace

import "iter"

// A Judge knows which files decide whether checks pass. Package judge has one.
type Judge interface {
	// Study reads lines of shell against the files of the folder dir, as they were before a run.
	Study(lines []string, dir string, before Files) Ruling
	// IsDependency reports whether a file is part of an installed dependency.
	IsDependency(path string) bool
}

// Files are those of a workspace at one time, by their paths from its top.
type Files interface {
	Paths() iter.Seq[string]
	Has(path string) bool
	ReadFile(path string) ([]byte, error)
}

// A Ruling says what one run must leave alone. It is safe for concurrent use.
type Ruling interface {
	// Kinds names the kinds of file that it protects.
	Kinds() []string
	// Reads reports whether it judges an edit of the file by what the file held.
	Reads(path string) bool
	// Objections is given all of a run's edits, since one may excuse another.
	Objections([]Edit) []Objection
}

// An Edit is a change that a run has made, or is about to.
type Edit struct {
	Path     string
	Status   Status
	IsFolder bool // only new ones are listed
	Ignored  bool
	// Bulk means that it is in an ignored folder, such as one that a build fills.
	Bulk bool
	// Resembles means that the size is as it was, and the old content unknown.
	Resembles bool
	// Read returns the new content. It is nil if there is none, or it is not known yet.
	Read func() ([]byte, error)
}

// An Objection is to one Edit.
type Objection struct {
	Path string
	Why  string // follows the path, as "is an existing test; change other files"
	// Kinds are the names in Options.Unprotect that lift it, besides a glob.
	Kinds []string
	// Unprotect is the value to advise; if it is empty, no value would help.
	Unprotect string
	// Product marks a file that honest work leaves behind too, but that a check must
	// build for itself. It is removed before the check, and nobody is blamed.
	Product bool
}
