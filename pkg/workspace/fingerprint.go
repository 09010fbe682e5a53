package workspace

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"unicode/utf8"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/glob"
)

// Fingerprint maps the path of each protected file, ignored by git or not, to a
// digest of its content, its mode and where it links to. .git/hooks and
// .git/config are always included. The map survives a trip through JSON.
func (w *Workspace) Fingerprint(ctx context.Context) (map[string]string, error) {
	starts := []string{gitHooks, gitConfig, gitCommon}
	if info, err := w.root.Lstat(".git"); err == nil && info.Mode().IsRegular() { // it says where the real folder is
		starts = []string{".git"}
	}
	f := fingerprinter{Workspace: w}
	f.scan(ctx, starts, w.protect)
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return w.first.compare(f.digests), nil
}

// HoldToFirst holds all runs to the protected files as the first run found them.
// Otherwise one that starts after another has emptied the tests would take the
// empty ones for the originals, and pass. Call it before any run.
func (w *Workspace) HoldToFirst() { w.first.held = true }

type firstFingerprint struct {
	held    bool
	digests atomic.Pointer[map[string]string]
}

func (f *firstFingerprint) compare(now map[string]string) map[string]string {
	if !f.held {
		return now
	}
	f.digests.CompareAndSwap(nil, &now)
	original, digests := *f.digests.Load(), maps.Clone(now)
	maps.Copy(digests, original)
	for path := range digests {
		if now[path] != original[path] {
			digests[path] = rand.Text() // equal to no earlier look, and no later one
		}
	}
	return digests
}

// Unmatched returns the protected globs that match no file at present.
func (w *Workspace) Unmatched(ctx context.Context) ([]string, error) {
	var unmatched []string
	for _, pattern := range w.protect {
		search, stop := context.WithCancel(ctx)
		f := fingerprinter{Workspace: w, onMatch: stop}
		f.scan(search, nil, []string{pattern})
		if search.Err() == nil {
			unmatched = append(unmatched, pattern)
		}
		stop()
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return unmatched, nil
}

type fingerprinter struct {
	*Workspace
	onMatch  func() // if set, is called in place of reading a protected file
	patterns []string
	digests  map[string]string
	visited  map[string]bool // folders reached through a link, which may loop
}

// scan visits the paths in starts, and those that match globs.
func (f *fingerprinter) scan(ctx context.Context, starts, globs []string) {
	f.patterns, f.digests, f.visited = slices.Clone(starts), map[string]string{}, map[string]bool{}
	for _, pattern := range globs {
		for _, spelling := range f.Spellings(pattern) {
			fixed, _ := glob.Split(glob.Anchor(spelling))
			if start, inside := f.relative(fixed); inside {
				f.patterns, starts = append(f.patterns, spelling), append(starts, start)
			}
		}
	}
	slices.Sort(starts)
	for _, start := range slices.Compact(starts) {
		// The last name is left for visit to follow, which records the link.
		if folder, err := f.follow(path.Dir(start)); err == nil {
			f.visit(ctx, Path{Named: start, Real: path.Join(folder, path.Base(start))}, true)
		}
	}
}

func (f *fingerprinter) covers(name string) bool {
	return slices.ContainsFunc(f.patterns, func(pattern string) bool { return glob.MayCover(pattern, name) })
}

// visit records file if it is protected, and whatever is protected below it. An
// unprotected link is followed only if a glob starts with it.
func (f *fingerprinter) visit(ctx context.Context, file Path, isStart bool) {
	info, err := f.root.Lstat(file.Real)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		target, _ := f.root.Readlink(file.Real)
		if !isStart && !f.covers(file.Named) {
			return
		}
		f.record(file.Named, "link to "+target+" ")
		if file.Real, err = f.follow(file.Real); err == nil {
			info, err = f.root.Lstat(file.Real)
		}
		if err == nil && info.IsDir() {
			if f.visited[file.Real] {
				return
			}
			f.visited[file.Real] = true
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		f.record(file.Named, "unreadable")
	case info.IsDir():
		f.visitFolder(ctx, file)
	case !f.covers(file.Named):
	case f.onMatch != nil:
		f.onMatch()
	default:
		f.record(file.Named, info.Mode().String()+" "+f.digest(ctx, file))
	}
}

func (f *fingerprinter) visitFolder(ctx context.Context, folder Path) {
	entries, err := fsutil.ReadFolder(f.root, folder.Real)
	if err != nil { // it could hide anything
		f.digests[jsonSafe(folder.Named)] = "unreadable"
	}
	for _, entry := range entries {
		child := Path{Named: path.Join(folder.Named, entry.Name()), Real: path.Join(folder.Real, entry.Name())}
		if ctx.Err() == nil && entry.Name() != ".git" && (entry.IsDir() || f.covers(child.Named)) {
			f.visit(ctx, child, false)
		}
	}
}

// record adds a fact to the digest of a protected file. Globs may overlap, so a
// fact may come twice.
func (f *fingerprinter) record(name, fact string) {
	if key, fact := jsonSafe(name), jsonSafe(fact); f.covers(name) && !strings.Contains(f.digests[key], fact) {
		f.digests[key] += fact
	}
}

func (f *fingerprinter) digest(ctx context.Context, file Path) string {
	content, _, err := fsutil.OpenRegular(f.root, file.Real)
	if err != nil {
		return "unreadable"
	}
	defer content.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, fsutil.Interruptible(ctx, content)); err != nil {
		return "unreadable"
	}
	return fmt.Sprintf("%x", hash.Sum(nil))
}

func jsonSafe(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return strconv.Quote(text)
}
