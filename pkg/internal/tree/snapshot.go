package tree

import (
	"maps"
	"path"
	"sync"
)

// A Snapshot is the state of a folder.
type Snapshot struct {
	Entries
	Rules Rules
	Deep  bool // it lists what is in ignored folders
	// Skipped holds the paths that were left out, and Entered the ignored
	// folders that were listed for what is wanted in them.
	Skipped, Entered map[string]bool
	// Closed holds the folders that could not be read, or not in full.
	Closed map[string]bool
}

func newSnapshot(size int) Snapshot {
	return Snapshot{
		Entries: make(Entries, size),
		Rules:   Rules{Prefix: ".", Excludes: map[string]string{}, Ignores: map[string]string{}},
		Skipped: map[string]bool{},
		Entered: map[string]bool{},
		Closed:  map[string]bool{},
	}
}

// Equal reports whether s can stand in for other as a stored snapshot.
func (s Snapshot) Equal(other Snapshot) bool {
	if s.Deep != other.Deep || !s.Rules.equal(other.Rules) {
		return false
	}
	if !maps.Equal(s.Skipped, other.Skipped) || !maps.Equal(s.Entered, other.Entered) || !maps.Equal(s.Closed, other.Closed) {
		return false
	}
	return maps.EqualFunc(s.Entries, other.Entries, func(a, b Entry) bool {
		// The store's hard link to one of git's objects changes that object's stamp.
		return a == b || a.Class == Object && a.Blob == b.Blob
	})
}

// Hides reports whether a path lies in a closed folder, so that s cannot tell whether it exists.
func (s Snapshot) Hides(name string) bool {
	for len(s.Closed) > 0 && name != path.Dir(name) {
		name = path.Dir(name)
		if s.Closed[name] {
			return true
		}
	}
	return false
}

// IgnoredFunc returns a function that reports whether git ignores a path, which need not
// exist. The function parses each .gitignore once, and is safe for concurrent use.
func (s Snapshot) IgnoredFunc() func(name string) bool {
	var mu sync.Mutex
	matches := s.Rules.Matcher()
	return func(name string) bool {
		if entry := s.Entries[name]; entry.Exists() {
			return entry.IsIgnored()
		}
		mu.Lock()
		defer mu.Unlock()
		return matches(name)
	}
}
