package tree

import (
	"maps"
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
}

func newSnapshot(size int) Snapshot {
	return Snapshot{
		Entries: make(Entries, size),
		Rules:   Rules{Prefix: ".", Excludes: map[string]string{}, Ignores: map[string]string{}},
		Skipped: map[string]bool{},
		Entered: map[string]bool{},
	}
}

// Equal reports whether s can stand in for other as a stored snapshot.
func (s Snapshot) Equal(other Snapshot) bool {
	if s.Deep != other.Deep || !s.Rules.equal(other.Rules) {
		return false
	}
	if !maps.Equal(s.Skipped, other.Skipped) || !maps.Equal(s.Entered, other.Entered) {
		return false
	}
	return maps.EqualFunc(s.Entries, other.Entries, func(a, b Entry) bool {
		// The store's hard link to one of git's objects changes that object's stamp.
		return a == b || a.Class == Object && a.Blob == b.Blob
	})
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
