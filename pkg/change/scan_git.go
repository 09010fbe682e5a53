package change

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/gitdir"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/mirror"
	"agentctl/pkg/internal/tempdir"
	"agentctl/pkg/internal/tree"
)

// These are the first names of the paths in a folder of git's.
var (
	stateFiles     = []string{"HEAD", "index", "packed-refs", "refs", "reftable", "shallow"}
	settingsFiles  = []string{"config", "config.worktree", "hooks"}
	operationFiles = []string{
		"AUTO_MERGE", "CHERRY_PICK_HEAD", "MERGE_AUTOSTASH", "MERGE_HEAD", "MERGE_MODE", "MERGE_MSG", "MERGE_RR",
		"REBASE_HEAD", "REVERT_HEAD", "SQUASH_MSG", "rebase-apply", "rebase-merge", "sequencer",
	}
)

func firstName(name string) string {
	first, _, _ := strings.Cut(name, "/")
	return first
}

// isState reports whether a path in a folder of git's is needed to read its [git.State].
func isState(name string) bool {
	return slices.Contains(stateFiles, firstName(name)) || name == "logs/refs/stash" || strings.HasPrefix(name, "sharedindex.")
}

// scanRepositories adds to found what was done to each repository in the copy.
func (p *privateCopy) scanRepositories(ctx context.Context, diff mirror.Diff, found *scan) error {
	if !slices.ContainsFunc(diff.Changes, tree.Change.InGit) {
		return nil
	}
	var dotGits []string
	for name, entry := range p.Originals {
		if entry.Class == tree.Git && path.Base(name) == ".git" {
			dotGits = append(dotGits, name)
		}
	}
	slices.Sort(dotGits)
	for _, dotGit := range dotGits {
		err := p.scanRepository(ctx, dotGit, diff, found)
		if ctx.Err() != nil {
			return ctx.Err()
		} else if err != nil {
			found.faults = append(found.faults, fmt.Sprintf("the state of %s cannot be read: %v", dotGit, err))
		}
	}
	for _, change := range diff.Changes {
		if change.New.Class == tree.Git && path.Base(change.Path) == ".git" && !change.Old.Exists() {
			if old := p.movedFrom(change.Path, dotGits, diff.Now); old != "" {
				const why = "the repository in %s cannot be moved to %s, as its settings and hooks would stay behind; move it back"
				found.faults = append(found.faults, fmt.Sprintf(why, path.Dir(old), path.Dir(change.Path)))
			}
			if err := p.scanNewRepository(ctx, change.Path, found); err != nil {
				return err
			}
		}
	}
	return nil
}

// movedFrom returns the one of dotGits that is gone and has become the new dotGit, or "". A move
// keeps the dates of files, which no clone or `git init` does.
func (p *privateCopy) movedFrom(dotGit string, dotGits []string, now tree.Entries) string {
	for name, entry := range now {
		inside, isInside := strings.CutPrefix(name, dotGit+"/")
		if !isInside || !entry.IsFile() {
			continue
		}
		for _, old := range dotGits {
			was := p.Original(path.Join(old, inside))
			if !now[old].Exists() && was.IsFile() && was.Modified == entry.Modified {
				return old
			}
		}
	}
	return ""
}

// gitDirOf returns the git folder that dotGit was, or pointed to, when the copy was made.
func (p *privateCopy) gitDirOf(dotGit string) string {
	if p.Original(dotGit).Mode.IsDir() {
		return dotGit
	}
	pointer, _ := p.Store.Read(p.Original(dotGit)) // a pointer that is lost leads nowhere
	target, _ := gitdir.ParsePointer(filepath.Join(p.Top, path.Dir(dotGit)), string(pointer))
	inside, _ := fsutil.Below(p.Top, target)
	return inside
}

func (p *privateCopy) scanRepository(ctx context.Context, dotGit string, diff mirror.Diff, found *scan) error {
	top := path.Dir(dotGit)
	dir := p.gitDirOf(dotGit)
	if !diff.Now[dotGit].Exists() || !diff.Now[dir+"/HEAD"].IsFile() {
		// A submodule's pointer goes with its folder. A history is never deleted.
		if pointer := p.Original(dotGit); pointer.IsFile() && top != "." && !diff.Now[dotGit].Exists() {
			found.Files = append(found.Files, tree.Change{Path: dotGit, Old: pointer})
		} else if p.Original(dir + "/HEAD").Exists() {
			found.left[dotGit] = true
		}
		return nil
	}
	var operation []tree.Change
	hasMoved := false
	for _, change := range diff.Changes {
		name, inside := strings.CutPrefix(change.Path, dir+"/")
		switch {
		case !inside:
		case slices.Contains(settingsFiles, firstName(name)):
			if !p.IsAsCopied(change) {
				found.left[path.Join(dotGit, firstName(name))] = true
			}
		case slices.Contains(operationFiles, firstName(name)) && !change.New.IsLink():
			operation = append(operation, change)
		case isState(name):
			hasMoved = true
		}
	}
	if len(operation) == 1 && path.Base(operation[0].Path) == "AUTO_MERGE" { // a finished merge or `stash pop` leaves it
		operation = nil
	}
	if !hasMoved && len(operation) == 0 {
		return nil
	}
	r := history.Repository{Top: git.Name(top)}
	operation, err := p.read(ctx, operation)
	if err != nil {
		return err
	}
	for _, change := range operation {
		change.Path = strings.TrimPrefix(change.Path, dir+"/")
		r.Operation = append(r.Operation, change)
	}
	return p.compareStates(ctx, r, dir, diff.Now, found)
}

// compareStates fills in r, and adds it to found. Git runs in scratch folders that have the
// original's settings, and so obeys none that the model wrote.
func (p *privateCopy) compareStates(ctx context.Context, r history.Repository, dir string, now tree.Entries, found *scan) error {
	scratch, remove, err := tempdir.Make()
	if err != nil {
		return err
	}
	defer remove() //nolint:errcheck // a later run removes it
	original, _ := git.At(filepath.Join(p.Top, string(r.Top)))
	old := p.Git.In(filepath.Join(scratch, "old"))
	current := p.Git.In(filepath.Join(scratch, "new"))
	old.Alternates = []string{filepath.Join(original.Common, "objects"), p.Objects(dir + "/objects")}
	current.Alternates = old.Alternates
	if err := p.writeStates(old.GitDir, current.GitDir, dir, now); err != nil {
		return err
	}
	before, err := old.State(ctx)
	if err != nil {
		return err
	}
	after, err := current.State(ctx)
	if err != nil {
		return err
	}
	r.Change = git.Compare(before, after)
	if r.IsEmpty() && len(r.Operation) == 0 {
		return nil
	}
	if r.Objects, err = storePack(ctx, p.Store, current, before, r); err != nil {
		return err
	}
	versions, err := current.NewVersions(ctx, before, r.Change)
	if err != nil {
		return err
	}
	stashed, err := current.StashVersions(ctx, before, r.Stashed)
	if err != nil {
		return err
	}
	if r.LFS, err = p.newLFS(dir, original, slices.Concat(versions, stashed)); err != nil {
		return err
	}
	found.stashed = append(found.stashed, stashed...)
	found.sideBranches = append(found.sideBranches, current.SideBranches(ctx, before, after)...)
	found.addRepository(r, versions)
	return nil
}

func (s *scan) addRepository(r history.Repository, versions []git.Version) {
	s.Repositories = append(s.Repositories, r)
	for _, version := range versions {
		if version.Path != "" {
			version.Path = path.Join(string(r.Top), version.Path)
		}
		s.versions = append(s.versions, version)
	}
}

// writeStates makes two git folders without objects: old as dir was when it was copied, and current
// as it is now.
func (p *privateCopy) writeStates(old, current, dir string, now tree.Entries) error {
	files := map[string][]byte{}
	for name, entry := range p.Originals {
		inside, found := strings.CutPrefix(name, dir+"/")
		isNeeded := found && (isState(inside) || inside == "config")
		if !isNeeded || !entry.Mode.IsRegular() {
			continue
		}
		content, err := p.Store.Read(entry)
		if err != nil {
			return err
		}
		files[filepath.Join(old, inside)] = content
	}
	files[filepath.Join(current, "config")] = files[filepath.Join(old, "config")]
	for name, entry := range now {
		inside, found := strings.CutPrefix(name, dir+"/")
		if !found || !entry.Mode.IsRegular() || !isState(inside) {
			continue
		}
		content, err := p.Root().ReadFile(name)
		if err != nil {
			return err
		}
		files[filepath.Join(current, inside)] = content
	}
	for _, gitDir := range []string{old, current} { // git knows its folder by these two
		files[filepath.Join(gitDir, "objects", ".keep")] = nil
		files[filepath.Join(gitDir, "refs", ".keep")] = nil
	}
	for name, content := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			return err
		}
		if err := os.WriteFile(name, content, 0o600); err != nil {
			return err
		}
	}
	return nil
}

// storePack keeps the objects that r needs and a repository in the state before lacks.
func storePack(
	ctx context.Context, store *tree.Store, from git.Command, before git.State, r history.Repository,
) (pack tree.Entry, err error) {
	var named []string
	for _, change := range r.Operation {
		text, _ := store.Read(change.New) // a folder names nothing
		for word := range strings.FieldsSeq(string(text)) {
			if len(word) >= 40 && git.IsHex(word) {
				named = append(named, word)
			}
		}
	}
	var content bytes.Buffer
	if err := from.Pack(ctx, &content, before, r.Change, named); err != nil {
		return pack, err
	}
	pack.Class = tree.Git
	return pack, store.Put(&pack, content.Bytes())
}

// newLFS keeps the content that versions point to, if only the copy has it.
func (p *privateCopy) newLFS(dir string, original git.Repository, versions []git.Version) (files []tree.Change, err error) {
	for _, version := range versions {
		_, rest, _ := strings.Cut(string(version.Content[:min(len(version.Content), 200)]), "\noid sha256:")
		id, _, _ := strings.Cut(rest, "\n")
		if len(id) != 64 || !git.IsHex(id) {
			continue
		}
		name := path.Join(id[:2], id[2:4], id)
		if _, err := os.Stat(filepath.Join(original.Common, lfsObjects, name)); err == nil {
			continue
		}
		content, err := fs.ReadFile(p.Root().FS(), path.Join(dir, lfsObjects, name))
		if err != nil { // it was never fetched
			continue
		}
		file := tree.Change{Path: name, New: tree.Entry{Class: tree.Object, Mode: 0o644}}
		if err := p.Store.Put(&file.New, content); err != nil {
			return nil, err
		}
		if !strings.HasPrefix(id, fmt.Sprintf("%x", file.New.Sum)) {
			return nil, fmt.Errorf("the LFS content of %s is damaged", version.Path)
		}
		files = append(files, file)
	}
	return files, nil
}

const lfsObjects = "lfs/objects"

// scanNewRepository adds, as files, a repository that the model made or checked out.
// It gets a .git folder of its own, without hooks or any setting that could run code.
func (p *privateCopy) scanNewRepository(ctx context.Context, dotGit string, found *scan) error {
	repository, exists := git.At(filepath.Join(p.Dir, path.Dir(dotGit)))
	dir, inside := fsutil.Below(p.Dir, repository.Dir)
	if !exists || !inside || repository.Dir != repository.Common {
		found.left[dotGit] = true
		return nil
	}
	var files []tree.Change
	err := tree.Folder{Root: p.Root()}.Walk(ctx, dir, tree.Git, func(name string, entry tree.Entry) error {
		if !isHistoryFile(strings.TrimPrefix(name, dir+"/")) || entry.IsLink() {
			return fs.SkipDir
		}
		files = append(files, tree.Change{Path: name, New: entry})
		return nil
	})
	if err != nil {
		return err
	}
	if files, err = p.read(ctx, files); err != nil {
		return found.noteUnreadable(err)
	}
	config := tree.Change{Path: dotGit + "/config", New: tree.Entry{Class: tree.Git, Mode: 0o644}}
	settings := gitdir.Harmless(git.Read(filepath.Join(repository.Dir, "config")))
	if err := p.Store.Put(&config.New, []byte(settings)); err != nil {
		return err
	}
	folder := tree.Change{Path: dotGit, New: tree.Entry{Class: tree.Git, Mode: fs.ModeDir | 0o755}}
	found.Files = append(found.Files, config, folder)
	for _, file := range files {
		file.Path = dotGit + strings.TrimPrefix(file.Path, dir)
		found.Files = append(found.Files, file)
	}
	return nil
}

// isHistoryFile reports whether a path in a new git folder is part of its history, rather than a
// setting or a hook.
func isHistoryFile(name string) bool {
	isHistory := slices.Contains([]string{"objects", "logs", "lfs"}, firstName(name)) && name != "objects/info/alternates"
	return (isState(name) || isHistory) && path.Ext(name) != ".lock"
}

// stagedPaths returns the paths that the repositories' indexes gain or change.
func stagedPaths(repositories []history.Repository) (names []string) {
	for _, r := range repositories {
		for _, update := range r.Index {
			if update.New != "" {
				names = append(names, path.Join(string(r.Top), string(update.Name)))
			}
		}
	}
	return names
}
