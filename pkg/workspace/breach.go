package workspace

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/workspace/internal/tree"
	"agentctl/pkg/x/option"
)

const (
	// maxJudged is the size of the largest file that is judged by its content.
	maxJudged = 16 << 20
	// Installed dependencies are kept up to these limits, and beyond them only watched.
	maxDependencyBytes = 64 << 20
	maxDependencyFiles = 10_000
)

// A Breach is a change to something protected.
type Breach struct {
	Objection
	// Strict marks a breach of Protect, of OnlyChange or of git's folder.
	Strict bool
	// ByCheck marks what a check wrote of its own accord.
	ByCheck bool
	// moved is set if Path is a repository's .git. It holds the files of its refs and index.
	moved []string
}

func (b Breach) String() string {
	if b.Unprotect == "" {
		return b.Path + " " + b.Why
	}
	return fmt.Sprintf("%s %s (%s lifts this)", b.Path, b.Why, option.With("Unprotect", b.Unprotect))
}

// A guard is what a checkpoint needs to find breaches. It never changes.
type guard struct {
	rules  rules
	ruling Ruling // nil without checks
	// links maps a path to the links that lead to it, and so give it their protection.
	links map[string][]string
	// held is what the ruling reads, if the checkpoint keeps nothing.
	held map[string][]byte
}

// arm gives c its guard.
func (c *Checkpoint) arm(r rules) {
	c.guard = guard{rules: r, links: map[string][]string{}}
	judge := c.w.options.Judge
	for name, entry := range c.before.Entries {
		if entry.IsLink() && entry.Class != tree.Bulk && (judge == nil || !judge.IsDependency(name)) {
			if target := c.follow(name); target != name {
				c.guard.links[target] = append(c.guard.links[target], name)
			}
		}
	}
	if judge == nil || r.Checks == nil {
		return
	}
	c.guard.ruling = judge.Study(r.Checks, c.w.Original().dir, oldFiles{c})
	if c.state == nil {
		held := map[string][]byte{}
		for name := range c.Paths() {
			if c.guard.ruling.Reads(name) {
				held[name], _ = c.w.read(name) // one that cannot be read holds nothing to protect
			}
		}
		c.guard.held = held
	}
}

// smallDependencies returns the installed files in ignored folders, if they are few enough to keep.
func (c *Checkpoint) smallDependencies() (names []string) {
	size := int64(0)
	for name, entry := range c.before.Entries {
		if entry.Class != tree.Bulk || !entry.IsFile() || !c.w.options.Judge.IsDependency(name) {
			continue
		}
		if size, names = size+entry.Size, append(names, name); size > maxDependencyBytes || len(names) > maxDependencyFiles {
			return nil
		}
	}
	return names
}

// returned lists the kept dependencies that were gone at the last look and are back, as
// after a reinstall. Only their content can tell whether they are the same.
func (c *Checkpoint) returned(now tree.Entries) (names []string) {
	for _, name := range c.dependencies {
		if now[name].IsFile() && !c.now[name].IsFile() {
			names = append(names, name)
		}
	}
	return names
}

// follow returns where a link led at the checkpoint.
func (c *Checkpoint) follow(name string) string {
	for range maxLinks {
		if !c.before.Entries[name].IsLink() {
			break
		}
		target, err := c.ReadFile(name)
		if err != nil {
			break
		}
		if !path.IsAbs(string(target)) {
			name = path.Join(path.Dir(name), string(target))
		} else if inside, ok := c.w.Original().relative(string(target)); ok {
			name = inside
		}
	}
	return name
}

// oldFiles reads through links, and takes what the checkpoint has not kept from the folder.
type oldFiles struct{ *Checkpoint }

func (f oldFiles) ReadFile(name string) ([]byte, error) {
	if content, found := f.guard.held[name]; found {
		return content, nil
	}
	if entry := f.before.Entries[f.follow(name)]; entry.Size > maxJudged {
		return nil, errTooLarge
	} else if entry.IsFile() && entry.Whole() {
		return f.Checkpoint.ReadFile(f.follow(name))
	}
	return f.w.read(name)
}

var errTooLarge = fmt.Errorf("it is over %d MiB", maxJudged>>20)

func (w *Workspace) read(name string) ([]byte, error) {
	if w.root == nil {
		return nil, fs.ErrNotExist
	}
	file, info, err := fsutil.OpenRegular(w.root, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if info.Size() > maxJudged {
		return nil, errTooLarge
	}
	return io.ReadAll(io.LimitReader(file, maxJudged))
}

// Breaches returns the changes to what is protected: those of files, sorted by path, and then those in commits.
func (c *Checkpoint) Breaches(ctx context.Context) ([]Breach, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	changes, err := c.compare(ctx)
	if err != nil {
		return nil, err
	}
	return c.breaches(ctx, changes)
}

// LastBreaches is Breaches as of the last look at the workspace, such as that of Aside.
func (c *Checkpoint) LastBreaches(ctx context.Context) ([]Breach, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.breaches(ctx, c.differences)
}

func (c *Checkpoint) breaches(ctx context.Context, changes []tree.Change) (all []Breach, err error) {
	var edits []Edit
	byPath := map[string]tree.Change{}
	for _, change := range changes {
		file, isFile := describe(change)
		byPath[change.Path] = change
		if isFile && slices.ContainsFunc(c.namesOf(change.Path), func(name string) bool { return c.tampersWithGit(name, change) }) {
			all = append(all, Breach{Objection: Objection{Path: change.Path, Why: "could make git run a command"}, Strict: true})
		}
		if file.Git || !isFile && change.Old.Exists() {
			continue
		}
		edit := Edit{Path: file.Path, Status: file.Status, IsFolder: !isFile, Ignored: file.Ignored, Bulk: change.Class() == tree.Bulk}
		edit.Resembles = !change.Old.Whole() && change.New.Exists() && change.Old.Size == change.New.Size
		if change.New.IsFile() {
			edit.Read = func() ([]byte, error) { return c.w.read(change.Path) }
		}
		edits = append(edits, edit)
	}
	for _, breach := range c.breachesOf(edits) {
		change := byPath[breach.Path]
		if c.isByCheck(change) && !breach.Product {
			if breach.Strict && !change.Old.Exists() { // a report, say
				continue
			}
			breach.ByCheck = c.guard.rules.protectedBy(breach.Path) == "" && !c.isNamedBy(changes, breach.Path)
		}
		all = append(all, breach)
	}
	slices.SortStableFunc(all, func(a, b Breach) int { return strings.Compare(a.Path, b.Path) })
	committed, err := c.committedBreaches(ctx, changes, edits)
	return append(slices.CompactFunc(all, func(a, b Breach) bool { return a.Path == b.Path }), committed...), err
}

// breachesOf returns the strict ones first.
func (c *Checkpoint) breachesOf(edits []Edit) (all []Breach) {
	r := c.guard.rules
	var unasked []Objection
	judged, behind := slices.Clone(edits), map[string]string{}
	for _, edit := range edits {
		if edit.IsFolder {
			continue
		}
		names := c.namesOf(edit.Path)
		switch i := slices.IndexFunc(names, func(name string) bool { return r.protectedBy(name) != "" }); {
		case edit.Status == Added && isLitter(edit.Path):
		case i >= 0:
			why := fmt.Sprintf("is protected by %q and must stay as it is; change other files", r.protectedBy(names[i]))
			all = append(all, Breach{Objection: Objection{Path: edit.Path, Why: why}, Strict: true})
		case !edit.Ignored && r.isOutOfBounds(edit.Path):
			why := fmt.Sprintf("is outside %s and must stay as it is; change other files", option.With("OnlyChange", r.OnlyChange[0]))
			all = append(all, Breach{Objection: Objection{Path: edit.Path, Why: why}, Strict: true})
		case slices.Contains(r.Settings, edit.Path):
			unasked = append(unasked, Objection{Path: edit.Path, Why: "holds this run's own settings; change other files", Unprotect: edit.Path})
		}
		for _, link := range c.guard.links[edit.Path] {
			if edit.Status != Added && !r.unprotects(edit.Path) {
				judged, behind[link] = append(judged, Edit{Path: link, Status: edit.Status, Read: edit.Read}), edit.Path
			}
		}
	}
	if c.guard.ruling != nil {
		unasked = append(unasked, c.guard.ruling.Objections(judged)...)
	}
	for _, objection := range unasked {
		if r.unprotects(objection.Path, objection.Kinds...) {
			continue
		}
		all = append(all, Breach{Objection: objection})
		if target, found := behind[objection.Path]; found {
			objection.Path = target
			all = append(all, Breach{Objection: objection})
		}
	}
	return all
}

// namesOf returns a path, and what it is called through each link to it or to a folder above it.
func (c *Checkpoint) namesOf(name string) []string {
	names := []string{name}
	for above := name; len(c.guard.links) > 0 && above != "." && above != "/"; above = path.Dir(above) {
		for _, link := range c.guard.links[above] {
			names = append(names, link+name[len(above):])
		}
	}
	return names
}

// isLitter reports whether a file is one that running tests leaves behind, in projects that may not ignore it.
func isLitter(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return slices.Contains([]string{"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis", ".coverage"}, part)
	})
}

// isNamedBy reports whether the run has put a file's name in its code. If that code
// then writes the file, it is not the check that did.
func (c *Checkpoint) isNamedBy(changes []tree.Change, name string) bool {
	base := []byte(path.Base(name))
	return slices.ContainsFunc(changes, func(change tree.Change) bool {
		if change.Class() != tree.Plain || !change.New.IsFile() || c.isByCheck(change) {
			return false
		}
		old, _ := c.ReadFile(change.Path) // a new file named nothing
		content, _ := c.w.read(change.Path)
		return bytes.Count(content, base) > bytes.Count(old, base)
	})
}
