package tools

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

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
	return f.digests, nil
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
		for _, spelling := range f.spellings(pattern) {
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
			f.visit(ctx, location{named: start, real: path.Join(folder, path.Base(start))}, true)
		}
	}
}

func (f *fingerprinter) covers(name string) bool {
	return slices.ContainsFunc(f.patterns, func(pattern string) bool { return glob.Wide(pattern, name) })
}

// visit records file if it is protected, and whatever is protected below it. An
// unprotected link is followed only if a glob starts with it.
func (f *fingerprinter) visit(ctx context.Context, file location, isStart bool) {
	info, err := f.root.Lstat(file.real)
	if err == nil && info.Mode()&fs.ModeSymlink != 0 {
		target, _ := f.root.Readlink(file.real)
		if !isStart && !f.covers(file.named) {
			return
		}
		f.record(file.named, "link to "+target+" ")
		if file.real, err = f.follow(file.real); err == nil {
			info, err = f.root.Lstat(file.real)
		}
		if err == nil && info.IsDir() {
			if f.visited[file.real] {
				return
			}
			f.visited[file.real] = true
		}
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		f.record(file.named, "unreadable")
	case info.IsDir():
		f.visitFolder(ctx, file)
	case !f.covers(file.named):
	case f.onMatch != nil:
		f.onMatch()
	default:
		f.record(file.named, info.Mode().String()+" "+f.digest(ctx, file))
	}
}

func (f *fingerprinter) visitFolder(ctx context.Context, folder location) {
	entries, err := readFolder(f.root, folder.real)
	if err != nil { // it could hide anything
		f.digests[jsonSafe(folder.named)] = "unreadable"
	}
	for _, entry := range entries {
		child := location{named: path.Join(folder.named, entry.Name()), real: path.Join(folder.real, entry.Name())}
		if ctx.Err() == nil && entry.Name() != ".git" && (entry.IsDir() || f.covers(child.named)) {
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

func (f *fingerprinter) digest(ctx context.Context, file location) string {
	content, _, err := openRegular(f.root, file.real)
	if err != nil {
		return "unreadable"
	}
	defer content.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, interruptible{ctx, content}); err != nil {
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
