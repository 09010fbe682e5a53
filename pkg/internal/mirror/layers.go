package mirror

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/overlay"
)

// Large ignored folders are not mounted one by one, since `mvn clean` could not remove
// a mount point. The copy itself is laid over the original, and hides all of it but
// those. Git's objects do get mounts of their own, so that no lock of the user's git
// shows through a .git.

func (c *Copy) layersPath(names ...string) string {
	return filepath.Join(c.folder, "layers", filepath.Join(names...))
}

// Objects returns the folder that has the new files of one of git's folders of objects.
func (c *Copy) Objects(name string) string {
	if _, err := os.Stat(c.upperOf(name)); err == nil {
		return c.upperOf(name)
	}
	return filepath.Join(c.Dir, name)
}

func (c *Copy) upperOf(name string) string {
	return c.layersPath(fmt.Sprintf("%.8x", sha256.Sum256([]byte(name))))
}

// newLayer makes the folders that the mount needs.
func (c *Copy) newLayer(name, lower, upper string) (overlay.Layer, error) {
	layer := overlay.Layer{Lower: lower, Upper: upper, Work: c.upperOf(name) + ".work", Target: filepath.Join(c.Dir, name)}
	return layer, errors.Join(os.MkdirAll(layer.Work, 0o700), os.MkdirAll(upper, 0o755))
}

// canOverlay reports whether the copy can be laid over source.
func (c *Copy) canOverlay(source *Source) bool {
	if overlay.HasMountsBelow(c.Top) {
		return false
	}
	source.wasOverlaid = source.wasOverlaid || c.tryOverlay()
	return source.wasOverlaid
}

// tryOverlay mounts an overlay to see whether it can, since kernels and file systems refuse for
// many reasons.
func (c *Copy) tryOverlay() bool {
	if err := fsutil.RemoveAll(c.layersPath()); err != nil {
		return false
	}
	layer, err := c.newLayer("trial", c.Top, c.upperOf("trial"))
	if err != nil {
		return false
	}
	if err := overlay.SetOpaque(layer.Upper, true); err != nil {
		return false
	}
	layer.Target = layer.Upper
	view, err := overlay.Start(layer.Target, []overlay.Layer{layer})
	if err != nil {
		return false
	}
	view.Close()
	return true
}

func (c *Copy) arrangeLayers(source *Source, selected *selection) error {
	c.layers = nil
	c.overlaid = selected.overlaid
	if err := fsutil.RemoveAll(c.layersPath()); err != nil {
		return err
	}
	if len(selected.overlaid) > 0 {
		layer, err := c.newLayer(".", c.Top, c.Dir)
		if err != nil {
			return err
		}
		if err := c.hideTheRest(selected); err != nil {
			return err
		}
		c.layers = append(c.layers, layer)
	}
	for _, name := range selected.objects {
		lower, err := filepath.EvalSymlinks(source.locate(name))
		if err != nil {
			return err
		}
		layer, err := c.newLayer(name, lower, c.upperOf(name))
		if err != nil {
			return err
		}
		c.layers = append(c.layers, layer)
	}
	return nil
}

// hideTheRest hides the original under the copy, except in the folders on the way to what is
// overlaid. So a file that the user adds to one of those shows through, though Diff never reports
// it.
func (c *Copy) hideTheRest(selected *selection) error {
	open := map[string]bool{".": true}
	for _, name := range selected.overlaid {
		for folder := path.Dir(name); !open[folder]; folder = path.Dir(folder) {
			open[folder] = true
		}
	}
	for folder := range open {
		for _, each := range selected.folders[folder] {
			if !each.Mode.IsDir() {
				continue
			}
			name := path.Join(folder, each.Name)
			if err := overlay.SetOpaque(filepath.Join(c.Dir, name), !open[name]); err != nil {
				return err
			}
		}
	}
	for name := range c.Omit {
		if open[path.Dir(name)] {
			if err := overlay.Whiteout(filepath.Join(c.Dir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}
