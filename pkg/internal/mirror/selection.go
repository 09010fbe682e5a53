package mirror

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"strings"

	"agentctl/pkg/internal/tree"
)

// maxSize is the most that a copy may hold.
const maxSize = 10 << 30

// An ignored folder past either limit is overlaid, where that can be done.
const (
	maxCopiedFiles = 500
	maxCopiedBytes = 16 << 20
)

// A selection is what one copy takes of a Source.
type selection struct {
	// folders has the paths of each folder, in order.
	folders map[string][]selected
	size    int64
	// overlaid are the large ignored paths, and objects the large folders of objects.
	overlaid, objects []string
}

type selected struct {
	path string
	tree.Entry
}

func (s *selection) add(name string, entry tree.Entry) {
	folder := folderOf(name)
	s.folders[folder] = append(s.folders[folder], selected{name, entry})
	s.size += entry.Size
}

// selectAll returns what a copy takes. It calls mayOverlay, which is slow and may be nil, only if
// there is something to overlay.
func (s *Source) selectAll(ctx context.Context, mayOverlay func() bool) (*selection, error) {
	if mayOverlay == nil {
		return s.selectWith(ctx, false)
	}
	light, err := s.selectWith(ctx, true)
	if err != nil {
		return nil, err
	}
	needsOverlay := len(light.overlaid) > 0 || len(light.objects) > 0
	if needsOverlay && !mayOverlay() {
		return s.selectWith(ctx, false)
	}
	return light, nil
}

func (s *Source) selectWith(ctx context.Context, overlays bool) (*selection, error) {
	if known := s.selections[overlays]; known != nil {
		return known, nil
	}
	all := &selection{folders: map[string][]selected{}}
	for name, entry := range s.Entries {
		switch {
		case entry.Class == tree.Git && path.Ext(name) == ".lock": // another git is at work
		case entry.Class == tree.Bulk, entry.Class == tree.Object:
			if err := s.selectUnlisted(ctx, all, selected{name, entry}, overlays); err != nil {
				return nil, err
			}
		default:
			all.add(name, entry)
		}
	}
	if all.size > maxSize {
		return nil, fmt.Errorf("that would take %.1f GiB, and the limit is %d", float64(all.size)/(1<<30), maxSize>>30)
	}
	for _, paths := range all.folders {
		slices.SortFunc(paths, func(a, b selected) int { return strings.Compare(a.path, b.path) })
	}
	s.selections[overlays] = all
	return all, nil
}

// selectUnlisted adds a path that the Snapshot does not enter, with all in it, or else has it overlaid.
func (s *Source) selectUnlisted(ctx context.Context, all *selection, top selected, overlays bool) error {
	inside := &selection{folders: map[string][]selected{}}
	count := 0
	isLarge := func() bool { return overlays && (count > maxCopiedFiles || top.Size+inside.size > maxCopiedBytes) }
	err := s.walk(ctx, top, func(name string, entry tree.Entry) error {
		inside.add(name, entry)
		count++
		if isLarge() {
			return fs.SkipAll
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case !isLarge():
		all.add(top.path, top.Entry)
		maps.Copy(all.folders, inside.folders)
		all.size += inside.size
	case top.Class == tree.Object:
		all.add(top.path, top.Entry)
		all.objects = append(all.objects, top.path)
	default:
		all.overlaid = append(all.overlaid, top.path)
	}
	return nil
}

// walk calls visit for everything below top that is not omitted.
func (s *Source) walk(ctx context.Context, top selected, visit func(name string, entry tree.Entry) error) error {
	if !top.Mode.IsDir() {
		return nil
	}
	root, err := os.OpenRoot(s.locate(top.path))
	if err != nil {
		return nil // nor could a command read it in place
	}
	defer root.Close()
	return tree.Folder{Root: root}.Walk(ctx, ".", top.Class, func(name string, entry tree.Entry) error {
		name = top.path + "/" + name
		if s.Omit[name] {
			return fs.SkipDir
		}
		return visit(name, entry)
	})
}
