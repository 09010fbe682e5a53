package sandbox

import (
	"os/exec"
	"slices"
)

// A toolchain is what one family of tools needs in order to work in the sandbox.
type toolchain struct {
	// program, if set, must be on PATH for the caches to be arranged. Their settings
	// would otherwise reach other tools for nothing.
	program  string
	caches   []cache
	settings []settingsFile
	// certificates are the variables that name a bundle of certificate authorities,
	// and certificateFolders those that name folders of them.
	certificates, certificateFolders []string
	// registries are the variables that name a registry, perhaps with a password.
	registries []string
	// proxies are the variables that get the proxy's URL, as they would win over
	// HTTPS_PROXY or are read in its place.
	proxies []string
	// proxyOptions are NAME=OPTIONS, to add to what NAME holds. PORT is the proxy's.
	proxyOptions []string
	// Each of these is NAME=VALUE: for every sandbox, one with a proxy, and one with no network.
	env, proxyEnv, offlineEnv []string
}

// A cache is a folder that a toolchain fills, and is slow without. Most need only variable
// and usual. If it holds dependencies that cannot be rebuilt offline, set downloads too.
//
// Commands never write to the user's folder. They see it under an overlay, or, where
// none can be mounted, variable points them to a folder of their own.
type cache struct {
	variable string // the variable that moves the cache
	usual    string // where the cache is otherwise, below the home folder; "" if there is then none
	parent   parent // another variable that moves it
	// npmrcKey, if set, says where it is in the user's .npmrc. Commands are told there,
	// so that a project's own setting still wins.
	npmrcKey string
	// pinned says that commands are told where it is even if it has not moved.
	pinned bool
	// recordedIn is a file of the project in which the toolchain notes where the cache is.
	recordedIn string
	// links are entries of the folder that are no part of the cache. Such a folder is
	// never overlaid, and the commands' own folder gets symlinks to them.
	links []string
	// parts are its entries that commands see; nil for all.
	parts []string
	// settings are the entries that steer the toolchain. Commands get the files
	// among them without their credentials.
	settings []string
	// downloads are the folders in it that hold what cannot be made again offline.
	downloads []string
	// packages are globs, from the cache, of the folders that each hold one unpacked dependency.
	// Without an overlay, commands get a link to each.
	packages []string
	// dated says that the toolchain trusts it by the dates of files. One run's output could then
	// pass for another's, so the commands' own folder is never kept.
	dated bool
	// locks says that the toolchain must write to it even to read.
	locks bool
	// stagesFor, if set, is a file that marks a project whose packages only pass through the cache,
	// even those from a local archive. Such a project gets a writable cache with no network too.
	stagesFor string
}

// A parent is a variable that names a folder above a cache, and the path from there.
type parent struct{ variable, path string }

// A settingsFile is a file of the user's that commands get a copy of. Those that lie
// beside a cache are listed with it.
type settingsFile struct {
	variable string   // the variable that names the file
	usual    []string // where the file is otherwise, below the home folder
	// certificates are its keys that name a bundle of certificate authorities.
	certificates []string
}

const (
	// mavenHome moves Maven's wrapper. Maven itself moves only with Java's home folder.
	mavenHome = "MAVEN_USER_HOME"
	npmrc     = "NPM_CONFIG_USERCONFIG"
)

// buildCaches are the folders of ~/.cache that commands see, besides the caches in toolchains.
var buildCaches = []string{
	"golangci-lint", "staticcheck",
	"pypoetry", "pdm", "pipenv", "hatch", "virtualenv", "pre-commit",
	"yarn", "pnpm", "node", "node-gyp", "Cypress", "puppeteer", "electron", "prisma",
	"deno/deps", "deno/remote", "deno/npm", "deno/gen",
	"composer/files", "composer/repo",
	"ccache", "sccache", "bazel", "bazelisk", "zig", "coursier",
}

// toolchains is the table of toolchains. List a new one under "Caches" in docs/sandbox.md.
//
// To have `make test-live` try it with the real tools, install those in scripts/live-setup.sh,
// add a project to testdata/projects (projects_linux_test.go has the format), and serve the
// dependency that it adds in registry_linux_test.go.
func toolchains() []toolchain {
	return []toolchain{
		{ // Go
			caches: []cache{
				{variable: "GOCACHE", usual: ".cache/go-build"},
				{
					variable:  "GOMODCACHE",
					usual:     "go/pkg/mod",
					parent:    parent{"GOPATH", "pkg/mod"},
					pinned:    true,
					downloads: []string{"."},
					packages:  []string{"**/*@v[0-9]*"},
				},
				{ // the state of the checksum database, which only GOPATH moves
					variable:  "GOPATH",
					usual:     "go",
					parts:     []string{"pkg/sumdb"},
					downloads: []string{"pkg/sumdb"},
					links:     []string{"bin", "src"},
				},
			},
			settings:   []settingsFile{{variable: "GOENV", usual: []string{".config/go/env"}}},
			registries: []string{"GOPROXY"},
		},
		{ // pip
			caches: []cache{{variable: "PIP_CACHE_DIR", usual: ".cache/pip"}},
			settings: []settingsFile{{
				variable:     "PIP_CONFIG_FILE",
				usual:        []string{".config/pip/pip.conf", ".pip/pip.conf"},
				certificates: []string{"cert"},
			}},
			certificates: []string{"PIP_CERT", "REQUESTS_CA_BUNDLE"},
			registries:   []string{"PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL"},
			proxyEnv:     []string{"PIP_PROXY="},
		},
		{ // uv
			caches: []cache{
				{variable: "UV_CACHE_DIR", usual: ".cache/uv"}, // it follows no link to a package, so it has no downloads
				{
					variable:  "UV_TOOL_DIR",
					usual:     ".local/share/uv/tools",
					locks:     true,
					downloads: []string{"."},
					packages:  []string{"[^.]*"},
				},
			},
			registries: []string{"UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL"},
			env:        []string{"UV_LINK_MODE=copy"}, // no link can lead from a cache to the workspace
			offlineEnv: []string{"UV_OFFLINE=1"},      // or it asks the index about what it has cached
		},
		{ // npm
			caches:       []cache{{variable: "npm_config_cache", usual: ".npm", parts: []string{"_cacache", "_npx"}}},
			settings:     []settingsFile{{variable: npmrc, usual: []string{".npmrc"}, certificates: []string{"cafile"}}},
			certificates: []string{"npm_config_cafile", "NPM_CONFIG_CAFILE", "NODE_EXTRA_CA_CERTS"},
			registries:   []string{"NPM_CONFIG_REGISTRY", "npm_config_registry"},
			proxies:      []string{"npm_config_proxy", "npm_config_https_proxy"},
			proxyEnv:     []string{"NODE_USE_ENV_PROXY=1"},
		},
		{ // pnpm
			program: "pnpm",
			caches: []cache{{
				variable:   "npm_config_store_dir",
				npmrcKey:   "store-dir",
				usual:      ".local/share/pnpm/store",
				parent:     parent{"PNPM_HOME", "store"},
				pinned:     true, // or it makes a store in a project that it cannot hard-link to its own
				recordedIn: "node_modules/.modules.yaml",
			}},
		},
		{ // Yarn
			program: "yarn",
			caches: []cache{{
				variable:  "YARN_GLOBAL_FOLDER",
				usual:     ".yarn/berry",
				parent:    parent{"XDG_DATA_HOME", "yarn/berry"},
				parts:     []string{"cache", "metadata", "index", "store"},
				downloads: []string{"cache"},
				// With Plug'n'Play there is no such file, and an install would tie the project to a moved cache.
				stagesFor: "node_modules/.yarn-state.yml",
			}},
			certificates: []string{"YARN_HTTPS_CA_FILE_PATH"},
			registries:   []string{"YARN_NPM_REGISTRY_SERVER"},
			proxies:      []string{"YARN_HTTP_PROXY", "YARN_HTTPS_PROXY"},
		},
		{ // Cargo
			caches: []cache{{
				variable:  "CARGO_HOME",
				usual:     ".cargo",
				parts:     []string{"registry", "git", "bin"},
				settings:  []string{"config.toml", "config"},
				downloads: []string{"registry", "git"},
				packages:  []string{"registry/src/*/*", "git/checkouts/*/*"},
			}, {
				variable: "CARGO_TARGET_DIR",
				dated:    true,
			}},
			certificates: []string{"CARGO_HTTP_CAINFO"},
			proxies:      []string{"CARGO_HTTP_PROXY"},
		},
		{ // Java
			proxyOptions: []string{
				"JAVA_TOOL_OPTIONS=-Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort=PORT",
				"JAVA_TOOL_OPTIONS=-Dhttps.proxyHost=127.0.0.1 -Dhttps.proxyPort=PORT",
			},
		},
		{ // Maven
			caches: []cache{{
				variable:  mavenHome,
				usual:     ".m2",
				parts:     []string{"repository", "wrapper"},
				settings:  []string{"settings.xml", "toolchains.xml", "extensions.xml"},
				downloads: []string{"repository", "wrapper"},
			}},
			proxyOptions: []string{"JAVA_TOOL_OPTIONS=-Daether.connector.http.useSystemProperties=true"},
		},
		{ // Gradle
			caches: []cache{{
				variable:  "GRADLE_USER_HOME",
				usual:     ".gradle",
				parts:     []string{"caches", "wrapper", "jdks", "native"},
				locks:     true,
				settings:  []string{"gradle.properties", "init.gradle", "init.gradle.kts", "init.d"},
				downloads: []string{"caches/modules-2", "wrapper", "jdks"},
				packages:  []string{"jdks/*", "wrapper/dists/*/*/*"},
			}},
		},
		{ // git
			certificates: []string{"GIT_SSL_CAINFO"},
		},
		{ // OpenSSL and curl, whose variables many others read
			certificates:       []string{"SSL_CERT_FILE", "CURL_CA_BUNDLE"},
			certificateFolders: []string{"SSL_CERT_DIR"},
		},
	}
}

// collect joins one field of every toolchain.
func collect[T any](field func(toolchain) []T) (all []T) {
	for _, t := range toolchains() {
		all = append(all, field(t)...)
	}
	return all
}

// caches returns those of the toolchains that may be in use.
func caches() []cache {
	return collect(func(t toolchain) []cache {
		if t.program == "" {
			return t.caches
		}
		if _, err := exec.LookPath(t.program); err != nil {
			return nil
		}
		return t.caches
	})
}

func settingsFiles() []settingsFile {
	return collect(func(t toolchain) []settingsFile { return t.settings })
}

// toolchainEnv returns what toolchains are told in a sandbox with these options.
func toolchainEnv(options Options) []string {
	return collect(func(t toolchain) []string {
		if options.hasNetwork() {
			return t.env
		}
		return slices.Concat(t.env, t.offlineEnv)
	})
}
