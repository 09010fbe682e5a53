//go:build live

package sandbox_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/sandbox"
	"agentctl/pkg/tools/shell"
)

// A project is real code from an ecosystem's registry.
type project struct {
	name     string
	download string // fills the folder and the caches
	test     string
	passed   string // is in the output of test
	// fetch adds the dependency "leaf" from the registry at $REGISTRY, which has files.
	fetch string
	files func(url string) tree
}

const pom = `<project><modelVersion>4.0.0</modelVersion>%s<groupId>example</groupId><artifactId>%s</artifactId><version>1</version>%s</project>`

var projects = []project{
	{
		name:     "go",
		download: `go mod download github.com/spf13/cobra@v1.10.2 && cp -r ~/go/pkg/mod/github.com/spf13/cobra@v1.10.2/. . && chmod -R u+w . && go mod download`,
		test:     "go test -count=1 -skip TestFailGenFish ./...", // which fails for root
		passed:   "ok  \tgithub.com/spf13/cobra",
		fetch:    "GOPROXY=$REGISTRY GOSUMDB=off go get example.com/leaf@v1.0.0 && go vet .",
		files: func(string) tree {
			const module, at = "module example.com/leaf\n", "/example.com/leaf/@v/v1.0.0"
			return tree{at + ".info": `{"Version":"v1.0.0"}`, at + ".mod": module,
				at + ".zip": zipped(tree{"example.com/leaf@v1.0.0/go.mod": module, "example.com/leaf@v1.0.0/leaf.go": "package leaf"})}
		},
	},
	{
		name: "python",
		download: `python3 -m pip download -q --no-deps --no-binary cachetools cachetools==5.5.0 && tar xf cachetools-*.tar.gz --strip-components=1 &&
			python3 -m pip install -q --target deps pytest==8.3.3 pip==24.2`,
		test: "PYTHONPATH=src:deps python3 -m pytest -q tests", passed: " passed",
		fetch: "export PYTHONPATH=deps; python3 deps/pip install -q --disable-pip-version-check --target deps -i $REGISTRY/simple leaf && python3 -c 'import leaf'",
		files: func(string) tree {
			const wheel, info = "/leaf-1.0-py3-none-any.whl", "leaf-1.0.dist-info/"
			return tree{"/simple/leaf/": `<!DOCTYPE html><a href="` + wheel + `">leaf</a>`, wheel: zipped(tree{"leaf.py": "", info + "RECORD": "",
				info + "METADATA": "Metadata-Version: 2.1\nName: leaf\nVersion: 1.0\n", info + "WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"})}
		},
	},
	{
		name: "node",
		download: `npm pack -s minimist@1.2.8 && tar xf minimist-*.tgz --strip-components=1 && npm pkg delete devDependencies scripts &&
			npm pkg set scripts.test="tape 'test/*.js'" && npm install -s -D tape@5.9.0`,
		test: "npm test", passed: "# ok",
		fetch: `npm install --no-audit --registry $REGISTRY leaf && node -e 'require("leaf")'`,
		files: func(url string) tree {
			return tree{
				"/leaf":     `{"name":"leaf","dist-tags":{"latest":"1.0.0"},"versions":{"1.0.0":{"name":"leaf","version":"1.0.0","dist":{"tarball":"` + url + `/leaf.tgz"}}}}`,
				"/leaf.tgz": tarred(tree{"package/package.json": `{"name":"leaf","version":"1.0.0"}`, "package/index.js": ""}),
			}
		},
	},
	{
		name: "rust",
		// The toolchain is copied because rustup keeps it where only its owner can reach.
		download: `root=$(rustc --print sysroot) && { [ $root = /usr ] || cp -r $root ../../rust-toolchain; } &&
			cargo init -q --vcs none ../probe && (cd ../probe && cargo add -q semver@=1.0.23 && cargo fetch -q) &&
			rm -r ../probe && cp -r ~/.cargo/registry/src/*/semver-1.0.23/. . && cargo fetch -q`,
		test: "cargo test --features serde --tests", passed: "test result: ok",
		fetch: `printf '[dependencies.leaf]\nversion = "1"\nregistry = "own"\n' >>Cargo.toml && CARGO_REGISTRIES_OWN_INDEX=sparse+$REGISTRY/ cargo check`,
		files: func(url string) tree {
			crate := tarred(tree{"leaf-1.0.0/Cargo.toml": "[package]\nname = \"leaf\"\nversion = \"1.0.0\"\n", "leaf-1.0.0/src/lib.rs": ""})
			return tree{"/config.json": `{"dl":"` + url + `"}`, "/leaf/1.0.0/download": crate,
				"/le/af/leaf": fmt.Sprintf(`{"name":"leaf","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, sha256.Sum256([]byte(crate)))}
		},
	},
	{
		name: "java",
		// Maven Central has a project's sources and tests, but not its build.
		download: "echo '" + fmt.Sprintf(pom, "", "cli", `<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
			<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.13.2</version></dependency></dependencies>`) + `' >pom.xml &&
			unpack() { mvn -B -q dependency:unpack -Dartifact=commons-cli:commons-cli:1.5.0:jar:$1 -DoutputDirectory=$2; } &&
			unpack sources src/main/java && unpack test-sources src/test/java && cp -r src/test/java src/test/resources && mvn -B -q test`,
		test: "mvn -B test", passed: "BUILD SUCCESS",
		fetch: "mkdir child && echo \"" + fmt.Sprintf(pom, "<parent><groupId>example</groupId><artifactId>leaf</artifactId><version>1</version><relativePath/></parent>", "child",
			"<repositories><repository><id>own</id><url>$REGISTRY</url></repository></repositories>") + "\" >child/pom.xml && mvn -B -f child validate && mvn -B -q compile",
		files: func(string) tree {
			return tree{"/example/leaf/1/leaf-1.pom": fmt.Sprintf(pom, "", "leaf", "<packaging>pom</packaging>")}
		},
	},
}

func zipped(files tree) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, content := range files {
		file, _ := archive.Create(name)
		_, _ = io.WriteString(file, content)
	}
	_ = archive.Close()
	return data.String()
}

func tarred(files tree) string {
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	archive := tar.NewWriter(compressed)
	for name, content := range files {
		_ = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))})
		_, _ = io.WriteString(archive, content)
	}
	_, _ = archive.Close(), compressed.Close()
	return data.String()
}

func useHome(t testing.TB, home string) {
	newHome(t, nil)
	t.Setenv("HOME", home)
	t.Setenv("MAVEN_OPTS", "-Duser.home="+home)
	t.Setenv("GOFLAGS", "-modcacherw")
	t.Setenv("npm_config_update_notifier", "false")
	for _, retries := range []string{"PIP_RETRIES", "npm_config_fetch_retries", "CARGO_NET_RETRY"} {
		t.Setenv(retries, "0")
	}
}

// downloads returns a folder that any user can copy, with a home folder and a
// workspace for each project. $TEST_DOWNLOADS keeps it between runs.
func downloads(t testing.TB) string {
	dir := os.Getenv("TEST_DOWNLOADS")
	if os.Getenv("TEST_RERUN") == "" {
		for program, from := range map[string]string{"go": "Go", "python3": "Python with pip", "npm": "Node.js", "cargo": "Rust", "mvn": "Maven and a JDK"} {
			if _, err := exec.LookPath(program); err != nil {
				t.Fatalf("the projects need %s; install %s", program, from)
			}
		}
	}
	if dir == "" {
		var err error
		dir, err = os.MkdirTemp("", "projects-") //nolint:usetesting // other users must reach it
		tooltest.Must(t, err)
		t.Cleanup(func() { tooltest.Must(t, fsutil.RemoveAll(dir)) })
		t.Setenv("TEST_DOWNLOADS", dir)
	}
	for name, usual := range map[string]string{"RUSTUP_HOME": "/.rustup", "PYENV_ROOT": "/.pyenv"} {
		if os.Getenv(name) == "" {
			t.Setenv(name, os.Getenv("HOME")+usual)
		}
	}
	for _, p := range projects {
		if _, err := os.Stat(dir + "/" + p.name + "/done"); err != nil {
			useHome(t, dir+"/"+p.name+"/home")
			unconfined(t, "/").must(fmt.Sprintf("mkdir -p ~/../work && cd ~/../work && %s && touch ../done && chmod -R a+rX %s", p.download, dir))
		}
	}
	t.Setenv("PATH", dir+"/rust-toolchain/bin:"+os.Getenv("PATH"))
	return dir
}

// warm returns a copy of p whose tests this user has just run.
func (p project) warm(t testing.TB, downloads string) box {
	dir := t.TempDir()
	useHome(t, dir+"/home")
	unconfined(t, dir).must("cp -r " + downloads + "/" + p.name + "/* .")
	outside := unconfined(t, dir+"/work")
	outside.must(p.test)
	return outside
}

// inSandbox runs line as a run's first call of shell.
func inSandbox(t testing.TB, dir, line string, options shell.Options) tools.Result {
	w := tooltest.Open(t, dir)
	defer w.Close()
	return tooltest.Call(t, tooltest.NewSet(t, w, tools.Policy{}, shell.New(options).Tool()), "shell", "command", line)
}

func TestLiveProjects(t *testing.T) {
	from := downloads(t)
	for _, p := range projects {
		t.Run(p.name, func(t *testing.T) {
			outside := p.warm(t, from)
			const listHome = "cd; find . -path ./.cache/agentctl -prune -o -type f -printf '%p %s %T@\n' | sort"
			before := outside.must(listHome)
			if got := inSandbox(t, outside.runner.Dir, p.test, shell.Options{}); got.Code != "" || !strings.Contains(got.Text, p.passed) || strings.Contains(got.Text, "[sandbox") {
				t.Errorf("its tests: %s", got.Text)
			}

			var files tree
			registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if content, found := files[r.URL.Path]; found {
					_, _ = io.WriteString(w, content)
				} else {
					http.NotFound(w, r)
				}
			}))
			defer registry.Close()
			files = p.files(registry.URL)
			allowed := shell.Options{AllowHost: []string{registry.Listener.Addr().String()}}
			// Clients go to loopback directly, so only a name shows that they use the proxy.
			t.Setenv("REGISTRY", "https://registry.test")
			unconfined(t, outside.runner.Dir).must("cp -r . ../refused")
			if got := inSandbox(t, outside.runner.Dir+"/../refused", p.fetch, allowed); !strings.Contains(got.Text, "[sandbox: refused registry.test:443") {
				t.Errorf("another registry: %s", got.Text)
			}
			t.Setenv("REGISTRY", registry.URL)
			if got := inSandbox(t, outside.runner.Dir, p.fetch, allowed); got.Code != "" {
				t.Errorf("a new dependency: %s", got.Text)
			}
			if outside.must(listHome) != before {
				t.Error("the user's own caches have changed")
			}
		})
	}
	if os.Getenv("TEST_RERUN") == "" {
		t.Setenv("TEST_RERUN", "1")
		rerunElsewhere(t, "-test.run=^TestLiveProjects$")
	}
}

// BenchmarkFirstTest times a project's tests outside, and then as the first command
// of a run, with the opening and closing of its sandbox.
func BenchmarkFirstTest(b *testing.B) {
	from := downloads(b)
	for _, p := range projects {
		b.Run(p.name, func(b *testing.B) {
			outside := p.warm(b, from)
			confinedTest := func() { tooltest.Expect(b, inSandbox(b, outside.runner.Dir, p.test, shell.Options{}), "", p.passed) }
			if !confinedAt(b, outside.runner.Dir, sandbox.Options{}).HasOverlays() {
				confinedTest() // only the second run is warm
			}
			for _, age := range []string{"now", "yesterday"} {
				b.Run(age, func(b *testing.B) {
					// The least of several runs is the one that other work disturbed least.
					least := map[string]time.Duration{}
					timed := func(where string, run func()) {
						outside.must("mkdir -p ~/.cache && find ~/.cache -type f -exec touch -d " + age + " {} +")
						started, used := time.Now(), processorTime()
						run()
						for unit, took := range map[string]time.Duration{"ms-" + where: time.Since(started), "cpu-ms-" + where: processorTime() - used} {
							least[unit] = min(cmp.Or(least[unit], took), took)
						}
					}
					for b.Loop() {
						timed("outside", func() { outside.must(p.test) })
						timed("inside", confinedTest)
					}
					b.ReportMetric(0, "ns/op")
					for unit, took := range least {
						b.ReportMetric(float64(took.Milliseconds()), unit)
					}
				})
			}
		})
	}
}

// processorTime is that of this process and of its children that have ended.
func processorTime() (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		_ = syscall.Getrusage(who, &usage) // it fails only for a wrong argument
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
