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

// A layer takes the commands' writes to a cache.
type layer struct {
	cache
	path  string // where the user's toolchain looks for it
	users string // the user's own folder, or "" if there is none
	own   string // the folder that takes the writes
	shown string // where commands see the cache
}

// arrangeCaches lays an overlay on each of the user's caches. Where it cannot,
// toolchains are pointed to folders of their own.
func (l *layout) arrangeCaches() error {
	if err := l.arrangeCacheHome(); err != nil {
		return fmt.Errorf("the cache %s: %w", l.locate(cacheHome()), err)
	}
	for _, c := range caches() {
		path := l.locate(c)
		y := l.newLayer(c, path)
		if c.pinned {
			l.pointTo(c, path)
		}
		var err error
		switch {
		case l.needsNoLayer(y):
		case l.canOverlay(y):
			if y.users != path && holds(l.locate(cacheHome()), path) {
				l.pointTo(c, y.users) // a link in there is not shown
			}
			err = l.overlay(y)
		case y.servesAsItIs() && !l.options.hasNetwork():
			l.grantReading(realPaths(y.entries(c.parts, c.settings)), l.homes)
		default:
			err = l.redirect(y)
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
	users := realPath(path)
	if !isFolder(users) || holdsAny(users, append(l.homes, systemTemp)) || insideAny(users, l.stores) {
		users = ""
	}
	return layer{cache: c, path: path, users: users}
}

// needsNoLayer reports whether commands may write to the cache itself.
func (l *layout) needsNoLayer(y layer) bool {
	inWorkspace := holds(l.place.Dir, moved(y.path, l.place.Original, l.place.Copy))
	return l.isWritable(cmp.Or(y.users, y.path)) || inWorkspace && !l.options.ReadOnly
}

func (l *layout) canOverlay(y layer) bool {
	return l.overlays && y.users != "" && y.links == nil && !holds(l.place.Dir, y.path)
}

// isWritable reports whether commands can write to path already.
func (l *layout) isWritable(path string) bool {
	return insideAny(path, l.writable) || slices.ContainsFunc(l.layers, func(y layer) bool { return y.shown == y.users && holds(y.users, path) })
}

// locate returns where the user's toolchain has c.
func (l *layout) locate(c cache) string {
	setting := func(name string) []string {
		found := fromEnv(name, strings.ToUpper(name))
		if strings.HasPrefix(name, "GO") { // as `go env -w` saves it
			for _, file := range l.trusted(append(fromEnv("GOENV"), userSettings(l.homes)["GOENV"]...)) {
				_, rest, _ := strings.Cut("\n"+readSettings(file), "\n"+name+"=")
				if value, _, _ := strings.Cut(rest, "\n"); filepath.IsAbs(value) {
					found = append(found, filepath.SplitList(value)...)
				}
			}
		}
		return found
	}
	found := setting(c.variable)
	if c.npmrcKey != "" {
		files := slices.Concat(fromEnv(npmrc), userSettings(l.homes)[npmrc], under(configFolders(l.homes), "pnpm/rc"))
		found = append(found, pathsInSettings(l.trusted(files), c.npmrcKey)...)
	}
	found = append(found, under(setting(c.parent.variable), c.parent.path)...)
	found = append(found, movedByXDG(c.usual)...)
	home := os.Getenv("HOME")
	if c.variable == mavenHome {
		found, home = nil, cmp.Or(javaHome(), home)
	}
	found = append(found, filepath.Join("/", home, c.usual))
	return cmp.Or(found...)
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

// servesAsItIs reports whether the user's folder, read-only, does for a toolchain
// that has nothing to download. At its own path it also keeps builds warm.
func (y layer) servesAsItIs() bool {
	return y.users != "" && y.downloads != nil && !y.locks && !slices.ContainsFunc(y.settings, func(name string) bool {
		return y.cleaned(name) != readSettings(filepath.Join(y.users, name))
	})
}

// entries returns the paths of names in the user's folder, or else the folder.
func (y layer) entries(names ...[]string) []string {
	if all := slices.Concat(names...); len(all) > 0 {
		return under([]string{y.users}, all...)
	}
	return []string{y.users}
}

// cleaned returns a file of settings as commands get it; "" for none.
func (y layer) cleaned(name string) string {
	if y.users == "" || strings.HasPrefix(name, "init.") { // a script cannot be cleaned
		return ""
	}
	content := readSettings(filepath.Join(y.users, name))
	if filepath.Ext(name) == ".xml" {
		content = withoutComments(name, content)
	}
	return withoutCredentials(name, content)
}

// writeSettings replaces whatever an earlier sandbox has left under their names.
func (y layer) writeSettings() (err error) {
	for _, name := range y.settings {
		if y.hasCleanSettings(name) {
			continue
		}
		path := filepath.Join(y.own, name)
		err = errors.Join(err, os.RemoveAll(path))
		if content := y.cleaned(name); content != "" {
			err = errors.Join(err, create(path, strings.NewReader(content), 0o600))
		}
	}
	return err
}

func (y layer) hasCleanSettings(name string) bool {
	want := y.cleaned(name)
	info, err := os.Lstat(filepath.Join(y.own, name))
	if err != nil || info.Mode()&fs.ModeCharDevice != 0 { // which is a whiteout
		return want == ""
	}
	content, isPlain := readPlain(y.own, name, len(want))
	return want != "" && isPlain && content == want
}

func (l *layout) overlay(y layer) error {
	y.own, y.shown = filepath.Join(l.private, y.variable), y.users
	closed, err := y.closed(l.stores)
	if err := errors.Join(err, os.Mkdir(y.own, 0o700), y.writeSettings()); err != nil {
		return err
	}
	for _, path := range closed {
		// A whiteout, which no command can take away.
		whiteout := moved(path, y.users, y.own)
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
	} else if y.packages == nil {
		options = []string{"metacopy=on"} // Go touches what it uses, which would copy it
	}
	l.mount(launcher.Mount{Source: y.users, Target: y.users, Layer: y.own, Options: options})
	for _, installed := range l.implied {
		if installed != y.users && holds(y.users, installed) {
			l.replaced = append(l.replaced, installed) // which brings it back, read-only
		}
	}
	l.plan.Write, l.layers = append(l.plan.Write, y.users), append(l.layers, y)
	return nil
}

// isInstalledInCache reports whether path is part of a toolchain that lies, read-only, in an overlaid folder.
func (l *layout) isInstalledInCache(path string) bool {
	return slices.ContainsFunc(l.implied, func(installed string) bool { return holds(installed, path) && l.inOwnFolder(installed) })
}

// closed returns what commands must not see in the user's folder.
func (y layer) closed(stores []string) (paths []string, err error) {
	entries, err := os.ReadDir(y.users)
	if launcher.IsShortage(err) {
		return nil, err
	}
	for _, entry := range entries {
		path := filepath.Join(y.users, entry.Name())
		if y.parts != nil && !slices.Contains(y.parts, entry.Name()) {
			paths = append(paths, path)
		}
	}
	return append(paths, slices.DeleteFunc(slices.Clone(stores), func(store string) bool { return !holds(y.users, store) })...), nil
}

// redirect points a toolchain to a folder that starts with the user's downloads.
// Without overlays it is kept, so that the workspace's next run starts warm.
func (l *layout) redirect(y layer) error {
	home := filepath.Join(l.private, "caches")
	if !l.overlays {
		home = cmp.Or(l.keptCaches(), home)
	}
	y.own = filepath.Join(home, y.variable)
	if y.variable == mavenHome {
		y.own = filepath.Join(home, y.usual)
		l.addOptions("MAVEN_OPTS", "-Duser.home="+home)
	}
	y.shown = y.own
	if y.downloads != nil {
		if err := y.seed(); err != nil {
			return err
		}
	}
	if y.downloads != nil && y.users != "" {
		l.grantReading(realPaths(y.entries(y.downloads)), l.hidden)
	}
	l.pointTo(y.cache, y.own)
	l.layers = append(l.layers, y)
	return errors.Join(l.makeWritable(y.own), y.writeSettings(), y.makeLinks())
}

// makeLinks keeps paths such as $(go env GOPATH)/bin/stringer working. A link grants nothing.
func (y layer) makeLinks() error {
	for _, name := range y.links {
		target := filepath.Join(y.path, name)
		if !isFolder(target) {
			continue
		}
		if err := os.Symlink(target, filepath.Join(y.own, name)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}
