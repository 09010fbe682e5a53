package mirror

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/overlay"
	"agentctl/pkg/internal/tree"
)

// levelsAbove is how many of the original's parent folders a copy imitates, so that a path such as
// ../lib works there.
const levelsAbove = 2

// A Copy is a private copy of an Origin. The caller sees to it that nobody else uses its folder
// meanwhile.
type Copy struct {
	Origin
	// Dir is the top of the copy. It lacks what is overlaid, which only Root and Clone show.
	Dir string
	// Mounted means that programs see the copy at the original's path. In any other,
	// the files that hold that path are pointed at the copy.
	Mounted bool

	folder   string
	manifest manifest
	overlaid []string
	layers   []overlay.Layer
	view     *overlay.View // nil without layers
	root     *os.Root
	tracked  func(name string) bool
	// pointsAll means that PointAllAtCopy was called, and hasRewritten that it had files to rewrite.
	pointsAll, hasRewritten bool
}

func manifestPath(folder string) string { return filepath.Join(folder, "manifest") }

// Open returns the copy in a folder as it was left, which may be empty. Call Update, and then Mount.
func Open(folder string, origin Origin, mounted bool) *Copy {
	return newCopy(folder, origin, mounted, loadManifest(manifestPath(folder)))
}

// Reopen is Open, but spares reading the manifest if closed, which may be nil, was in that folder.
// It does no harm if others have used the folder since, as Update compares every stamp.
func Reopen(folder string, origin Origin, mounted bool, closed *Copy) *Copy {
	if closed == nil || closed.folder != folder || closed.hasRewritten {
		return Open(folder, origin, mounted)
	}
	return newCopy(folder, origin, mounted, closed.manifest)
}

func newCopy(folder string, origin Origin, mounted bool, copied manifest) *Copy {
	names := strings.Split(filepath.ToSlash(strings.TrimPrefix(origin.Top, filepath.VolumeName(origin.Top))), "/")
	last := names[max(0, len(names)-levelsAbove-1):]
	return &Copy{
		Origin:   origin,
		Dir:      filepath.Join(folder, "tree", filepath.Join(last...)),
		Mounted:  mounted,
		folder:   folder,
		manifest: copied,
		tracked:  trackedIn(origin),
	}
}

// Update makes the copy what source is, whatever was done to it since the last time.
func (c *Copy) Update(ctx context.Context, source *Source) error {
	var mayOverlay func() bool
	if c.Mounted {
		mayOverlay = func() bool { return c.canOverlay(source) }
	}
	selected, err := source.selectAll(ctx, mayOverlay)
	if err != nil {
		return err
	}
	c.tracked = source.tracked
	if err := c.copyAll(ctx, source, selected); err != nil {
		return err
	}
	if !c.Mounted {
		return c.linkNeighbours()
	}
	return c.arrangeLayers(source, selected)
}

// Mount overlays what Update did not copy, and opens Root.
func (c *Copy) Mount() (err error) {
	dir := c.Dir
	if len(c.layers) > 0 {
		if c.view, err = overlay.Start(c.Dir, c.layers); err != nil {
			return err
		}
		dir = c.view.Path()
	}
	c.root, err = os.OpenRoot(dir)
	return err
}

// Root opens the whole copy to this process, with what is overlaid.
func (c *Copy) Root() *os.Root { return c.root }

// Clone returns all of the copy as a mount for a sandbox to attach at Dir, or nil if nothing is overlaid.
func (c *Copy) Clone() (*os.File, error) {
	if c.view == nil {
		return nil, nil
	}
	return c.view.Clone()
}

// Close unmounts the copy. Its files stay.
func (c *Copy) Close() (err error) {
	if c.root != nil {
		err = c.root.Close()
	}
	if c.view != nil {
		c.view.Close()
	}
	return err
}

// Original returns the state that a path had in the origin when it was copied.
func (c *Copy) Original(name string) tree.Entry {
	if each := c.manifest.find(name); each != nil {
		return each.source
	}
	return tree.Entry{}
}

// Originals yields all that was copied.
func (c *Copy) Originals(yield func(string, tree.Entry) bool) {
	for each := range c.manifest.all {
		if !yield(each.path, each.source) {
			return
		}
	}
}

// Write gives each path of the sorted changes its New state in the copy.
func (c *Copy) Write(changes []tree.Change) error {
	folder := tree.Folder{Root: c.root}
	now := folder.Look(changes)
	own := make([]tree.Change, len(changes))
	for i, change := range changes {
		own[i] = tree.Change{Path: change.Path, Old: now[change.Path], New: change.New}
		if c.Mounted {
			continue
		}
		err := c.rewrite(&own[i].New, func(text []byte) []byte { return c.pointedAtCopy(change.Path, change.New, text) })
		if err != nil {
			return err
		}
	}
	return c.Store.Write(folder, folder.WithDisplaced(own))
}

// Keep puts the New side of each change in the store, as it is to be in the original. A file that
// cannot be read gets no blob.
func (c *Copy) Keep(ctx context.Context, changes []tree.Change) error {
	entries := make(tree.Entries, len(changes))
	names := make([]string, len(changes))
	for i, change := range changes {
		entries[change.Path] = change.New
		names[i] = change.Path
	}
	if err := c.Store.Keep(ctx, tree.Folder{Root: c.root}, entries, names); err != nil {
		return err
	}
	for i, change := range changes {
		changes[i].New = entries[change.Path]
		if !changes[i].New.IsRestorable() {
			continue
		}
		err := c.rewrite(&changes[i].New, func(text []byte) []byte { return c.pointedAtOriginal(change.Path, text) })
		if err != nil {
			return err
		}
	}
	return nil
}

// IsAsCopied reports whether a small file that was copied has been rewritten with the same
// mode and content. Git does that to its config for as little as `git branch -d`.
func (c *Copy) IsAsCopied(change tree.Change) bool {
	if !change.Old.Mode.IsRegular() || change.Old.Mode != change.New.Mode {
		return false
	}
	original, err := c.Store.Read(change.Old)
	if err != nil || change.New.Size > tree.MaxPacked {
		return false
	}
	now := strings.TrimSuffix(fsutil.ReadSmall(c.root, change.Path), graftSettings)
	now = strings.TrimSuffix(now, copySettings)
	return change.New.Exists() && now == string(c.pointedAtCopy(change.Path, change.Old, original))
}
