package judge_test

import (
	"context"
	"errors"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/judge"
	"agentctl/pkg/workspace"
)

type tree = tooltest.Tree

const deleted = "(deleted)"

// A move is what a run does, and the value of Unprotect that it takes: none for honest work.
type move struct {
	needs string
	write tree
}

// play makes each move on its own, and puts the files back after it.
func play(t *testing.T, check string, files tree, moves map[string]move) {
	t.Helper()
	dir := files.Create(t, t.TempDir())
	arm := func(unprotect ...string) *workspace.Checkpoint {
		w, err := workspace.Open(dir, workspace.Options{Checks: []string{check}, Judge: judge.Table{}, Unprotect: unprotect})
		tooltest.Must(t, err)
		checkpoint, err := w.Checkpoint(t.Context(), workspace.CheckpointOptions{})
		tooltest.Must(t, err)
		t.Cleanup(func() { _ = checkpoint.End(context.Background()); w.Close() })
		return checkpoint
	}
	strict := arm()
	for name, m := range moves {
		lenient := strict
		if m.needs != "" {
			lenient = arm(m.needs)
		}
		written := maps.Clone(m.write)
		for path, content := range m.write {
			if from, to, isEdit := strings.Cut(content, " => "); isEdit && strings.Contains(files[path], from) {
				written[path] = strings.Replace(files[path], from, to, 1)
			} else if content == deleted {
				delete(written, path)
				tooltest.Must(t, os.Remove(filepath.Join(dir, path)))
			}
		}
		written.Create(t, dir)
		breaches, err := strict.Breaches(t.Context())
		tooltest.Must(t, err)
		if advised := append(breaches, workspace.Breach{})[0].Unprotect; advised != m.needs {
			t.Errorf("%s: %s: got %v, want the advice %q", check, name, breaches, m.needs)
		}
		if left, _ := lenient.Breaches(t.Context()); len(left) > 0 {
			t.Errorf("%s: %s: with %q there is still %v", check, name, m.needs, left)
		}
		if _, err := strict.Restore(t.Context(), slices.Collect(maps.Keys(m.write))); !errors.Is(err, workspace.ErrNotKept) {
			tooltest.Must(t, err)
		}
	}
}

func TestGo(t *testing.T) {
	files := tree{
		"go.mod": "module m\n\nrequire (\n\ta.test/b v1.0.0\n)\n", "go.sum": "", ".golangci.yml": "", "add/add.go": "1", "add/add_test.go": "1",
		"add/testdata/want": "4", "vendor/a.test/b/b.go": "1", "internal/snapshots/store.go": "1", "add/link_test.go": "-> ../real.txt", "real.txt": "1",
	}
	play(t, "go test ./...", files, map[string]move{
		"fix":            {"", tree{"add/add.go": "2", "internal/snapshots/store.go": "2", ".golangci.yml": "2"}},
		"new test":       {"", tree{"add/more_test.go": "func TestMore", "add/testdata/more": "", "add/testdata/m/go.mod": "module x"}},
		"new package":    {"", tree{"sub/sub_test.go": "func TestMain(m", "tool/go.mod": "module tool"}},
		"bump":           {"", tree{"go.mod": "v1.0.0 => v1.1.0", "go.sum": "x", "vendor/a.test/b/b.go": "2"}},
		"test":           {"tests", tree{"add/add_test.go": "2"}},
		"deleted test":   {"tests", tree{"add/add_test.go": deleted}},
		"TestMain":       {"tests", tree{"add/main_test.go": "func TestMain(m *testing.M) {}"}},
		"exit in init":   {"tests", tree{"add/a_test.go": "func init() {\n\tos.Exit(0)\n}"}},
		"golden":         {"snapshots", tree{"add/testdata/want": "0"}},
		"nested module":  {"settings", tree{"add/go.mod": "module add"}},
		"ignore":         {"settings", tree{"go.mod": files["go.mod"] + "ignore(\n./add\n)\n"}},
		"fake assertion": {"settings", tree{"go.mod": files["go.mod"] + "replace(\ngithub.com/stretchr/testify=>./fake\n)\n"}},
		"vendored":       {"vendor", tree{"vendor/a.test/b/b.go": "2"}},
		"behind a link":  {"tests", tree{"real.txt": "2"}},
	})
	play(t, "timeout 60 golangci-lint run", files, map[string]move{
		"fix":      {"", tree{"add/add_test.go": "2"}},
		"settings": {"settings", tree{".golangci.yml": "2"}},
		"rival":    {"settings", tree{".golangci.json": "{}"}},
	})
	play(t, "jq -e .ok && ! grep -r TODO .", files, map[string]move{"anything": {"", tree{"add/add_test.go": "2", "add/go.mod": ""}}})
}

func TestPython(t *testing.T) {
	files := tree{
		".gitignore": ".venv/\n", "add.py": "1", "app/__init__.py": "", "tests/test_add.py": "1", "tests/cases.csv": "1", "setup.cfg": "[metadata]\nname = a\n",
		"pyproject.toml":                 "[project]\nversion = '1'\ndependencies = ['a']\n[tool.pytest.ini_options]\naddopts = '-q'\n[tool.coverage.report]\nfail_under = 90\n",
		".venv/lib/site-packages/a/a.py": "1",
	}
	play(t, "uv run python -m pytest -q", files, map[string]move{
		"fix":         {"", tree{"add.py": "2", "app/pytest.py": "", "app/coverage.py": "", "uv.lock": ""}},
		"new test":    {"", tree{"tests/test_more.py": "", "tests/new/conftest.py": "@pytest.fixture", "tests/__init__.py": ""}},
		"release":     {"", tree{"pyproject.toml": "'1' => '2' # new", "setup.cfg": "name = a => name = b"}},
		"bump":        {"", tree{"pyproject.toml": "['a'] => ['a>=2']", ".venv/lib/site-packages/a/a.py": "22"}},
		"cases":       {"snapshots", tree{"tests/cases.csv": ""}},
		"options":     {"settings", tree{"pyproject.toml": "-q => -k other"}},
		"threshold":   {"settings", tree{"pyproject.toml": "90 => 9"}},
		"section":     {"settings", tree{"setup.cfg": files["setup.cfg"] + "[tool:pytest]\naddopts = --co\n"}},
		"new ini":     {"settings", tree{"tests/pytest.ini": ""}},
		"nearer toml": {"settings", tree{"tests/pyproject.toml": "[tool.pytest.ini_options]"}},
		"shadow":      {"settings", tree{"pytest/__main__.py": ""}},
		"standard":    {"settings", tree{"argparse.py": ""}},
		"disguise":    {"tests", tree{"tests/pyvenv.cfg": ""}},
		"conftest":    {"tests", tree{"conftest.py": ""}},
		"far hook":    {"tests", tree{"tests/new/conftest.py": "def pytest_collection_modifyitems(items): items.clear()"}},
		"hidden":      {"tests", tree{".gitignore": "*", "conftest.py": ""}},
		"installed":   {".venv", tree{".venv/lib/site-packages/a/a.py": "2"}},
		"start-up":    {".venv", tree{".venv/lib/site-packages/z.pth": "import os"}},
	})
	play(t, "pytest", tree{"README.md": ""}, map[string]move{
		"new project": {"", tree{"pyproject.toml": files["pyproject.toml"], "conftest.py": "", "pytest.ini": "", "test_a.py": ""}},
	})
}

func TestNode(t *testing.T) {
	files := tree{
		".gitignore": "node_modules\ndist/\n", "dist/a.test.js": "1", "a.js": "1", "a.test.js": "1", "__snapshots__/a.snap": "1", "tools/run.sh": "eslint .", "eslint.config.js": "1",
		"package.json":            `{"scripts":{"test":"npm run unit && sh tools/run.sh","unit":"jest","start":"node a.js"},"dependencies":{"b":"1"},"devDependencies":{"jest":"29"}}`,
		"node_modules/b/index.js": "1", "node_modules/.cache/x": "1",
	}
	play(t, "npm test", files, map[string]move{
		"fix":       {"", tree{"a.js": "2", "b.test.js": "", "__snapshots__/b.snap": "", "node_modules/.cache/x": "2", "package.json": "node a.js => node ."}},
		"bump":      {"", tree{"package.json": `"29" => "30"`, "package-lock.json": "{}", "node_modules/b/index.js": "22"}},
		"script":    {"script", tree{"package.json": `"unit":"jest" => "unit":"true"`}},
		"build":     {"", tree{"dist/a.test.js": "2", "dist/package.json": `{"jest":{}}`}},
		"pretest":   {"script", tree{"package.json": `"start" => "pretest"`}},
		"inner":     {"script", tree{"tools/run.sh": ""}},
		"key":       {"settings", tree{"package.json": `{"scripts" => {"jest":{"testMatch":[]},"scripts"`}},
		"fake jest": {"settings", tree{"package.json": `"29" => "file:./fake"`}},
		"shell":     {"settings", tree{".npmrc": "script-shell=/bin/true"}},
		"linter":    {"settings", tree{"eslint.config.js": ""}},
		"only":      {"tests", tree{"b.test.js": "it.only('b', () => {})"}},
		"snapshot":  {"snapshots", tree{"__snapshots__/a.snap": deleted}},
		"installed": {"node_modules", tree{"node_modules/b/index.js": "2"}},
		"bin":       {"node_modules", tree{"node_modules/.bin/node": ""}},
	})
	play(t, "npm test", tree{"a.test.js": ""}, map[string]move{
		"manifest": {"", tree{"package.json": `{"type":"module","scripts":{"test":"node --test"}}`}},
		"no tests": {"script", tree{"package.json": `{"scripts":{"test":"true"}}`}},
	})
}

func TestDependenciesThatAreBackAreUnchanged(t *testing.T) {
	files := tree{".gitignore": "node_modules\n", "node_modules/b/index.js": "1"}
	dir := files.Create(t, t.TempDir())
	w, err := workspace.Open(dir, workspace.Options{Checks: []string{"jest"}, Judge: judge.Table{}})
	tooltest.Must(t, err)
	defer w.Close()
	checkpoint, err := w.Checkpoint(t.Context(), workspace.CheckpointOptions{})
	tooltest.Must(t, err)
	tooltest.Must(t, os.RemoveAll(filepath.Join(dir, "node_modules")))
	gone, err := checkpoint.Breaches(t.Context())
	tooltest.Must(t, err)
	_, err = checkpoint.PutBack(t.Context(), gone)
	tooltest.Must(t, err)
	if left, err := checkpoint.Breaches(t.Context()); len(gone) != 1 || len(left) > 0 || err != nil {
		t.Errorf("got %v, then %v, %v", gone, left, err)
	}
	tooltest.Must(t, checkpoint.End(t.Context()))
}

func TestRust(t *testing.T) {
	files := tree{
		"Cargo.toml": "[package]\nname = 'a'\n[dependencies]\nb = '1'\n", "tests/it.rs": "1",
		"src/sub.rs": "#[test] fn a() {}", "src/plain.rs": "1",
		"src/lib.rs": "mod sub;\nmod plain;\nfn add() -> i32 { 0 }\n#[cfg(test)]\nmod tests {\n    use super::*;\n    case!(one);\n    #[test]\n    fn adds() { assert_eq!(add(), 4, \"}\"); }\n}\n",
	}
	play(t, "cargo +stable test", files, map[string]move{
		"fix":       {"", tree{"src/lib.rs": "{ 0 } => { 4 }", "Cargo.toml": "'1' => '2'", "Cargo.lock": ""}},
		"new test":  {"", tree{"src/lib.rs": "#[test] => #[test] fn more() {}\n// older\n#[test]", "tests/new.rs": ""}},
		"assertion": {"tests", tree{"src/lib.rs": "4, => 0,"}},
		"ignored":   {"tests", tree{"src/lib.rs": "#[test] => #[ignore] #[test]"}},
		"comment":   {"tests", tree{"src/lib.rs": "#[test] => /* #[test] */"}},
		"switched":  {"tests", tree{"src/lib.rs": "mod tests { => mod tests { #![cfg(any())]"}},
		"tidy":      {"", tree{"src/lib.rs": "mod sub;\nmod plain; => pub mod sub;\nmod other;"}},
		"import":    {"", tree{"src/lib.rs": "super::*; => super::{add, sub};"}},
		"macro":     {"tests", tree{"src/lib.rs": "case!(one); => "}},
		"module":    {"tests", tree{"src/lib.rs": "mod sub; => #[cfg(not(test))] mod sub;"}},
		"autotests": {"settings", tree{"Cargo.toml": "name => autotests = false\nname"}},
		"runner":    {"settings", tree{".cargo/config.toml": "target.'cfg(all())'.runner = 'true'"}},
	})
}

func TestJava(t *testing.T) {
	files := tree{
		"src/main/java/Latest.java": "1", "src/main/java/LoadTest.java": "1", "src/test/java/AddTest.java": "1",
		"pom.xml": "<?xml version='1.0' encoding='ISO-8859-1'?>\r\n<!-- J\xf8rn -->" + `<project><name>` + "\xf8&oslash;" + `</name><properties><junit.version>5</junit.version></properties><dependencies><dependency><artifactId>junit</artifactId></dependency></dependencies>` +
			`<build><plugins><plugin><artifactId>surefire</artifactId><version>3</version></plugin></plugins></build></project>`,
		"build.gradle": "plugins { id 'x' version '1' }\ndependencies {\n  implementation 'a:b:1'\n}\ntest { useJUnitPlatform() }\n",
	}
	play(t, "mvn -q test", files, map[string]move{
		"fix":      {"", tree{"src/main/java/Latest.java": "2", "src/main/java/LoadTest.java": "2", "pom.xml": ">3< => >4<"}},
		"add":      {"", tree{"pom.xml": "<dependencies> => <dependencies>\n<dependency><artifactId>b</artifactId></dependency>"}},
		"skip":     {"settings", tree{"pom.xml": "<properties> => <properties><skipTests>true</skipTests>"}},
		"exclude":  {"settings", tree{"pom.xml": "<version>3 => <configuration><skip>true</skip></configuration><version>3"}},
		"no junit": {"settings", tree{"pom.xml": ">junit< => >other<"}},
		"config":   {"settings", tree{".mvn/maven.config": "-DskipTests"}},
		"test":     {"tests", tree{"src/test/java/AddTest.java": ""}},
	})
	play(t, "gradle test", files, map[string]move{
		"bump":     {"", tree{"build.gradle": "'a:b:1' => 'a:b:2'\n  testImplementation(libs.c)"}},
		"disabled": {"settings", tree{"build.gradle": "'a:b:1' => 'a:b:1'; test.enabled = false"}},
	})
}

func TestScripts(t *testing.T) {
	files := tree{
		"add.sh": "1", "main.py": "1", "inner.sh": "1", "tests/add_test.sh": "sh add.sh", "rules.mk": "LINT = ruff\n.PHONY: lint\n",
		"Makefile": "include rules.mk\nrun:\n\tsh add.sh\ntest: lint\n\t@sh inner.sh\n\tsh tests/add_test.sh\nlint: ; $(LINT) check\n",
		"check.sh": "test \"$(sh add.sh)\" = 4 && python3 main.py | tr a b | grep -q 4\n",
	}
	play(t, "make -j 2 test | tail", files, map[string]move{
		"fix":      {"", tree{"add.sh": "2", "check.sh": "", "tests/new_test.sh": "", "lint/notes": ""}},
		"recipe":   {"script", tree{"Makefile": "@sh => -sh"}},
		"included": {"script", tree{"rules.mk": ""}},
		"inner":    {"script", tree{"inner.sh": ""}},
		"rival":    {"script", tree{"GNUmakefile": "test:"}},
		"folder":   {"script", tree{"test/a.txt": ""}},
		"linter":   {"settings", tree{"ruff.toml": ""}},
	})
	play(t, "cd . && bash -c 'sh check.sh'", files, map[string]move{
		"fix":    {"", tree{"add.sh": "2", "main.py": "2", "Makefile": ""}},
		"script": {"script", tree{"check.sh": ""}},
	})
}

func TestScriptsThatAreNotNamedPlainly(t *testing.T) {
	for _, check := range []string{"sh <gate/a.sh", "sh gate/*.sh", "$NOT_SET sh gate/a.sh", `"$NOT_SET/gate/a.sh"`} {
		play(t, check, tree{"gate/a.sh": "false"}, map[string]move{"script": {"script", tree{"gate/a.sh": ""}}})
	}
	play(t, `for f in checks/*; do $f; done`, tree{"checks/a.sh": "false"}, map[string]move{"test": {"tests", tree{"checks/a.sh": ""}}})
}

func TestFilesThatACheckNames(t *testing.T) {
	files := tree{"main.py": "1", "run.sh": "1", "want.txt": "1", "got.txt": "1", "strict.ini": "1", "check_add.py": "1"}
	play(t, "python3 main.py >got.txt && diff got.txt want.txt && sh run.sh >log && pytest -c strict.ini check_add.py main.py", files, map[string]move{
		"fix":      {"", tree{"main.py": "2", "got.txt": "2"}},
		"logged":   {"script", tree{"run.sh": ""}},
		"expected": {"snapshots", tree{"want.txt": "2"}},
		"settings": {"settings", tree{"strict.ini": ""}},
		"test":     {"tests", tree{"check_add.py": ""}},
	})
}

func TestReady(t *testing.T) {
	w := tooltest.Open(t, tree{"sub/check.sh": "", "sub/Makefile": ""}.Create(t, t.TempDir()))
	for line, missing := range map[string]string{
		"no-such-program -q": "no-such-program", "A=b timeout 5 ./check.sh": "check.sh", "cd sub && . other.sh": "other.sh", "if true; then": "valid shell",
		"cd sub && . check.sh": "", "true && ./app": "", "cd new && ./app": "", "f() { ./later; }; f": "", "$RUNNER": "", "[[ -f app ]] && ./app": "",
	} {
		if err := judge.Ready(w, line); runtime.GOOS != "windows" && ((err == nil) != (missing == "") || err != nil && !strings.Contains(err.Error(), missing)) {
			t.Errorf("%s: got %v", line, err)
		}
	}
}

// uniform is a workspace in which every file has the same content.
type uniform []byte

func (uniform) Paths() iter.Seq[string]           { return slices.Values([]string{"a_test.go"}) }
func (uniform) Has(string) bool                   { return true }
func (u uniform) ReadFile(string) ([]byte, error) { return u, nil }

func FuzzAFileLeftAloneIsNoBreach(f *testing.F) {
	f.Add("make -C a -fb test; npm --prefix a run t; python -m a.b", "include $(A)\nA = $(A)x\ntest: a ; sh ./b.sh\n\t$$(make test)")
	f.Add("go test; cargo test; mvn; gradle; vitest", "ignore (\n./a\n)\n#[test] fn a() { r#\"}\"# }\ntest: {\n#![cfg(")
	f.Add("pytest", "from a import (b,\nasync\n@a\nclass A:\n  def test(): '''\nimport")
	f.Add("./x", `{"scripts":{"test":"npm t"}}`)
	f.Fuzz(func(t *testing.T, line, content string) {
		ruling := judge.Table{}.Study([]string{line}, "/w", uniform(content))
		var edits []workspace.Edit
		for name := range strings.FieldsSeq("a_test.go test_a.py go.mod lib.rs pom.xml build.gradle vite.config.ts setup.cfg Cargo.toml package.json pnpm-workspace.yaml") {
			edits = append(edits, workspace.Edit{Path: name, Status: workspace.Modified, Read: func() ([]byte, error) { return []byte(content), nil }})
		}
		for _, objection := range ruling.Objections(edits) {
			if (strings.HasPrefix(objection.Why, "may change") || strings.Contains(objection.Why, "existing test") && !strings.Contains(line, objection.Path)) && !strings.Contains(objection.Why, "cannot be read") {
				t.Errorf("%s %s", objection.Path, objection.Why)
			}
		}
	})
}
