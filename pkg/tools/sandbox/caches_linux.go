package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"agentctl/pkg/tools/sandbox/internal/launcher"
)

// A layer is one cache in one sandbox. It keeps the commands' writes from the user's folder.
type layer struct {
	cache
	path     string // where the user's toolchain looks for it
	userDir  string // the user's own folder, or "" if there is none
	ownDir   string // the folder that takes the writes
	shownDir string // where commands see the cache
}

// isOverlay reports whether commands see the layer in the place of the user's folder.
func (ly layer) isOverlay() bool { return ly.shownDir == ly.userDir }

// arrangeCaches lays an overlay on each of the user's caches. Where it cannot,
// toolchains are pointed to folders of their own.
func (l *layout) arrangeCaches() error {
	if err := l.arrangeCacheHome(); err != nil {
		return fmt.Errorf("the cache %s: %w", l.locate(cacheHome()), err)
	}
	for _, c := range caches() {
		if c.usual == "" && fromEnv(c.variable) == nil {
			continue
		}
		path := l.locate(c)
		ly := l.newLayer(c, path)
		if c.pinned {
			l.pointTo(c, path)
		}
		var err error
		switch {
		case l.needsNoLayer(ly):
		case l.canOverlay(ly):
			if ly.userDir != path && holds(l.locate(cacheHome()), path) {
				l.pointTo(c, ly.userDir) // a link in there is not shown
			}
			err = l.overlay(ly)
		case ly.worksReadOnly() && !l.options.hasNetwork() && !l.stagesIn(ly.cache):
			l.grantReading(realPaths(ly.entries(c.parts, c.settings)), l.homes)
		default:
			err = l.redirect(ly)
		}
		if err != nil {
			return fmt.Errorf("the cache %s: %w", path, err)
		}
	}
	return l.arrangePoetry()
}

// pointTo tells commands that c is at path.
func (l *layout) pointTo(c cache, path string) {
	upper := strings.ToUpper(c.variable)
	if c.npmrcKey != "" {
		l.npmSettings[c.npmrcKey] = path
	}
	if c.npmrcKey == "" || os.Getenv(c.variable) != "" {
		l.env = append(l.env, c.variable+"="+path)
	}
	if upper != c.variable && os.Getenv(upper) != "" {
		l.env = append(l.env, upper+"="+path)
	}
}

// newLayer returns a layer for the cache that the user has at path.
func (l *layout) newLayer(c cache, path string) layer {
	userDir := realPath(path)
	if !isFolder(userDir) || holdsAny(userDir, append(l.homes, systemTemp)) || insideAny(userDir, l.alwaysClosed) {
		userDir = ""
	}
	return layer{cache: c, path: path, userDir: userDir}
}

// needsNoLayer reports whether commands may write to the cache itself.
func (l *layout) needsNoLayer(ly layer) bool {
	inWorkspace := holds(l.place.Dir, moved(ly.path, l.place.Original, l.place.Copy))
	return l.isWritable(cmp.Or(ly.userDir, ly.path)) || inWorkspace && !l.options.ReadOnly
}

func (l *layout) canOverlay(ly layer) bool {
	if !l.overlays || ly.userDir == "" {
		return false
	}
	return ly.links == nil && !holds(l.place.Dir, ly.path)
}

// isWritable reports whether commands can write to path already.
func (l *layout) isWritable(path string) bool {
	return insideAny(path, l.writable) || l.isOverlaid(path)
}

// isOverlaid reports whether path lies in a cache that has an overlay.
func (l *layout) isOverlaid(path string) bool {
	return slices.ContainsFunc(l.layers, func(ly layer) bool { return ly.isOverlay() && holds(ly.userDir, path) })
}

// locate returns where the user's toolchain has c.
func (l *layout) locate(c cache) string {
	if c.variable == mavenHome {
		return filepath.Join("/", cmp.Or(javaHome(), os.Getenv("HOME")), c.usual)
	}
	found := l.pathsOfVariable(c.variable)
	if c.npmrcKey != "" {
		files := slices.Concat(fromEnv(npmrc), userSettings(l.homes)[npmrc], under(configFolders(l.homes), "pnpm/rc"))
		found = append(found, pathsInSettings(l.trusted(files), c.npmrcKey)...)
	}
	found = append(found, under(l.pathsOfVariable(c.parent.variable), c.parent.path)...)
	found = append(found, movedByXDG(c.usual)...)
	found = append(found, filepath.Join("/", os.Getenv("HOME"), c.usual))
	return cmp.Or(found...)
}

// pathsOfVariable returns the paths that a variable lists, and for one of Go's also
// those that `go env -w` has saved.
func (l *layout) pathsOfVariable(name string) []string {
	paths := fromEnv(name, strings.ToUpper(name))
	if !strings.HasPrefix(name, "GO") {
		return paths
	}
	for _, file := range l.trusted(append(fromEnv("GOENV"), userSettings(l.homes)["GOENV"]...)) {
		_, rest, _ := strings.Cut("\n"+readSettings(file), "\n"+name+"=")
		value, _, _ := strings.Cut(rest, "\n")
		if filepath.IsAbs(value) {
			paths = append(paths, filepath.SplitList(value)...)
		}
	}
	return paths
}

// trusted leaves out the files that a model or the repository's author could have
// written. Such a file could call any folder a cache, and so open it.
func (l *layout) trusted(files []string) []string {
	own := append([]string{l.place.Dir, cmp.Or(l.place.Original, l.place.Dir)}, l.writable...)
	return slices.DeleteFunc(realPaths(files), func(path string) bool { return insideAny(path, own) })
}

// javaHome returns the home folder as Maven has it, which is not by $HOME.
func javaHome() (home string) {
	if account, err := user.Current(); err == nil {
		home = account.HomeDir
	}
	for word := range strings.FieldsSeq(os.Getenv("MAVEN_OPTS")) {
		if named, ok := strings.CutPrefix(word, "-Duser.home="); ok {
			home = named
		}
	}
	return home
}

// worksReadOnly reports whether the user's folder, read-only, is enough for a toolchain
// that has nothing to download. At its own path it also keeps builds warm.
func (ly layer) worksReadOnly() bool {
	if ly.userDir == "" || ly.downloads == nil || ly.locks {
		return false
	}
	needsCleaning := func(name string) bool { return ly.cleaned(name) != readSettings(filepath.Join(ly.userDir, name)) }
	return !slices.ContainsFunc(ly.settings, needsCleaning)
}

// stagesIn reports whether commands may install packages in the workspace by way of c.
func (l *layout) stagesIn(c cache) bool {
	if c.stagesFor == "" || l.options.ReadOnly {
		return false
	}
	return realPath(filepath.Join(l.place.Dir, c.stagesFor)) != ""
}

// entries returns the paths of names in the user's folder. With no names, it returns the folder.
func (ly layer) entries(names ...[]string) []string {
	if all := slices.Concat(names...); len(all) > 0 {
		return under([]string{ly.userDir}, all...)
	}
	return []string{ly.userDir}
}

// cleaned returns a file of settings as commands get it; "" for none.
func (ly layer) cleaned(name string) string {
	if ly.userDir == "" || strings.HasPrefix(name, "init.") { // a script cannot be cleaned
		return ""
	}
	content := readSettings(filepath.Join(ly.userDir, name))
	if filepath.Ext(name) == ".xml" {
		content = withoutComments(name, content)
	}
	return withoutCredentials(name, content)
}

// writeSettings writes the cleaned settings files, in place of any that an earlier sandbox has left.
func (ly layer) writeSettings() (err error) {
	for _, name := range ly.settings {
		if ly.hasCleanSettings(name) {
			continue
		}
		path := filepath.Join(ly.ownDir, name)
		err = errors.Join(err, os.RemoveAll(path))
		if content := ly.cleaned(name); content != "" {
			err = errors.Join(err, create(path, strings.NewReader(content), 0o600))
		}
	}
	return err
}

func (ly layer) hasCleanSettings(name string) bool {
	want := ly.cleaned(name)
	info, err := os.Lstat(filepath.Join(ly.ownDir, name))
	if err != nil || info.Mode()&fs.ModeCharDevice != 0 { // which is a whiteout
		return want == ""
	}
	content, isPlain := readPlain(ly.ownDir, name, len(want))
	return want != "" && isPlain && content == want
}

// overlay mounts an overlay on the user's folder, whose upper layer ends with the sandbox.
func (l *layout) overlay(ly layer) error {
	ly.ownDir = filepath.Join(l.private, ly.variable)
	ly.shownDir = ly.userDir
	closed, err := ly.closed(l.alwaysClosed)
	if err != nil {
		return err
	}
	if err := os.Mkdir(ly.ownDir, 0o700); err != nil {
		return err
	}
	if err := ly.writeSettings(); err != nil {
		return err
	}
	for _, path := range closed {
		// A whiteout, which no command can take away.
		whiteout := moved(path, ly.userDir, ly.ownDir)
		if err := os.MkdirAll(filepath.Dir(whiteout), 0o700); errors.Is(err, unix.ENOTDIR) {
			continue // a folder above it is closed
		}
		if err := unix.Mknod(whiteout, unix.S_IFCHR, 0); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		l.replaced = append(l.replaced, path)
	}
	var options []string
	if l.mapUser {
		options = []string{"userxattr"}
	} else if ly.packages == nil {
		options = []string{"metacopy=on"} // Go touches what it uses, which would copy it
	}
	l.mount(launcher.Mount{Source: ly.userDir, Target: ly.userDir, Layer: ly.ownDir, Options: options})
	for _, installed := range l.system {
		if installed != ly.userDir && holds(ly.userDir, installed) {
			l.replaced = append(l.replaced, installed) // which brings it back, read-only
		}
	}
	l.plan.Write = append(l.plan.Write, ly.userDir)
	l.layers = append(l.layers, ly)
	return nil
}

// isInstalledInCache reports whether path is part of a toolchain that lies, read-only, in an overlaid folder.
func (l *layout) isInstalledInCache(path string) bool {
	return slices.ContainsFunc(l.system, func(installed string) bool {
		return holds(installed, path) && l.inOwnFolder(installed)
	})
}

// closed returns what commands must not see in the user's folder.
func (ly layer) closed(stores []string) (paths []string, err error) {
	entries, err := os.ReadDir(ly.userDir)
	if launcher.IsShortage(err) {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(ly.userDir, entry.Name())
		if ly.parts != nil && !slices.Contains(ly.parts, entry.Name()) {
			paths = append(paths, path)
		}
	}
	for _, store := range stores {
		if holds(ly.userDir, store) {
			paths = append(paths, store)
		}
	}
	return paths, nil
}

// redirect points a toolchain to a folder that starts with the user's downloads.
// Without overlays it is kept, so that the workspace's next run starts warm.
func (l *layout) redirect(ly layer) error {
	home := filepath.Join(l.private, "caches")
	if !l.overlays && !ly.dated {
		home = cmp.Or(l.keptCaches(), home)
	}
	ly.ownDir = filepath.Join(home, ly.variable)
	if ly.variable == mavenHome {
		ly.ownDir = filepath.Join(home, ly.usual)
		l.addOptions("MAVEN_OPTS", "-Duser.home="+home)
	}
	ly.shownDir = ly.ownDir
	if ly.downloads != nil {
		if err := ly.seed(); err != nil {
			return err
		}
	}
	if ly.downloads != nil && ly.userDir != "" {
		l.grantReading(realPaths(ly.entries(ly.downloads)), l.closedInSystem)
	}
	l.pointTo(ly.cache, ly.ownDir)
	l.layers = append(l.layers, ly)
	if err := l.makeWritable(ly.ownDir); err != nil {
		return err
	}
	if err := ly.writeSettings(); err != nil {
		return err
	}
	return ly.makeLinks()
}

// makeLinks keeps paths such as $(go env GOPATH)/bin/stringer working. A link grants nothing.
func (ly layer) makeLinks() error {
	for _, name := range ly.links {
		target := filepath.Join(ly.path, name)
		if !isFolder(target) {
			continue
		}
		if err := os.Symlink(target, filepath.Join(ly.ownDir, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
