package workspace

import (
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// Environment returns a function that adapts the NAME=value pairs of a program that runs in w, or
// nil if none is needed. In a private copy that is not mounted, it points the paths that lead into
// the original at the copy, so that a check does not pass on the wrong code.
func (w *Workspace) Environment() (adapt func(pairs []string) []string, err error) {
	if w.view.Copy == nil || w.view.Copy.Mounted {
		return nil, nil
	}
	hook, err := w.pythonHook() // without the hook, adapt still points the other paths at the copy
	return func(pairs []string) (adapted []string) {
		pythonPath := []string{hook}
		for _, pair := range pairs {
			switch name, value, _ := strings.Cut(pair, "="); {
			case name == "HOME":
				adapted = append(adapted, pair)
			case name != "PYTHONPATH":
				adapted = append(adapted, name+"="+w.Relocate(value))
			case value != "":
				pythonPath = append(pythonPath, w.Relocate(value))
			}
		}
		return append(adapted, "PYTHONPATH="+strings.Join(pythonPath, string(filepath.ListSeparator)))
	}, err
}

//go:embed sitecustomize.py
var siteCustomize string

// pythonHook returns a folder whose sitecustomize.py points editable installs at the copy.
// Only Python can find those, as its environment may be anywhere.
func (w *Workspace) pythonHook() (string, error) {
	temp, err := w.TempDir()
	if err != nil {
		return "", err
	}
	type key struct{}
	return Attach(w, key{}, func() (string, func() error, error) {
		dir := filepath.Join(temp, ".python")
		if err := os.Mkdir(dir, 0o700); err != nil {
			return "", nil, err
		}
		script := fmt.Sprintf("ORIGINAL, COPY = %+q, %+q\n%s", w.view.Copy.OriginTop, w.view.Copy.Top, siteCustomize)
		return dir, nil, os.WriteFile(filepath.Join(dir, "sitecustomize.py"), []byte(script), 0o600)
	})
}
