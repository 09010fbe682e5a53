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
	// folders has the items of each folder, in order.
	folders map[string][]selected
	size    int64
	// overlaid are the large ignored paths, and objects the large folders of objects.
	overlaid, objects []string
	// survey has the folders that are taken, though the Snapshot does not enter them.
	survey tree.Survey
}

// A selected is one item to copy.
type selected struct {
	tree.Item
	class tree.Class
}

func (s selected) entry() tree.Entry { return s.Entry(s.class) }

func (s *selection) add(name string, entry tree.Entry) {
	folder := folderOf(name)
	item := tree.Item{Name: path.Base(name), Mode: entry.Mode, Stamp: entry.Stamp}
	s.folders[folder] = append(s.folders[folder], selected{item, entry.Class})
	s.size += entry.Size
}

// addFolder adds all the items of a folder, which are sorted.
func (s *selection) addFolder(folder string, items []tree.Item, class tree.Class) {
	all := make([]selected, len(items))
	for i, item := range items {
		all[i] = selected{item, class}
		s.size += item.Size
	}
	s.folders[folder] = all
}

// find returns the state that a path is to have.
func (s *selection) find(name string) tree.Entry {
	items := s.folders[folderOf(name)]
	byName := func(s selected, name string) int { return strings.Compare(s.Name, name) }
	i, found := slices.BinarySearchFunc(items, path.Base(name), byName)
	if !found {
		return tree.Entry{}
	}
	return items[i].entry()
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
	if former := s.former[overlays]; former != nil && former.survey.IsCurrent(ctx) {
		s.selections[overlays] = former
		return former, nil
	}
	all := &selection{folders: map[string][]selected{}}
	for name, entry := range s.Entries {
		switch {
		case entry.Class == tree.Git && path.Ext(name) == ".lock": // another git is at work
		case entry.Class == tree.Bulk, entry.Class == tree.Object:
			if err := s.selectUnlisted(ctx, all, name, overlays); err != nil {
				return nil, err
			}
		default:
			all.add(name, entry)
		}
	}
	if all.size > maxSize {
		return nil, fmt.Errorf("that would take %.1f GiB, and the limit is %d", float64(all.size)/(1<<30), maxSize>>30)
	}
	for _, items := range all.folders {
		slices.SortFunc(items, func(a, b selected) int { return strings.Compare(a.Name, b.Name) })
	}
	s.selections[overlays] = all
	return all, nil
}

// selectUnlisted adds a path that the Snapshot does not enter, with all in it, or else has it overlaid.
func (s *Source) selectUnlisted(ctx context.Context, all *selection, name string, overlays bool) error {
	top := s.Entries[name]
	inside := &selection{folders: map[string][]selected{}}
	count := 0
	isLarge := func() bool { return overlays && (count > maxCopiedFiles || top.Size+inside.size > maxCopiedBytes) }
	err := s.walk(ctx, name, &inside.survey, func(folder string, items []tree.Item) error {
		inside.addFolder(folder, items, top.Class)
		count += len(items)
		if isLarge() {
			return fs.SkipAll
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case !isLarge():
		all.add(name, top)
		maps.Copy(all.folders, inside.folders)
		all.size += inside.size
		all.survey.Add(&inside.survey)
	case top.Class == tree.Object:
		all.add(name, top)
		all.objects = append(all.objects, name)
	default:
		all.overlaid = append(all.overlaid, name)
	}
	return nil
}

// walk calls visit for each folder at and below top, without what is omitted.
func (s *Source) walk(ctx context.Context, top string, survey *tree.Survey, visit func(folder string, items []tree.Item) error) error {
	if !s.Entries[top].Mode.IsDir() {
		return nil
	}
	root, err := os.OpenRoot(s.locate(top))
	if err != nil {
		return nil // nor could a command read it in place
	}
	defer root.Close()
	return tree.Folder{Root: root, Survey: survey}.WalkFolders(ctx, ".", func(folder string, items []tree.Item) error {
		folder = path.Join(top, folder)
		if s.Omit[folder] {
			return fs.SkipDir
		}
		if len(s.Omit) > 0 {
			items = slices.DeleteFunc(slices.Clone(items), func(item tree.Item) bool { return s.Omit[folder+"/"+item.Name] })
		}
		return visit(folder, items)
	})
}
