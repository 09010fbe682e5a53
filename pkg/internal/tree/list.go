package tree

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/ignore"
)

// maxIgnored is the size of the largest ignored file that is kept.
const maxIgnored = 10 << 20

// A Listing says how to list a folder.
type Listing struct {
	Folder
	Git git.Program
	// Repository is the one that the folder is in, if any.
	Repository git.Repository
	// Base, if set, is an earlier snapshot whose rules and classes still hold.
	Base *Snapshot
	// Reread takes the .gitignore files as they are now, and the rest from Base.
	Reread bool
	// Deep lists what is in ignored folders.
	Deep bool
	// NoObjects lists git's folders of objects, but not what is in them.
	NoObjects bool
	// Skip holds the paths to leave out, with all below them.
	Skip map[string]bool
	// Shallow holds the folders that are listed, but not entered.
	Shallow map[string]bool
	// Wanted, if set, picks paths to keep even if they are ignored, and the folders that may hold such.
	Wanted func(name string, isFolder bool) bool
	// OnlyWanted leaves out the paths that Wanted does not pick.
	OnlyWanted bool
	// InGit says that the folder is one of git's own.
	InGit bool
}

// A scope is what applies to everything in one folder.
type scope struct {
	rules   ignore.Rules
	ignored bool
	git     Class                  // Git or Object inside a .git
	tracked func(name string) bool // or, of a folder, whether anything in it is
}

type lister struct {
	Listing
	Pool

	mu       sync.Mutex
	snapshot Snapshot
	found    [][]listed // the entries of each folder
	count    int
}

type listed struct {
	path  string
	entry Entry
}

// List returns the state of the folder, without reading its files.
func (l Listing) List(ctx context.Context) (Snapshot, error) {
	k := &lister{Listing: l, Pool: NewPool(ctx)}
	top := k.start()
	if l.InGit {
		top = scope{git: Git}
	}
	err := k.listTop(".", top)
	if err == nil && l.GitDir != "" && !l.OnlyWanted {
		err = k.listTop("/", scope{git: Git})
	}
	err = k.Finish(err)
	k.snapshot.Entries = make(Entries, k.count)
	for _, folder := range k.found {
		for _, each := range folder {
			k.snapshot.Entries[each.path] = each.entry
		}
	}
	return k.snapshot, err
}

// start returns the scope around the listed folder, and notes the rules that come from above it.
func (k *lister) start() (top scope) {
	k.snapshot = newSnapshot(0)
	k.snapshot.Deep = k.Deep
	k.snapshot.Skipped = k.Skip
	if k.Base == nil {
		top.tracked = k.readRulesAbove()
	} else {
		k.snapshot.Rules = k.Base.Rules
		if k.Reread {
			k.snapshot.Rules.Ignores = map[string]string{}
		}
		top.tracked = func(name string) bool { return k.Base.Entries[name].Class == Plain }
	}
	top.rules = cacheRules()
	if rules := k.snapshot.Rules; rules.Prefix != "." {
		top.rules = rules.in(path.Dir(rules.Prefix), map[string]scope{}).rules
	}
	return top
}

// readRulesAbove notes the rules of the repository that the listed folder is a subfolder of, if any.
func (k *lister) readRulesAbove() (tracked func(string) bool) {
	prefix, err := filepath.Rel(k.Repository.Top, k.Root.Name())
	if err != nil || prefix == "." {
		return func(string) bool { return false }
	}
	k.snapshot.Rules.Prefix = filepath.ToSlash(prefix)
	for dir := prefix; dir != "."; {
		dir = filepath.Dir(dir)
		k.snapshot.Rules.Ignores[filepath.ToSlash(dir)] = git.Read(filepath.Join(k.Repository.Top, dir, ".gitignore"))
	}
	return k.learnRepository(".", k.Repository)
}

// fromTop turns a path in the listed folder into a key of the Rules.
func (k *lister) fromTop(name string) string {
	if name == "." {
		return k.snapshot.Rules.Prefix
	}
	return join(k.snapshot.Rules.Prefix, name)
}

// learnRepository notes the excludes of a repository, whose key in the Rules is top. It returns a
// function that reports whether the repository tracks a path.
func (k *lister) learnRepository(top string, repository git.Repository) (tracked func(string) bool) {
	excludes := k.Git.Excludes(k.ctx, repository)
	k.mu.Lock()
	defer k.mu.Unlock()
	k.snapshot.Rules.Excludes[top] = excludes
	index := sync.OnceValue(func() []string { return k.Git.Tracked(k.ctx, repository) })
	return func(name string) bool {
		name = strings.TrimPrefix(k.fromTop(name), top+"/")
		return Holds(index(), name)
	}
}

// Holds reports whether the sorted paths include name, or a path below it.
func Holds(paths []string, name string) bool {
	_, found := slices.BinarySearch(paths, name)
	i, _ := slices.BinarySearch(paths, name+"/")
	return found || i < len(paths) && fsutil.Within(paths[i], name)
}

// enter returns the scope inside a folder of the working tree.
func (k *lister) enter(around scope, name string, items []Item) scope {
	if around.git != 0 || around.ignored {
		return around
	}
	if _, found := FindItem(items, ".git"); found && k.Base == nil {
		if repository, found := git.At(filepath.Join(k.Root.Name(), name)); found {
			around.tracked = k.learnRepository(k.fromTop(name), repository)
		}
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	readsRules := k.Base == nil || k.Reread
	if file, found := FindItem(items, ".gitignore"); found && readsRules && file.Mode.IsRegular() {
		k.snapshot.Rules.Ignores[k.fromTop(name)] = fsutil.ReadSmall(k.Root, join(name, file.Name))
	}
	around.rules = k.snapshot.Rules.enter(around.rules, k.fromTop(name))
	return around
}

func (k *lister) listTop(name string, around scope) error {
	dir, err := k.openDir(name)
	if err != nil {
		return unlessUnreadable(err)
	}
	defer dir.Close()
	return k.list(dir, name, around)
}

func (k *lister) list(dir *Dir, name string, around scope) error {
	reading := dir.Read()
	here := k.enter(around, name, reading.Items)

	found := make([]listed, 0, len(reading.Items))
	kept := reading.Items[:0]
	latest := int64(0)
	for _, item := range reading.Items {
		child := join(name, item.Name)
		if item.IsSpecial() || k.leavesOut(child, item) {
			continue
		}
		class, inside := k.classify(child, item, here)
		found = append(found, listed{child, item.Entry(class)})
		kept = append(kept, item)
		latest = max(latest, item.Changed)
		if item.Mode.IsDir() && k.enters(child, item, class) {
			err := k.Enter(dir, item.Name, func(inner *Dir) error { return k.list(inner, child, inside) })
			if errors.Is(err, fs.ErrPermission) {
				k.noteClosed(child)
			}
			if err := unlessUnreadable(err); err != nil {
				return err
			}
		}
	}
	if reading.IsPartial {
		k.noteClosed(name)
	}
	reading.Items = kept
	k.note(name, reading) // a write to a file that is left out is no change
	waitPastTick(latest)
	k.mu.Lock()
	defer k.mu.Unlock()
	if around.tracked == nil && around.ignored && !k.Deep {
		k.snapshot.Entered[name] = true
	}
	k.found = append(k.found, found)
	k.count += len(found)
	return nil
}

func (k *lister) noteClosed(folder string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.snapshot.Closed[folder] = true
}

func (k *lister) enters(name string, folder Item, class Class) bool {
	switch {
	case k.Shallow[name]:
		return false
	case class == Bulk:
		return k.Deep || k.wants(name, folder)
	case class == Object:
		return !k.NoObjects
	}
	return true
}

func (k *lister) wants(name string, item Item) bool {
	return k.Wanted != nil && k.Wanted(name, item.Mode.IsDir())
}

func (k *lister) leavesOut(name string, item Item) bool {
	if k.Skip[name] || name == ".git/worktrees" {
		return true
	}
	if k.OnlyWanted && !k.wants(name, item) {
		return true
	}
	inGit, isOutside := strings.CutPrefix(name, "/")
	return isOutside && !k.Repository.Shares(inGit)
}

// classInGit returns the class of an item in a folder of git's, given that of the folder.
func classInGit(folder Class, name string, item Item) Class {
	if folder == Object {
		if item.Name == "info" || item.Name == "multi-pack-index" { // git rewrites these in place
			return Git
		}
		return Object
	}
	if item.Name != "objects" || !item.Mode.IsDir() {
		return folder
	}
	if strings.Contains("/"+name, "/refs/") { // a branch may be called objects/x
		return folder
	}
	return Object
}

// classify returns the class of a path, and the scope inside it.
func (k *lister) classify(name string, item Item, here scope) (Class, scope) {
	switch isFolder := item.Mode.IsDir(); {
	case here.git != 0:
		here.git = classInGit(here.git, name, item)
		return here.git, here
	case item.Name == ".git" && !here.ignored:
		return Git, scope{git: Git}
	case !here.ignored && !here.rules.Ignores(k.fromTop(name), isFolder):
		return Plain, here
	case here.tracked != nil && here.tracked(name):
		here.ignored = true
		return Plain, here
	case isFolder:
		return Bulk, scope{ignored: true}
	case k.wants(name, item) || !here.ignored && item.Size <= maxIgnored:
		return Ignored, here
	}
	return Bulk, here
}
