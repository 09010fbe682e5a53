package mirror

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/tree"
)

// Switch turns s into what its folder would be as a clean checkout of commit on branch, with the
// same ignored files. The folder is only read: the files that differ are written to the empty
// folder spare, and copies take them from there. Dropped names files in .git to leave out.
func (s *Source) Switch(ctx context.Context, r git.Repository, spare, branch, commit string, dropped []string) error {
	isUnusable := func(name string) bool { return s.Entries[name].Class != tree.Plain || !s.Entries[name].IsFile() }
	checkout, err := s.Git.Checkout(ctx, r, spare, branch, commit, isUnusable)
	if err != nil {
		return err
	}
	s.survey = nil
	s.tracked = func(name string) bool {
		return tree.Holds(checkout.Files, name) || tree.Holds(checkout.Submodules, name)
	}
	for _, name := range dropped {
		delete(s.Entries, ".git/"+name)
	}
	ignoreFiles := s.ignoreFiles()
	s.dropUntracked(checkout)
	if err := s.takeFrom(ctx, spare); err != nil {
		return err
	}
	s.dropOrphans()
	if !maps.Equal(ignoreFiles, s.ignoreFiles()) {
		if err := s.keepIgnoring(ctx, r, spare); err != nil {
			return err
		}
	}
	for _, name := range checkout.Submodules { // git shows one without a folder as deleted
		for ; name != "." && !s.Entries[name].Exists(); name = path.Dir(name) {
			s.Entries[name] = tree.Entry{Class: tree.Plain, Mode: fs.ModeDir | 0o755}
		}
	}
	return nil
}

func (s *Source) ignoreFiles() tree.Entries {
	files := tree.Entries{}
	for name, entry := range s.Entries {
		if path.Base(name) == ".gitignore" {
			files[name] = entry
		}
	}
	return files
}

// keepIgnoring adds every ignored path to the copy's info/exclude. The branch has other .gitignore
// files, under which `git add -A` could commit a file such as .env.
func (s *Source) keepIgnoring(ctx context.Context, r git.Repository, spare string) error {
	literal := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?", "\r", "?")
	var patterns strings.Builder
	for name, entry := range s.Entries {
		if entry.IsIgnored() {
			patterns.WriteString("\n/" + literal.Replace(name))
		}
	}
	s.Rules.Excludes["."] += patterns.String()
	info := filepath.Join(spare, ".git", "info")
	if err := os.Mkdir(info, 0o700); err != nil {
		return err
	}
	text := git.Read(filepath.Join(r.Common, "info", "exclude")) + patterns.String() + "\n"
	if err := os.WriteFile(filepath.Join(info, "exclude"), []byte(text), 0o600); err != nil {
		return err
	}
	return s.takeFrom(ctx, spare)
}

// dropUntracked removes what the commit lacks and git does not ignore, with the folders that this empties.
func (s *Source) dropUntracked(checkout git.Checkout) {
	stays := func(name string) bool {
		if s.Entries[name].IsIgnored() || fsutil.Within(name, ".git") {
			return true
		}
		if _, isTracked := slices.BinarySearch(checkout.Files, name); isTracked {
			return true
		}
		return slices.ContainsFunc(checkout.Submodules, func(module string) bool { return fsutil.Within(name, module) })
	}
	isInUse := map[string]bool{} // the folders in which something stays
	for _, name := range slices.Backward(slices.Sorted(maps.Keys(s.Entries))) {
		if isInUse[name] || stays(name) {
			isInUse[path.Dir(name)] = true
		} else {
			delete(s.Entries, name)
		}
	}
}

// takeFrom makes the files in dir replace the source's files of the same names.
func (s *Source) takeFrom(ctx context.Context, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return tree.Folder{Root: root}.Walk(ctx, ".", tree.Plain, func(name string, entry tree.Entry) error {
		if fsutil.Within(name, ".git") {
			entry.Class = tree.Git
		}
		present := s.Entries[name]
		switch {
		case s.Omit[name]:
		case entry.IsFile():
			s.Entries[name] = entry
			s.grafts[name] = filepath.Join(dir, name)
		case !present.Mode.IsDir() || present.Class != entry.Class:
			s.Entries[name] = entry
		}
		return nil
	})
}

// dropOrphans removes what was in a folder that is gone, or has become a file.
func (s *Source) dropOrphans() {
	for _, name := range slices.Sorted(maps.Keys(s.Entries)) {
		if folder := path.Dir(name); folder != "." && !s.Entries[folder].Mode.IsDir() {
			delete(s.Entries, name)
		}
	}
}
