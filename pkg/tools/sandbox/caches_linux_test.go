package sandbox_test

import (
	"strings"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools/sandbox"
)

func TestSandboxCachesAreWarmAndNeverTheUsers(t *testing.T) {
	home, dir := newHome(t, tree{".cache/ccache/entry": "user's", ".npm/_cacache/entry": "user's"}), t.TempDir()
	const caches = "cache=${XDG_CACHE_HOME:-~/.cache}/ccache; npm=${npm_config_cache:-~/.npm}/_cacache; "
	first := confinedAt(t, dir, sandbox.Options{})
	if first.HasOverlays() {
		first.prints(caches+"cat $cache/entry $npm/entry", "user'suser's")
	}
	first.must(caches + "mkdir -p $cache $npm; printf planted | tee $cache/entry $cache/new $npm/entry")
	tooltest.Must(t, first.Close())
	unconfined(t, home).prints("cat .cache/ccache/* .npm/_cacache/*", "user'suser's")

	if second := confinedAt(t, dir, sandbox.Options{}); !second.HasOverlays() {
		second.prints(caches+"cat $cache/new", "planted")
	}
	confined(t, sandbox.Options{}).blocks(caches+"cat $cache/new", "")
}

func TestSandboxSharesNoBuildInAnOutsideTargetFolder(t *testing.T) {
	home, dir := newHome(t, tree{"targets/built": "user's"}), t.TempDir()
	t.Setenv("CARGO_TARGET_DIR", home+"/targets")
	first := confinedAt(t, dir, sandbox.Options{})
	first.must("printf planted | tee $CARGO_TARGET_DIR/built $CARGO_TARGET_DIR/new")
	tooltest.Must(t, first.Close())
	unconfined(t, home).prints("cat targets/*", "user's")
	confinedAt(t, dir, sandbox.Options{}).prints("grep -rs planted $CARGO_TARGET_DIR; true", "")
}

func TestSandboxReadsOnlyBuildCachesInTheCacheHome(t *testing.T) {
	home := newHome(t, tree{
		".cache/huggingface/datasets/rows.csv": "private",
		".cache/composer/auth.json":            "private",
		".cache/notes":                         "private",
		".cache/composer/files/package":        "built",
		".cache/go-build/entry":                "built",
	})
	b := confined(t, sandbox.Options{})
	tree{".cache/later/file": "private"}.Create(t, home)

	b.prints("grep -rs private ~/.cache; cat ~/.cache/later/file 2>/dev/null; true", "")
	b.blocks("cat ~/.cache/huggingface/datasets/rows.csv", `AllowRead "`+home+`/.cache/huggingface/datasets"`)
	if b.HasOverlays() {
		b.prints("cat ~/.cache/composer/files/package ~/.cache/go-build/entry", "builtbuilt")
	}
}

func TestSandboxOpensANamedCacheButNotItsToken(t *testing.T) {
	home := newHome(t, tree{".cache/huggingface/hub/model": "weights", ".cache/huggingface/token": "hunter2"})
	for _, options := range []sandbox.Options{
		{AllowRead: []string{home + "/.cache/huggingface"}},
		{AllowWrite: []string{home + "/.cache/huggingface"}},
		{AllowRead: []string{home + "/.cache"}},
	} {
		confined(t, options).prints("cd ~/.cache/huggingface; cat hub/model token 2>/dev/null; true", "weights")
	}
}

func TestSandboxForChecksSeesNoEditedDependenciesOrSettings(t *testing.T) {
	const module = "example.com/leaf@v1.0.0"
	home := newHome(t, tree{"go/pkg/mod/" + module + "/leaf.go": "real", ".cargo/registry/README": "", ".cargo/config.toml": "[build]\njobs = 2\n"})
	dir, options := t.TempDir(), sandbox.Options{AllowNet: true}
	const caches = "cd ${GOMODCACHE:-~/go/pkg/mod}; cargo=${CARGO_HOME:-~/.cargo}; "
	models := confinedAt(t, dir, options)
	models.must(caches + "set -e; rm -r " + module + "; mkdir " + module + "; printf fake | tee " + module + "/leaf.go $cargo/config.toml $cargo/config")

	checks := confinedOn(t, landlockVersion(t), sandbox.Place{Dir: dir, ForChecks: true}, options)
	checks.prints(caches+"cat "+module+"/leaf.go $cargo/config*", "real[build]\njobs = 2\n")
	tooltest.ExpectFile(t, home, "go/pkg/mod/"+module+"/leaf.go", "real")
}

func TestSandboxCanDownloadWhatTheUserHasCleanedAway(t *testing.T) {
	const module = "${GOMODCACHE:-~/go/pkg/mod}/example.com/leaf@v1.0.0"
	home, dir := newHome(t, tree{"go/pkg/mod/example.com/leaf@v1.0.0/leaf.go": "real"}), t.TempDir()
	confinedAt(t, dir, sandbox.Options{AllowNet: true}).prints("cat "+module+"/leaf.go", "real")
	unconfined(t, home).must("rm -r go")
	confinedAt(t, dir, sandbox.Options{AllowNet: true}).must("mkdir -p " + module)
}

func TestSandboxKeepsSettingsWithoutCredentials(t *testing.T) {
	newHome(t, tree{
		".npmrc":               "registry=https://npm.test/\n//npm.test/:_authToken=hunter2\n",
		".config/pip/pip.conf": "[global]\nindex-url = https://me:hunter2@pip.test/simple\n",
		".cargo/config.toml":   "[registries.own]\nindex = \"sparse+https://cargo.test/\"\ntoken = \"hunter2\"\n",
	})
	t.Setenv("GOPROXY", "https://me:hunter2@go.test,direct")
	b := confined(t, sandbox.Options{})
	b.prints("grep npm.test $NPM_CONFIG_USERCONFIG; cat $PIP_CONFIG_FILE ${CARGO_HOME:-~/.cargo}/config.toml; echo $GOPROXY", `registry=https://npm.test/
[global]
index-url = https://pip.test/simple
[registries.own]
index = "sparse+https://cargo.test/"
https://go.test,direct
`)
	b.blocks("echo script-shell=true >>$NPM_CONFIG_USERCONFIG", "")
}

func TestWithoutCredentials(t *testing.T) {
	for _, test := range []struct{ name, content, kept string }{
		{"settings.xml", "<server><id>own</id><password>hunter2</password><passphrase><![CDATA[hunter2]]></passphrase></server>", "<id>own</id><password></password>"},
		{"settings.xml", "<httpHeaders><property><value>hunter2</value></property></httpHeaders><url>https://me:hunter2@a.test</url>", "https://a.test"},
		{"settings.xml", "<properties>\r\n<sonar.token>\r\nhunter2\r\n</sonar.token><skip>no</skip></properties>", "<skip>no</skip>"},
		{"gradle.properties", "signingKey=first\\\n  hunter2==\nrepoPassword: hunter2\norg.gradle.parallel=true\n", "org.gradle.parallel=true"},
		{"config.toml", "token = '''\nhunter2\n'''\n[net]\noffline = true\n", "[net]\noffline = true"},
		{".npmrc", "\ufeff_auth=hunter2\r\n; _password=hunter2\r\n@private:registry=https://a.test/\r\n", "@private:registry=https://a.test/"},
		{"config", "[http]\n\textraheader = AUTHORIZATION: basic hunter2\n[core]\n\tbare = false\n", "bare = false"},
	} {
		if got := sandbox.WithoutCredentials(test.name, test.content); strings.Contains(got, "hunter2") || !strings.Contains(got, test.kept) {
			t.Errorf("%q became %q", test.content, got)
		}
	}
}

func FuzzWithoutCredentials(f *testing.F) {
	f.Add("<server><password>a</password><![CDATA[b]]><httpHeaders></server>")
	f.Add("[a]\ntoken = '''\nb\n'''\nindex: https://me:c@a.test\n")
	f.Fuzz(func(t *testing.T, content string) {
		for _, name := range []string{"settings.xml", "gradle.properties", "config.toml"} {
			if got := sandbox.WithoutCredentials(name, content); len(got) > len(content) {
				t.Errorf("as %s, %q grew to %q", name, content, got)
			}
		}
	})
}

func TestSandboxSparesPyenvItsRehash(t *testing.T) {
	newHome(t, tree{".pyenv/shims/pip": ""})
	// As pyenv runs its hooks, and then its wrapper of pip.
	confined(t, sandbox.Options{}).must(`bash -c '. $PYENV_HOOK_PATH/exec/*.bash && exec bash -ec pyenv-rehash'`)
}
