package sandbox_test

import (
	"crypto/sha256"
	"encoding/base64"
	"os"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools/sandbox"
)

// install puts programs that do nothing on PATH.
func install(t *testing.T, programs ...string) {
	bin := t.TempDir()
	for _, program := range programs {
		tooltest.Must(t, os.WriteFile(bin+"/"+program, []byte("#!/bin/sh\n"), 0o755))
	}
	t.Setenv("PATH", bin+":"+os.Getenv("PATH"))
}

func TestSandboxKeepsGosChecksumState(t *testing.T) {
	const latest = "pkg/sumdb/sum.test/latest"
	home := newHome(t, tree{"go/" + latest: "old", "go/bin/tool": "tool", "go/pkg/mod/module": "module", "go/src/other/file": "private"})
	b := confined(t, sandbox.Options{AllowNet: true})
	b.prints("cd $GOPATH; printf new >>"+latest+"; cat "+latest+" bin/tool $GOMODCACHE/module", "oldnewtoolmodule")
	b.blocks("cat $GOPATH/src/other/file", "")
	b.blocks("echo planted >$GOPATH/bin/tool", "")
	tooltest.ExpectFile(t, home, "go/"+latest, "old")
}

func TestSandboxFindsGosProgramsWhereGOPATHIsTheHomeFolder(t *testing.T) {
	t.Setenv("GOPATH", newHome(t, tree{"bin/tool": "tool"}))
	confined(t, sandbox.Options{}).prints("cat $GOPATH/bin/tool", "tool")
}

func TestSandboxLetsNoWorkspaceNameACache(t *testing.T) {
	install(t, "pnpm")
	home := newHome(t, tree{"notes/file": "private"})
	dotfiles := tree{"npmrc": "store-dir=" + home + "/notes", "env": "GOCACHE=" + home + "/notes"}.Create(t, t.TempDir())
	tooltest.Must(t, os.Symlink(dotfiles+"/npmrc", home+"/.npmrc"))
	t.Setenv("GOENV", dotfiles+"/env")
	confinedAt(t, dotfiles, sandbox.Options{}).blocks("cat ~/notes/file", "AllowRead")
}

func TestSandboxLetsUvLockItsTools(t *testing.T) {
	home := newHome(t, tree{".local/share/uv/tools/ruff/file": "ruff", ".local/share/uv/tools/.lock": ""})
	confined(t, sandbox.Options{}).prints("cd ${UV_TOOL_DIR:-~/.local/share/uv/tools} && echo locked >.lock && cat ruff/file", "ruff")
	tooltest.ExpectFile(t, home, ".local/share/uv/tools/.lock", "")
}

func TestSandboxTellsUvWhenItIsOffline(t *testing.T) {
	offline := confined(t, sandbox.Options{})
	offline.prints("echo $UV_OFFLINE", "1\n")
	offline.blocks("echo 'Packages were unavailable because the network was disabled'; false", "AllowHost")
	confined(t, sandbox.Options{AllowNet: true}).prints("echo $UV_OFFLINE", "\n")
}

func TestSandboxExtendsPoetrysEnvironmentForACopy(t *testing.T) {
	project := tree{"backend/pyproject.toml": ""}
	original, private := project.Create(t, t.TempDir()), project.Create(t, t.TempDir())
	name := func(top string) string {
		sum := sha256.Sum256([]byte(top + "/backend"))
		return "app-" + base64.URLEncoding.EncodeToString(sum[:])[:8]
	}
	home := newHome(t, nil)
	users := home + "/environments/" + name(original) + "-py3.14"
	t.Setenv("POETRY_VIRTUALENVS_PATH", tree{"envs.toml": "[" + name(original) + "]", "other-12345678-py3.14/file": ""}.Create(t, home+"/environments"))
	tree{"pyvenv.cfg": "home = /usr/bin", "bin/pytest": "#!" + users + "/bin/python", "lib/python3.14/site-packages/leaf.py": "leaf"}.Create(t, users)

	b := confinedOn(t, landlockVersion(t), sandbox.Place{Dir: private, Copy: private, Original: original}, sandbox.Options{})
	own := b.must("printf %s $POETRY_VIRTUALENVS_PATH") + "/" + name(private) + "-py3.14"
	b.prints("cat $POETRY_VIRTUALENVS_PATH/envs.toml", "["+name(private)+"]")
	b.prints("cat "+own+"/bin/pytest", "#!"+own+"/bin/python")
	b.prints("cd "+own+`/lib/python3.14/site-packages && touch new.py && cat $(cut -d '"' -f 2 base.pth)/leaf.py`, "leaf")
	b.blocks("touch "+users+"/bin/new", "")
	b.blocks("cat ~/environments/other-*/file", "")
}

func TestSandboxNamesTheFlagToInstallAProgram(t *testing.T) {
	newHome(t, tree{".cargo/bin/cargo": ""})
	confined(t, sandbox.Options{}).blocks("touch ~/.cargo/bin/new", "AllowWrite")
}

func TestSandboxGivesPnpmAStore(t *testing.T) {
	install(t, "pnpm")
	for store, settings := range map[string]string{".local/share/pnpm/store": "", "moved": "store-dir = ~/moved"} {
		home := newHome(t, tree{store + "/file": "user's", ".npmrc": settings})
		b := confined(t, sandbox.Options{})
		const enter = "cd $(sed -n s/^store-dir=//p $NPM_CONFIG_USERCONFIG | grep /) && "
		b.must(enter + "echo added >file")
		if b.HasOverlays() { // node_modules records the path
			b.prints(enter+"pwd", home+"/"+store+"\n")
		}
		tooltest.ExpectFile(t, home, store+"/file", "user's")
	}
}

func TestSandboxKeepsPnpmsRecordTrueOnBothSides(t *testing.T) {
	install(t, "pnpm")
	users := "storeDir: " + newHome(t, nil) + "/.local/share/pnpm/store/v10\n"
	const store = "$(sed -n s/^store-dir=//p $NPM_CONFIG_USERCONFIG)/v10"
	const inside = `echo "storeDir: ` + store + `"`
	places := []sandbox.Place{{Dir: t.TempDir()}}
	if confined(t, sandbox.Options{}).HasNamespaces() {
		private, original := tree{"sub/file": ""}.Create(t, t.TempDir()), tree{"sub/file": ""}.Create(t, t.TempDir())
		root, err := os.OpenRoot(private)
		tooltest.Must(t, err)
		defer root.Close()
		places = append(places, sandbox.Place{Dir: private + "/sub", Copy: private, Original: original, Mounted: true, Root: root})
	}
	for _, place := range places {
		b := confinedOn(t, landlockVersion(t), place, sandbox.Options{})
		for _, folder := range []string{"node_modules", "apps/web/client/node_modules"} {
			record := folder + "/.modules.yaml"
			b.must("mkdir -p " + store + " " + folder + "; " + inside + " >" + record)
			tooltest.ExpectFile(t, place.Dir, record, users)
			b.prints("cat "+record, b.must(inside))
			tooltest.ExpectFile(t, place.Dir, record, users)
		}
	}
}

func TestSandboxGivesYarnItsCacheAndTheProxy(t *testing.T) {
	install(t, "yarn")
	newHome(t, tree{".yarn/berry/cache/left.zip": "left"})
	confined(t, sandbox.Options{}).prints("cat ~/.yarn/berry/cache/left.zip", "left")

	b := confined(t, sandbox.Options{AllowHost: []string{"registry.test"}})
	b.prints("cat ~/.yarn/berry/cache/left.zip", "left")
	b.must("touch ${YARN_GLOBAL_FOLDER:-~/.yarn/berry}/cache/right.zip")
	b.must(`test "${YARN_HTTPS_PROXY:?}" = "$HTTPS_PROXY"`)
}

func TestSandboxMovesYarnsCacheOfflineOnlyForNodeModules(t *testing.T) {
	install(t, "yarn")
	home := newHome(t, tree{".yarn/berry/cache/left.zip": "left"})
	b := confinedAt(t, tree{"node_modules/.yarn-state.yml": ""}.Create(t, t.TempDir()), sandbox.Options{})
	b.prints("cd ${YARN_GLOBAL_FOLDER:-~/.yarn/berry}/cache && touch right.zip && cat left.zip", "left")
	b.must("echo changed >${YARN_GLOBAL_FOLDER:-~/.yarn/berry}/cache/left.zip || true")
	unconfined(t, home).prints("cd .yarn/berry/cache; ls; cat left.zip", "left.zip\nleft")

	plugAndPlay := confinedAt(t, tree{".pnp.cjs": ""}.Create(t, t.TempDir()), sandbox.Options{})
	plugAndPlay.prints("cat ~/.yarn/berry/cache/left.zip; printf %s $YARN_GLOBAL_FOLDER", "left")
}

func TestSandboxAddsTheProxyToJavasOptions(t *testing.T) {
	t.Setenv("JAVA_TOOL_OPTIONS", "-Xss1m")
	b := confined(t, sandbox.Options{AllowHost: []string{"registry.test"}})
	b.must(`echo "$JAVA_TOOL_OPTIONS" | grep -e "^-Xss1m .*-Dhttps.proxyPort=${HTTPS_PROXY##*:} .*useSystemProperties"`)
}

func TestSandboxReadsCertificatesButNoKeys(t *testing.T) {
	const certificate = "-----BEGIN CERTIFICATE-----\n"
	home := newHome(t, tree{
		"certs/variable": certificate, "certs/npm": certificate, "certs/pip": certificate, "certs/git": certificate,
		"certs/unnamed":  certificate,
		"certs/node":     certificate,
		"trusted/one":    certificate,
		"certs/with-key": certificate + "-----BEGIN PRIVATE KEY-----\n",
		"certs/notes":    "private",
		".npmrc":         "cafile=\"~/certs/npm\"\r\n",
		".pip/pip.conf":  "[global]\ncert = ~/certs/pip\n",
		".gitconfig":     "[http]\nsslCAInfo = ~/certs/git\n",
	})
	t.Setenv("PIP_CERT", home+"/certs/variable")
	t.Setenv("GIT_SSL_CAINFO", home+"/certs/with-key")
	t.Setenv("CARGO_HTTP_CAINFO", home+"/certs/notes")
	t.Setenv("NODE_EXTRA_CA_CERTS", home+"/certs/node")
	t.Setenv("SSL_CERT_FILE", home+"/certs/with-key")
	t.Setenv("SSL_CERT_DIR", home+"/trusted")
	b := confined(t, sandbox.Options{})
	for _, name := range []string{"variable", "npm", "pip", "git", "node", "../trusted/one"} {
		b.prints("cat ~/certs/"+name, certificate)
	}
	for _, name := range []string{"unnamed", "with-key", "notes"} {
		b.blocks("cat ~/certs/"+name, "AllowRead")
	}
	b.prints("git config http.sslCAInfo", "~/certs/git\n")
}

func TestSandboxGitStartsNoMaintenance(t *testing.T) {
	confined(t, sandbox.Options{}).prints("git config maintenance.auto; git config gc.auto", "false\n0\n")
}
