package change

import (
	"io"
	"slices"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/tree"
	"agentctl/pkg/secret"
)

// A file is searched a window at a time. The windows overlap by more than a secret's length.
const (
	searchWindow  = 4 << 20
	searchOverlap = 64 << 10
)

// findings are the secrets and masks in one file.
type findings struct {
	kinds   []string // of known secrets
	hasMask bool
}

// A leakSearch collects the findings in what is written to it.
type leakSearch struct {
	known, masks *secret.Masker
	window       []byte
	findings
}

func (s *leakSearch) Write(text []byte) (int, error) {
	s.window = append(s.window, text...)
	if len(s.window) >= searchWindow {
		s.searchWindow()
		s.window = slices.Delete(s.window, 0, len(s.window)-searchOverlap)
	}
	return len(text), nil
}

func (s *leakSearch) searchWindow() {
	text := string(s.window)
	s.kinds = sortedSet(append(s.kinds, s.known.Known(text)...))
	s.hasMask = s.hasMask || s.masks.HasMask(text)
}

// search returns the findings in what write writes. What cannot be read has none.
func (c *Change) search(write func(io.Writer) error) findings {
	s := leakSearch{known: c.origin.Secrets(), masks: c.secrets()}
	_ = write(&s)
	if len(s.window) > 0 {
		s.searchWindow()
	}
	return s.findings
}

func (c *Change) searchStored(entry tree.Entry) findings {
	return c.search(func(w io.Writer) error { return c.store.CopyTo(w, entry) })
}

func (c *Change) searchNew(change tree.Change) findings {
	if change.New.IsRestorable() {
		return c.searchStored(change.New)
	}
	return c.searchFile(change.Path) // a live change keeps no ignored content
}

// searchFile searches a file in the user's folder.
func (c *Change) searchFile(name string) findings {
	return c.search(func(w io.Writer) error {
		folder, err := openFolder(c.top)
		if err != nil {
			return err
		}
		defer folder.Root.Close()
		file, _, err := fsutil.OpenRegular(folder.Root, name)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.Copy(w, file)
		return err
	})
}

// searchVersion searches a committed or staged file. If that was too large to read from git, and the
// user's file at its path has the same size, it searches that file instead.
func (c *Change) searchVersion(version git.Version) findings {
	if original := c.site.original(version.Path); version.Content == nil && original.Size == version.Size {
		return c.searchStored(original)
	}
	return c.search(func(w io.Writer) error {
		_, err := w.Write(version.Content)
		return err
	})
}
