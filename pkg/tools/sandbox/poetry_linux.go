package sandbox

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// poetryEnvironments is where Poetry keeps each project's virtual environment, as NAME-HASH-pyVERSION.
func poetryEnvironments() cache {
	return cache{
		variable: "POETRY_VIRTUALENVS_PATH",
		usual:    ".cache/pypoetry/virtualenvs",
		parent:   parent{"POETRY_CACHE_DIR", "virtualenvs"},
	}
}

// poetryHash returns the -HASH for the project in dir.
func poetryHash(dir string) string {
	sum := sha256.Sum256([]byte(dir))
	return "-" + base64.URLEncoding.EncodeToString(sum[:])[:8]
}

// arrangePoetry gives Poetry environments that extend the user's. It could not add to
// those, and would not find them if the workspace is seen at another path.
func (l *layout) arrangePoetry() error {
	c := poetryEnvironments()
	userDir := l.newLayer(c, l.locate(c)).userDir
	original := moved(l.place.Dir, l.place.Copy, l.place.Original)
	if userDir == "" || insideAny(userDir, l.writable) && l.shown(l.place.Dir) == original {
		return nil
	}
	own := filepath.Join(l.private, c.variable)
	chosenPythons := readSettings(filepath.Join(userDir, "envs.toml"))
	environments, _ := os.ReadDir(userDir) // if it cannot be read, Poetry starts afresh
	for _, project := range poetryProjects(l.place.Dir) {
		hash := poetryHash(moved(project, l.place.Copy, l.place.Original))
		shownHash := poetryHash(l.shown(project))
		chosenPythons = strings.ReplaceAll(chosenPythons, hash, shownHash)
		for _, entry := range environments {
			if !entry.IsDir() || !strings.Contains(entry.Name(), hash) {
				continue
			}
			base := filepath.Join(userDir, entry.Name())
			if err := extendEnvironment(base, filepath.Join(own, strings.Replace(entry.Name(), hash, shownHash, 1))); err != nil {
				return fmt.Errorf("the environment %s: %w", base, err)
			}
			l.grantReading([]string{base}, l.closedInSystem)
		}
	}
	if !isFolder(own) {
		return nil
	}
	l.pointTo(c, own)
	if err := l.makeWritable(own); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(own, "envs.toml"), []byte(chosenPythons), 0o600)
}

// poetryProjects returns dir, and the projects up to two folders below it.
func poetryProjects(dir string) []string {
	projects := []string{dir}
	for _, pattern := range []string{"*/pyproject.toml", "*/*/pyproject.toml"} {
		manifests, _ := fs.Glob(os.DirFS(dir), pattern) // the pattern is well formed
		for _, manifest := range manifests {
			projects = append(projects, filepath.Join(dir, filepath.Dir(manifest)))
		}
	}
	return projects
}

// extendEnvironment makes a virtual environment in dir that has the programs and
// packages of base, and takes new ones itself. It copies no package.
func extendEnvironment(base, dir string) error {
	if err := os.MkdirAll(filepath.Join(dir, "bin"), 0o700); err != nil {
		return err
	}
	programs, _ := fs.Glob(os.DirFS(base), "bin/*")
	for _, name := range append(programs, "pyvenv.cfg") {
		from, to := filepath.Join(base, name), filepath.Join(dir, name)
		var err error
		if target, notLink := os.Readlink(from); notLink == nil {
			err = os.Symlink(target, to)
		} else if script := readSettings(from); script != "" && !strings.ContainsRune(script, 0) {
			err = create(to, strings.NewReader(strings.ReplaceAll(script, base, dir)), 0o700)
		} else {
			err = os.Symlink(from, to)
		}
		if err != nil {
			return err
		}
	}
	sites, _ := fs.Glob(os.DirFS(base), "lib/*/site-packages")
	for _, site := range sites {
		if err := os.MkdirAll(filepath.Join(dir, site), 0o700); err != nil {
			return err
		}
		// Python runs this line as it starts.
		line := fmt.Sprintf("import site; site.addsitedir(%+q)\n", filepath.Join(base, site))
		if err := os.WriteFile(filepath.Join(dir, site, "base.pth"), []byte(line), 0o600); err != nil {
			return err
		}
	}
	return nil
}
