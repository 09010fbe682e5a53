package change

import (
	"io/fs"
	"iter"
	"os"
	"path"
	"path/filepath"
	"strings"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/tree"
)

// originalFiles are those of the workspace before the change.
type originalFiles struct{ *Change }

func (f originalFiles) Paths() iter.Seq[string] {
	return func(yield func(string) bool) {
		for name, entry := range f.site.originals {
			isListed := entry.Class == tree.Plain && entry.IsFile() && fsutil.Within(name, f.prefix)
			if isListed && !yield(f.inWorkspace(name)) {
				return
			}
		}
	}
}

func (f originalFiles) Has(name string) bool { return f.site.original(f.fromTop(name)).IsFile() }

func (f originalFiles) ReadFile(name string) ([]byte, error) {
	const maxRead = 16 << 20
	name = f.follow(f.fromTop(name))
	entry := f.site.original(name)
	if entry.IsFile() && entry.IsRestorable() && entry.Size <= maxRead {
		return f.store.Read(entry)
	}
	// A live change may have made it since.
	if f.options.Live && !entry.IsFile() {
		return nil, fs.ErrNotExist
	}
	file := filepath.Join(f.top, name)
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxRead {
		return nil, fs.ErrNotExist
	}
	return os.ReadFile(file)
}

// follow returns where a link led before the change.
func (c *Change) follow(name string) string {
	const maxLinks = 40
	for range maxLinks {
		entry := c.site.original(name)
		if !entry.IsLink() {
			break
		}
		target, err := c.store.Read(entry)
		if err != nil {
			break
		}
		if !filepath.IsAbs(string(target)) {
			name = path.Join(path.Dir(name), string(target))
		} else if inside, found := fsutil.Below(c.top, string(target)); found {
			name = inside
		}
	}
	return name
}

// A linkTable maps a path to the links that led to it before the change.
type linkTable map[string][]string

func (c *Change) links() linkTable {
	links := linkTable{}
	for name, entry := range c.site.originals {
		if entry.IsLink() && (entry.Class == tree.Plain || entry.Class == tree.Ignored) {
			target := c.follow(name)
			links[target] = append(links[target], name)
		}
	}
	return links
}

// namesOf returns a path, and what it is called through each link to it or to a folder above it.
func (l linkTable) namesOf(name string) []string {
	names := []string{name}
	for above := name; len(l) > 0 && above != "." && !strings.HasSuffix(above, ".."); above = path.Dir(above) {
		for _, link := range l[above] {
			names = append(names, link+name[len(above):])
		}
	}
	return names
}
