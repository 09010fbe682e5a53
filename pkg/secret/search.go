package secret

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// The search for files with secrets goes level by level, and stops after this many names.
const maxNamesSearched = 20_000

// skippedFolders hold dependencies and caches, which are not searched for secrets.
var skippedFolders = []string{".git", "node_modules", "vendor", "target", ".venv", "venv", "site-packages", "__pycache__", ".cache"}

// A fileKind says, by a file's name, what it may tell of secrets.
type fileKind int

const (
	ordinaryFile fileKind = iota
	revealedFile
	dotenvExample
	settingsExample
	dotenvFile
	keyFile
	settingsFile
)

func kindOfFile(name string, reveal []string) fileKind {
	base := path.Base(name)
	isExample := isExample(name)
	switch {
	case isRevealed(reveal, name):
		return revealedFile
	case isExample && strings.Contains(base, "env"):
		return dotenvExample
	case isExample && isSettings(withoutExample(name)):
		return settingsExample
	case IsDotenv(name), base == ".npmrc", base == ".pypirc":
		return dotenvFile
	case isKeyFile(name) && !mayHoldFakeSecrets(name):
		return keyFile
	case isSettings(name):
		return settingsFile
	}
	return ordinaryFile
}

// A candidate is a file that may tell of secrets.
type candidate struct {
	name string
	kind fileKind
}

// A search finds the candidates below a folder. It is repeated around every call of a tool, so it
// lists again only the folders that have changed.
type search struct {
	dir      string
	reveal   []string
	listings map[string]listing
}

// A listing is what one folder held.
type listing struct {
	info       fs.FileInfo // nil if the listing is not to be used again
	names      int
	candidates []candidate
	subfolders []string
}

func (s *search) candidates() (found []candidate) {
	listings := make(map[string]listing, len(s.listings))
	seen := 0
	for queue := []string{"."}; len(queue) > 0 && seen < maxNamesSearched; queue = queue[1:] {
		folder := s.list(queue[0])
		listings[queue[0]] = folder
		seen += folder.names
		found = append(found, folder.candidates...)
		queue = append(queue, folder.subfolders...)
	}
	s.listings = listings
	return found
}

func (s *search) list(folder string) (now listing) {
	dir := filepath.Join(s.dir, folder)
	info, err := os.Stat(dir)
	if err != nil {
		return listing{}
	}
	if earlier := s.listings[folder]; isUnchanged(earlier.info, info) {
		return earlier
	}
	// Another change within one tick of the file system's clock would leave the date as it is.
	const tick = 20 * time.Millisecond
	if time.Since(info.ModTime()).Abs() > tick {
		now.info = info
	}
	entries, _ := os.ReadDir(dir) // what we cannot read, a tool cannot either
	now.names = len(entries)
	for _, entry := range entries {
		name := path.Join(folder, entry.Name())
		if entry.IsDir() {
			if !slices.Contains(skippedFolders, entry.Name()) {
				now.subfolders = append(now.subfolders, name)
			}
		} else if kind := kindOfFile(name, s.reveal); kind != ordinaryFile {
			now.candidates = append(now.candidates, candidate{name, kind})
		}
	}
	return now
}

// isUnchanged compares two states of a path. Either is nil if there was nothing.
func isUnchanged(before, now fs.FileInfo) bool {
	if before == nil || now == nil {
		return before == now
	}
	if !os.SameFile(before, now) || before.Mode() != now.Mode() {
		return false
	}
	return before.Size() == now.Size() && before.ModTime().Equal(now.ModTime())
}
