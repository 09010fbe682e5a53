package sandbox

import (
	"fmt"
	"os"
	"path/filepath"

	"agentctl/pkg/tools/sandbox/internal/launcher"
)

// cacheHome is the folder in which any program may keep anything: mail, data sets, tokens.
func cacheHome() cache { return cache{variable: "XDG_CACHE_HOME", usual: ".cache"} }

// arrangeCacheHome gives commands a cache home of their own.
func (l *layout) arrangeCacheHome() error {
	path := l.locate(cacheHome())
	ly := l.newLayer(cacheHome(), path)
	l.env = append(l.env, ly.variable+"="+path) // for scripts to rely on, unless it is moved below
	switch {
	case l.needsNoLayer(ly):
		return nil
	case !l.canOverlay(ly):
		return l.redirect(ly)
	case insideAny(ly.userDir, l.allowedRead): // the user has opened all of it
		return l.overlay(ly)
	case holdsAny(ly.userDir, []string{l.repository.top, l.shown(l.repository.top)}):
		return l.redirect(ly) // or else, to git, the files beside a subfolder would seem deleted
	}
	return l.replaceCacheHome(ly)
}

// replaceCacheHome mounts an empty folder on the cache home, and the build caches in it.
// So what another program puts there during the run stays out of sight too.
func (l *layout) replaceCacheHome(ly layer) error {
	own := filepath.Join(l.private, ly.variable)
	if err := os.Mkdir(own, 0o700); err != nil {
		return err
	}
	l.mount(launcher.Mount{Source: own, Target: ly.userDir, Writable: true})
	l.plan.Write = append(l.plan.Write, ly.userDir)
	l.replaced = append(l.replaced, ly.userDir)
	l.ownCacheHome = ly.userDir

	for i, path := range under([]string{ly.userDir}, buildCaches...) {
		part := l.newLayer(cache{variable: fmt.Sprint(ly.variable, "-", i)}, path)
		if part.userDir != path || l.needsNoLayer(part) || !l.canOverlay(part) {
			continue // it is missing, a link, or writable already
		}
		if err := l.overlay(part); err != nil {
			return err
		}
	}
	return nil
}

// hidesInCacheHome reports whether the user has a file at path that commands do not see.
func (l *layout) hidesInCacheHome(path string) bool {
	if l.ownCacheHome == "" || path == l.ownCacheHome || !holds(l.ownCacheHome, path) {
		return false
	}
	return !l.isWritable(path) && !insideAny(path, l.plan.Read)
}
