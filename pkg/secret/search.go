package secret

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/gitdir"
	"agentctl/pkg/internal/ignore"
)

// The search for files with secrets goes level by level, until it has seen this many names.
const (
	maxProjectNames = 1_000_000 // in the folders of a repository that git does not ignore
	maxOtherNames   = 20_000    // elsewhere, as in build output or a home folder
)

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
	subfolders []place
}

// A place is a folder to search.
type place struct {
	name      string
	inProject bool         // it is in a repository, and not ignored
	rules     ignore.Rules // of the .gitignore files above it
}

func (s *search) candidates() (found []candidate) {
	listings := make(map[string]listing, len(s.listings))
	projectNamesLeft, otherNamesLeft := maxProjectNames, maxOtherNames
	_, inRepository := gitdir.Top(s.dir)
	top := place{name: ".", inProject: inRepository}
	for queue := []place{top}; len(queue) > 0; queue = queue[1:] {
		next := queue[0]
		namesLeft := &otherNamesLeft
		if next.inProject {
			namesLeft = &projectNamesLeft
		}
		if *namesLeft <= 0 {
			continue
		}
		folder := s.list(next)
		listings[next.name] = folder
		*namesLeft -= folder.names
		found = append(found, folder.candidates...)
		queue = append(queue, folder.subfolders...)
	}
	s.listings = listings
	return found
}

func (s *search) list(folder place) (now listing) {
	dir := filepath.Join(s.dir, folder.name)
	info, err := os.Stat(dir)
	if err != nil {
		return listing{}
	}
	if earlier := s.listings[folder.name]; isUnchanged(earlier.info, info) {
		return earlier
	}
	// Another change within one tick of the file system's clock would leave the date as it is.
	const tick = 20 * time.Millisecond
	if time.Since(info.ModTime()).Abs() > tick {
		now.info = info
	}
	entries, _ := os.ReadDir(dir) // what we cannot read, a tool cannot either
	now.names = len(entries)
	if folder.inProject && slices.ContainsFunc(entries, isGitignore) {
		folder.rules = folder.rules.With(folder.name, readGitignore(dir))
	}
	for _, entry := range entries {
		name := path.Join(folder.name, entry.Name())
		if entry.IsDir() {
			if !slices.Contains(skippedFolders, entry.Name()) {
				inProject := folder.inProject && !folder.rules.Ignores(name, true)
				now.subfolders = append(now.subfolders, place{name, inProject, folder.rules})
			}
		} else if kind := kindOfFile(name, s.reveal); kind != ordinaryFile {
			now.candidates = append(now.candidates, candidate{name, kind})
		}
	}
	return now
}

func isGitignore(entry fs.DirEntry) bool { return entry.Name() == ".gitignore" }

func readGitignore(dir string) string {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return ""
	}
	defer root.Close()
	return fsutil.ReadSmall(root, ".gitignore")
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
