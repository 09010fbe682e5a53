package sandbox

import (
	"fmt"
	"os"
	"path/filepath"

	"agentctl/pkg/tools/sandbox/internal/launcher"
)

// cacheHome is the folder in which any program may keep anything: mail, data sets, tokens.
func cacheHome() cache { return cache{variable: "XDG_CACHE_HOME", usual: ".cache"} }

// buildCaches are the folders of the cache home that commands see, besides those
// that have a variable in the table of caches.
var buildCaches = []string{
	"golangci-lint", "staticcheck",
	"pypoetry", "pdm", "pipenv", "hatch", "virtualenv", "pre-commit",
	"yarn", "pnpm", "node", "node-gyp", "Cypress", "puppeteer", "electron", "prisma",
	"deno/deps", "deno/remote", "deno/npm", "deno/gen",
	"composer/files", "composer/repo",
	"ccache", "sccache", "bazel", "bazelisk", "zig", "coursier",
}

// arrangeCacheHome gives commands a cache home of their own.
func (l *layout) arrangeCacheHome() error {
	path := l.locate(cacheHome())
	y := l.newLayer(cacheHome(), path)
	l.env = append(l.env, y.variable+"="+path) // for scripts to rely on, unless it is moved below
	switch {
	case l.needsNoLayer(y):
		return nil
	case !l.canOverlay(y):
		return l.redirect(y)
	case insideAny(y.users, l.named): // the user has opened all of it
		return l.overlay(y)
	case holdsAny(y.users, []string{l.repository.above, l.shown(l.repository.above)}):
		return l.redirect(y) // or else, to git, the files beside a subfolder would seem deleted
	}
	return l.replaceCacheHome(y)
}

// replaceCacheHome mounts an empty folder in its place, and the build caches in that.
// So what another program puts there during the run stays out of sight too.
func (l *layout) replaceCacheHome(y layer) error {
	own := filepath.Join(l.private, y.variable)
	if err := os.Mkdir(own, 0o700); err != nil {
		return err
	}
	l.mount(launcher.Mount{Source: own, Target: y.users, Writable: true})
	l.plan.Write = append(l.plan.Write, y.users)
	l.replaced = append(l.replaced, y.users)
	l.ownCacheHome = y.users

	for i, path := range under([]string{y.users}, buildCaches...) {
		part := l.newLayer(cache{variable: fmt.Sprint(y.variable, "-", i)}, path)
		if part.users != path || l.needsNoLayer(part) || !l.canOverlay(part) {
			continue // it is missing, a link, or in reach already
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
