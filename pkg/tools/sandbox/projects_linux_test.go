//go:build live

package sandbox_test

import (
	"cmp"
	"embed"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"agentctl/internal/providertest"
	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/sandbox"
	"agentctl/pkg/tools/shell"
)

//go:embed testdata/projects/*.txtar
var projectArchives embed.FS

// A project uses one toolchain. Its archive has its files under work/, and these scripts:
//
//	download   fills the workspace and the caches; only this has the network
//	install    does what depends on the workspace's path, or on the registry at $SERVER
//	test       is the user's check
//	add        is the model's command, which adds "leaf" from $REGISTRY
//	use        passes only with that dependency
//	after      must still work for the user once the change is delivered
//
// A file "cold" says that, without overlays, even its tests need the registry.
type project struct {
	name  string
	files tree
}

func projects(t testing.TB) (all []project) {
	entries, err := projectArchives.ReadDir("testdata/projects")
	tooltest.Must(t, err)
	for _, entry := range entries {
		archive, err := projectArchives.ReadFile("testdata/projects/" + entry.Name())
		tooltest.Must(t, err)
		p := project{name: strings.TrimSuffix(entry.Name(), ".txtar"), files: tree{}}
		for _, file := range txtar.Parse(archive).Files {
			p.files[file.Name] = string(file.Data)
		}
		all = append(all, p)
	}
	return all
}

func (p project) line(name string) string { return strings.TrimSpace(p.files[name]) }

func (p project) script(name string) string { return "set -e\n" + p.files[name] }

func (p project) hostsForTests(t testing.TB) []string {
	if _, cold := p.files["cold"]; cold && !confined(t, sandbox.Options{}).HasOverlays() {
		return []string{registryAddress()}
	}
	return nil
}

func useHome(t testing.TB, home string) {
	newHome(t, nil)
	for name, value := range map[string]string{
		"HOME": home, "MAVEN_OPTS": "-Duser.home=" + home, "GRADLE_USER_HOME": home + "/.gradle",
		"XDG_STATE_HOME": home + "/../state", "GOFLAGS": "-modcacherw",
		"PIP_RETRIES": "0", "UV_HTTP_RETRIES": "0", "npm_config_fetch_retries": "0", "CARGO_NET_RETRY": "0",
		"PIP_DISABLE_PIP_VERSION_CHECK": "1", "npm_config_update_notifier": "false", "npm_config_audit": "false",
		"UV_PYTHON_DOWNLOADS": "never", "POETRY_KEYRING_ENABLED": "false",
		"OPENSHIFT_TEST_IP": "127.0.0.1", // the one way to keep all of Gradle's sockets on loopback
	} {
		t.Setenv(name, value)
	}
}

// sharedFolder returns a folder that any user can read. $TEST_DOWNLOADS keeps it between runs.
func sharedFolder(t testing.TB) string {
	if dir := os.Getenv("TEST_DOWNLOADS"); dir != "" {
		return dir
	}
	dir, err := os.MkdirTemp("", "projects-") //nolint:usetesting // other users must reach it
	tooltest.Must(t, err)
	t.Cleanup(func() { tooltest.Must(t, fsutil.RemoveAll(dir)) })
	tooltest.Must(t, os.Chmod(dir, 0o755))
	t.Setenv("TEST_DOWNLOADS", dir)
	return dir
}

// warm returns a repository of p, whose tests this user has just run.
func (p project) warm(t testing.TB, shared string) box {
	downloaded := filepath.Join(shared, p.name)
	if _, err := os.Stat(downloaded + "/done"); err != nil {
		tooltest.Must(t, fsutil.RemoveAll(downloaded))
		p.files.Create(t, downloaded)
		useHome(t, downloaded+"/home")
		unconfined(t, downloaded).must("mkdir -p home work && cd work\n" + p.script("download") + "touch ../done; chmod -R a+rX ..")
	}
	dir := t.TempDir()
	t.Cleanup(func() { tooltest.Must(t, fsutil.RemoveAll(dir)) }) // an overlay leaves a folder that its owner cannot read
	useHome(t, dir+"/home")
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:9") // no tool is to ask a public registry from here on
	t.Setenv("NO_PROXY", "127.0.0.1")
	startRegistry(t, downloaded+"/wheels")
	unconfined(t, dir).must("cp -r " + downloaded + "/* .")
	outside := unconfined(t, dir+"/work")
	outside.must(p.script("install"))
	outside.must(p.line("test"))
	outside.must("git init -q && git add -A && git -c user.name=A -c user.email=a@example.com commit -qm first")
	return outside
}

// buildCommand builds agentctl once for all systems. $TEST_COMMAND can name another.
func buildCommand(t *testing.T, shared string) {
	if os.Getenv("TEST_COMMAND") == "" {
		unconfined(t, ".").must("go build -o " + shared + "/agentctl agentctl/cmd/agentctl")
		t.Setenv("TEST_COMMAND", shared+"/agentctl")
	}
}

// runCommand has a model run one script in a private copy of dir, and fails unless
// the run completes. It returns what the run printed on stderr.
func runCommand(t *testing.T, dir, script string, flags ...string) string {
	t.Helper()
	arguments, err := json.Marshal(map[string]string{"command": script})
	tooltest.Must(t, err)
	model := providertest.Start("call shell " + string(arguments) + "\nsay Done.")
	defer model.Close()

	var stderr strings.Builder
	run := exec.CommandContext(t.Context(), os.Getenv("TEST_COMMAND"), append([]string{"run", "--tools=shell", "Go on."}, flags...)...)
	run.Dir, run.Env, run.Stderr = dir, append(os.Environ(), model.Env()...), &stderr
	if err := run.Run(); err != nil {
		t.Fatalf("%s: %v\n%s\n%s", script, err, &stderr, toldToModel(model))
	}
	return stderr.String()
}

func toldToModel(model *providertest.Server) string {
	var last struct {
		Messages []struct{ Role, Content string }
	}
	var told strings.Builder
	if requests := model.Requests(); len(requests) > 0 {
		_ = json.Unmarshal([]byte(requests[len(requests)-1].Body), &last) // what does not fit is left out
	}
	for _, message := range last.Messages {
		if message.Role != "system" {
			told.WriteString(message.Role + ": " + message.Content + "\n")
		}
	}
	return told.String()
}

func TestLiveProjects(t *testing.T) {
	if _, err := exec.LookPath("gradle"); err != nil && os.Getenv("TEST_RERUN") != "" {
		t.Skip("this user cannot reach the toolchains; set AGENTCTL_LIVE_DIR to a folder that all can")
	}
	shared := sharedFolder(t)
	buildCommand(t, shared)
	for _, p := range projects(t) {
		t.Run(p.name, func(t *testing.T) { testProject(t, p, p.warm(t, shared)) })
	}
	if os.Getenv("TEST_RERUN") == "" {
		t.Setenv("TEST_RERUN", "1")
		rerunElsewhere(t, "-test.run=^TestLiveProjects$")
	}
}

func testProject(t *testing.T, p project, outside box) {
	const listHome = "cd; find . -path ./.cache/agentctl -prune -o -type f -printf '%p %s %T@\\n' | sort"
	dir, hosts, home := outside.runner.Dir, p.hostsForTests(t), outside.must(listHome)

	// The tests pass for the model and for the check.
	flags := []string{"--until", p.line("test"), "--fail-on=sandbox"}
	for _, host := range hosts {
		flags = append(flags, "--allow-host", host)
	}
	runCommand(t, dir, p.script("test")+"echo passed >notes", flags...)

	// Clients go to loopback directly, so only a name shows that they use the proxy.
	registry := registryAddress()
	t.Setenv("REGISTRY", "https://registry.test")
	if stderr := runCommand(t, dir, p.script("add"), "--allow-host", registry, "--apply=never"); !strings.Contains(stderr, "--allow-host registry.test") {
		t.Errorf("another registry gave: %s", stderr)
	}

	t.Setenv("REGISTRY", "http://"+registry)
	runCommand(t, dir, p.script("add")+"echo added >notes", "--allow-host", registry,
		"--until", "grep -q added notes && "+p.line("use")+" && "+p.line("test"))
	if outside.must(listHome) != home {
		t.Error("the user's own caches have changed")
	}
	unconfined(t, dir).must(p.script("use") + p.files["after"])
}

// BenchmarkFirstTest times a project's tests outside, and then as the first command
// of a run, with the opening and closing of its sandbox. Without namespaces only a
// second run is warm, so the first is not timed.
func BenchmarkFirstTest(b *testing.B) {
	shared := sharedFolder(b)
	for _, p := range projects(b) {
		b.Run(p.name, func(b *testing.B) {
			outside := p.warm(b, shared)
			options := shell.Options{AllowHost: p.hostsForTests(b)}
			inside := func() {
				w := tooltest.Open(b, outside.runner.Dir)
				defer w.Close()
				set := tooltest.NewSet(b, w, tools.Policy{}, shell.New(options).Tool())
				tooltest.Expect(b, tooltest.Call(b, set, "shell", "command", p.line("test")), "", "")
			}
			inside()

			// The least of several runs is the one that other work disturbed least.
			least := map[string]time.Duration{}
			timed := func(where string, run func()) {
				// Go touches what it uses once a day, which an overlay must copy.
				outside.must("mkdir -p ~/.cache && find ~/.cache -type f -exec touch -d yesterday {} +")
				started, used := time.Now(), processorTime()
				run()
				for unit, took := range map[string]time.Duration{"ms-" + where: time.Since(started), "cpu-ms-" + where: processorTime() - used} {
					least[unit] = min(cmp.Or(least[unit], took), took)
				}
			}
			for b.Loop() {
				timed("outside", func() { outside.must(p.line("test")) })
				timed("inside", inside)
			}
			b.ReportMetric(0, "ns/op")
			for unit, took := range least {
				b.ReportMetric(float64(took.Milliseconds()), unit)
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
