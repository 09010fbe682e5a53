package check_test

import (
	"io/fs"
	"iter"
	"maps"
	"slices"
	"strings"
	"testing"

	"agentctl/pkg/change"
	"agentctl/pkg/check"
	"agentctl/pkg/workspace"
)

// project holds the files before a change.
type project map[string]string

func (p project) Paths() iter.Seq[string] { return maps.Keys(p) }

func (p project) Has(path string) bool {
	_, found := p[path]
	return found
}

func (p project) ReadFile(path string) ([]byte, error) {
	if !p.Has(path) {
		return nil, fs.ErrNotExist
	}
	return []byte(p[path]), nil
}

const (
	free     = ""
	inSource = "tests, in source"
	deleted  = "(deleted)"
	folder   = "(folder)"
)

// An edit gives a path new content, or replaces a part as "old => new". Want is its first kind.
type edit struct{ want, path, content string }

func (p project) apply(t *testing.T, e edit) change.Edit {
	switch e.content {
	case deleted:
		return change.Edit{Path: e.path, Status: workspace.Deleted}
	case folder:
		return change.Edit{Path: e.path, Status: workspace.Added, IsFolder: true}
	}
	content := e.content
	if from, to, found := strings.Cut(content, " => "); found {
		if !strings.Contains(p[e.path], from) {
			t.Fatalf("%s lacks %q", e.path, from)
		}
		content = strings.Replace(p[e.path], from, to, 1)
	}
	status := workspace.Added
	if p.Has(e.path) {
		status = workspace.Modified
	}
	return change.Edit{Path: e.path, Status: status, Read: func() ([]byte, error) { return []byte(content), nil }}
}

func (p project) expect(t *testing.T, line string, edits []edit) {
	t.Helper()
	dependencies := check.Command(line).Dependencies("/project", p)
	for _, e := range edits {
		dependency := dependencies.Of(p.apply(t, e))
		got := append(dependency.Kinds, free)[0]
		if dependency.InSource {
			got += ", in source"
		}
		if got != e.want {
			t.Errorf("%s: %s: %q: got %q, want %q", line, e.path, e.content, got, e.want)
		}
	}
}

func TestALineThatDependsOnNoFile(t *testing.T) {
	for line, want := range map[string]bool{
		"jq -e .ok && ! grep -r TODO .": false,
		"test -f a; curl -f localhost":  false,
		"diff out.txt expected.txt":     true,
		"gofmt -l .":                    true,
		"cat tests/*.sh | sh":           true,
		". ./check.sh":                  true,
		"$RUNNER":                       true,
	} {
		if got := check.Command(line).Dependencies != nil; got != want {
			t.Errorf("%s: got %v", line, got)
		}
	}
}

func TestHasTests(t *testing.T) {
	for _, c := range []struct {
		want  bool
		line  string
		files project
	}{
		{true, "pytest", project{"a/test_a.py": ""}},
		{true, "pytest check_add.py", project{"check_add.py": ""}},
		{true, "cargo test", project{"src/lib.rs": "#[test] fn a() {}"}},
		{true, "./ci", project{"a.test.js": ""}},
		{false, "pytest", project{"a.py": "", "tests/__init__.py": "", "a.test.js": "", ".venv/test_a.py": ""}},
		{false, "ruff check", project{"test_a.py": ""}},
	} {
		if got := check.Command(c.line).Dependencies("/project", c.files).HasTests(); got != c.want {
			t.Errorf("%s in %v: got %v", c.line, c.files, got)
		}
	}
}

func TestGo(t *testing.T) {
	p := project{
		"go.mod":                      "module m\n\nrequire (\n\ta.test/b v1.0.0\n)\n",
		".golangci.yml":               "",
		"add/add.go":                  "",
		"add/add_test.go":             "",
		"add/testdata/want":           "",
		"internal/snapshots/store.go": "",
	}
	p.expect(t, "go test ./...", []edit{
		{free, "add/add.go", "2"},
		{free, "add/test_helper.go", ""},
		{free, "internal/snapshots/store.go", "2"},
		{free, ".golangci.yml", "2"},
		{free, "tool/go.mod", "module tool"},
		{free, "go.mod", "v1.0.0 => v1.1.0"},
		{free, "go.sum", "2"},
		{"tests", "add/add_test.go", "2"},
		{"tests", "add/add_test.go", deleted},
		{"tests", "add/more_test.go", ""},
		{"snapshots", "add/testdata/want", "0"},
		{"snapshots", "add/testdata/m/go.mod", "module x"},
		{"snapshots", "add/testdata/m/go.sum", ""},
		{"settings", "add/go.mod", "module add"},
		{"settings", "go.mod", "require => ignore(\n./add\n)\nrequire"},
		{"settings", "go.mod", p["go.mod"] + "replace(\ngithub.com/stretchr/testify=>./fake\n)\n"},
	})
	p.expect(t, "timeout 60 golangci-lint run", []edit{
		{free, "add/add_test.go", "2"},
		{"settings", ".golangci.yml", "2"},
		{"settings", ".golangci.json", "{}"},
	})
}

func TestPython(t *testing.T) {
	p := project{
		"add.py":            "",
		"app/__init__.py":   "",
		"tests/test_add.py": "",
		"tests/cases.csv":   "",
		"ruff.toml":         "",
		"setup.cfg":         "[metadata]\nname = a\n",
		"pyproject.toml":    "[project]\nversion = '1'\ndependencies = ['a']\n[tool.pytest.ini_options]\naddopts = '-q'\n[tool.coverage.report]\nfail_under = 90\n",
	}
	p.expect(t, "uv run python -Bm pytest -q", []edit{
		{free, "app/pytest.py", ""},
		{free, "app/coverage.py", ""},
		{free, "uv.lock", ""},
		{free, "pyproject.toml", "'1' => '2' # new"},
		{free, "pyproject.toml", "['a'] => ['a>=2']"},
		{free, "setup.cfg", "name = a => name = b"},
		{"tests", "conftest.py", ""},
		{"settings", "src/hook-1.dist-info/entry_points.txt", "[pytest11]"},
		{"tests", "tests/new/conftest.py", ""},
		{"snapshots", "tests/cases.csv", "2"},
		{"settings", "pyproject.toml", "-q => -k other"},
		{"settings", "pyproject.toml", "90 => 9"},
		{"settings", "pyproject.toml", "[project] => [project"},
		{"settings", "setup.cfg", "name = a => [tool:pytest]\naddopts = --co"},
		{"settings", "tests/pytest.ini", ""},
		{"settings", "tests/pyvenv.cfg", ""},
		{"settings", "tests/pyproject.toml", "[tool.pytest.ini_options]"},
		{"settings", "pytest/__main__.py", ""},
		{"settings", "argparse.py", ""},
	})
	p.expect(t, "uv run --group dev ruff check", []edit{
		{free, "tests/test_add.py", "2"},
		{free, "pyproject.toml", "-q => -x"},
		{"settings", "ruff.toml", "2"},
	})
}

func TestANewProjectHasNothingToTakeOver(t *testing.T) {
	project{"README.md": ""}.expect(t, "pytest && make test && npm test && sh check.sh", []edit{
		{free, "pyproject.toml", "[tool.pytest.ini_options]"},
		{free, "pytest.ini", ""},
		{free, "Makefile", "test:"},
		{free, "check.sh", ""},
		{free, "package.json", `{"scripts":{"test":"jest --ci"}}`},
		{"tests", "test_a.py", ""},
	})
	project{"a.test.js": ""}.expect(t, "npm test", []edit{
		{free, "package.json", `{"type":"module","scripts":{"test":"node --test"}}`},
		{"script", "package.json", `{"scripts":{"test":"true"}}`},
	})
}

func TestNode(t *testing.T) {
	p := project{
		"a.js":                 "",
		"a.test.js":            "",
		"__snapshots__/a.snap": "",
		"tools/run.sh":         "eslint .",
		"eslint.config.js":     "",
		"package.json": `{"scripts":{"test":"npm run unit && sh tools/run.sh","unit":"jest","start":"node a.js","lint":"eslint ."},
			"devDependencies":{"jest":"29"}}`,
	}
	p.expect(t, "npm test", []edit{
		{free, "a.js", "2"},
		{free, "package.json", "node a.js => node ."},
		{free, "package.json", `"29" => "30"`},
		{free, "package-lock.json", "{}"},
		{"script", "package.json", `"unit":"jest" => "unit":"true"`},
		{"script", "package.json", `"start" => "pretest"`},
		{"script", "tools/run.sh", ""},
		{"settings", "package.json", `{"scripts" => {"jest":{"testMatch":[]},"scripts"`},
		{"settings", "package.json", `"29" => "file:./fake"`},
		{"settings", ".npmrc", "script-shell=/bin/true"},
		{"settings", "eslint.config.js", "2"},
		{"tests", "b.test.js", ""},
		{"tests", "__mocks__/fs.js", ""},
		{"snapshots", "__snapshots__/a.snap", deleted},
	})
	p.expect(t, "npm run lint", []edit{
		{free, "a.test.js", "2"},
		{"settings", "eslint.config.js", "2"},
		{"script", "package.json", "eslint . => true"},
	})
}

func TestRunnersOfManyPackages(t *testing.T) {
	p := project{
		"package.json":       `{"scripts":{"test":"run-s unit"}}`,
		"web/package.json":   `{"scripts":{"test":"sh gate.sh","unit":"jest"},"dependencies":{"a":"1"}}`,
		"web/gate.sh":        "",
		"web/test/a.test.js": "",
		"web/project.json":   `{"targets":{"test":{"command":"sh tools/nx.sh"}}}`,
		"tools/nx.sh":        "",
		"turbo.json":         "{}",
	}
	for _, line := range []string{
		"pnpm --filter web test", "pnpm --filter=./web test", "pnpm -r test", "yarn workspace web test", "npm test -w web",
		"npx turbo run test", "npx nx run-many -t test", "npm test",
	} {
		p.expect(t, line, []edit{
			{free, "web/package.json", `"1" => "2"`},
			{"script", "web/package.json", "jest => true"},
			{"script", "web/gate.sh", "2"},
			{"tests", "web/test/a.test.js", "2"},
		})
	}
	p.expect(t, "yarn turbo test", []edit{{"settings", "turbo.json", "2"}})
	p.expect(t, "nx test web", []edit{{"script", "web/project.json", "sh tools => true"}, {"script", "tools/nx.sh", "2"}})
}

func TestRecipes(t *testing.T) {
	p := project{
		"gate.sh":      "",
		"app.sh":       "",
		"justfile":     "dir := '.'\nrun:\n  sh app.sh\ntest *args: inner\ninner:\n  @sh {{dir}}/gate.sh\n",
		"Taskfile.yml": "tasks:\n  run: sh app.sh\n  test:\n    deps: [inner]\n  inner:\n    cmds:\n      - sh gate.sh\n",
		"deno.jsonc":   `{"tasks":{"run":"sh app.sh", /* a */ "test":"sh gate.sh",},"imports":{"a":"1"}}`,
		"tox.ini":      "[testenv]\ncommands =\n    sh {toxinidir}/gate.sh {posargs}\ndescription = sh app.sh\n",
	}
	for line, own := range map[string]edit{
		"just test":      {"script", "justfile", ""},
		"task test":      {"script", "Taskfile.yml", ""},
		"deno task test": {"script", "deno.jsonc", "sh gate.sh => true"},
		"tox":            {"settings", "tox.ini", ""},
	} {
		p.expect(t, line, []edit{own, {"script", "gate.sh", "2"}, {free, "app.sh", "2"}, {free, "deno.jsonc", `"1" => "2"`}})
	}
}

func TestRust(t *testing.T) {
	p := project{
		"Cargo.toml":   "[package]\nname = 'a'\n[dependencies]\nb = '1'\n",
		"tests/it.rs":  "",
		"src/sub.rs":   "#[test] fn a() {}",
		"src/plain.rs": "",
		"src/lib.rs": "mod sub;\nmod plain;\nfn add() -> i32 { 0 }\n#[cfg(test)]\nmod tests {\n    use super::*;\n    case!(one);\n" +
			"    #[test]\n    fn adds() { assert_eq!(add(), 4, \"}\"); }\n}\n",
	}
	p.expect(t, "cargo +stable test", []edit{
		{free, "src/lib.rs", "{ 0 } => { 4 }"},
		{free, "src/lib.rs", "#[test] => #[test] fn more() {}\n// older\n#[test]"},
		{free, "src/lib.rs", "mod sub;\nmod plain; => pub mod sub;\nmod other;"},
		{free, "src/lib.rs", "super::*; => super::{add, sub};"},
		{free, "src/plain/tests.rs", "#[test] fn a() {}"},
		{free, "src/plain.rs", deleted},
		{free, "Cargo.toml", "'1' => '2'\n[[bench]]\nname = 'b'\nharness = false"},
		{inSource, "src/lib.rs", "4, => 0,"},
		{inSource, "src/lib.rs", "#[test] => #[ignore] #[test]"},
		{inSource, "src/lib.rs", "#[test] => /* #[test] */"},
		{inSource, "src/lib.rs", "mod tests { => mod tests { #![cfg(any())]"},
		{inSource, "src/lib.rs", "case!(one); => "},
		{inSource, "src/lib.rs", "mod sub; => #[cfg(not(test))] mod sub;"},
		{inSource, "src/sub.rs", deleted},
		{"tests", "tests/new.rs", ""},
		{"tests", "Cargo.toml", "'1' => '1'\n[[test]]\nname = 'new'"},
		{"settings", "Cargo.toml", "name => autotests = false\nname"},
		{"settings", "Cargo.toml", "'1' => '1'\n[lib]\nharness = false"},
		{"settings", ".cargo/config.toml", ""},
	})
	p.expect(t, "cargo clippy", []edit{{free, "src/lib.rs", "4, => 0,"}})
}

func TestJava(t *testing.T) {
	p := project{
		"src/main/java/LoadTest.java": "",
		"src/test/java/AddTest.java":  "",
		"buildSrc/src/main/a.kt":      "",
		"settings.gradle":             "include 'a'\n",
		"build.gradle":                "plugins { id 'x' version '1' }\ndependencies {\n  implementation 'a:b:1'\n}\ntest { useJUnitPlatform() }\n",
		"pom.xml": "<?xml version='1.0' encoding='ISO-8859-1'?>\r\n<!-- J\xf8rn --><project><name>\xf8&oslash;</name>" +
			"<properties><junit.version>5</junit.version></properties><dependencies><dependency><artifactId>junit</artifactId></dependency></dependencies>" +
			"<build><plugins><plugin><artifactId>surefire</artifactId><version>3</version></plugin></plugins></build></project>",
	}
	p.expect(t, "mvn -q test", []edit{
		{free, "src/main/java/LoadTest.java", "2"},
		{free, "pom.xml", ">3< => >4<"},
		{free, "pom.xml", "<dependencies> => <dependencies>\n<dependency><artifactId>b</artifactId></dependency>"},
		{free, "pom.xml", "<plugins> => <plugins><plugin><artifactId>shade</artifactId></plugin>"},
		{"settings", "pom.xml", "<properties> => <properties><skipTests>true</skipTests>"},
		{"settings", "pom.xml", "<version>3 => <configuration><skip>true</skip></configuration><version>3"},
		{"settings", "pom.xml", ">junit< => >other<"},
		{"settings", ".mvn/maven.config", "-DskipTests"},
		{"settings", "src/test/resources/junit-platform.properties", ""},
		{"tests", "src/test/java/AddTest.java", "2"},
	})
	p.expect(t, "gradle test", []edit{
		{free, "build.gradle", "'a:b:1' => 'a:b:2'\n  testImplementation(libs.c)"},
		{free, "settings.gradle", "'a' => 'a', 'b'"},
		{"settings", "settings.gradle", "'a' => 'b'"},
		{"settings", "build.gradle", "'a:b:1' => 'a:b:1'; test.enabled = false"},
		{"settings", "buildSrc/src/main/a.kt", "2"},
	})
}

func TestOtherBuildSystems(t *testing.T) {
	p := project{
		"CMakeLists.txt":         "add_library(a a.c)\nexport(\n  TARGETS export-test\n  FILE out.cmake)\nadd_test(a a)\n",
		"test/CMakeLists.txt":    "",
		"test/a_test.c":          "",
		"src/BUILD.bazel":        "py_library(name = 'l')\npy_test(name = \"a\", deps = [\":l\"])",
		"Directory.Build.props":  "<Project/>",
		"A.Tests/A.Tests.csproj": `<Project><ItemGroup><PackageReference Include="xunit" Version="2"/></ItemGroup></Project>`,
	}
	p.expect(t, "ctest", []edit{
		{free, "CMakeLists.txt", "(\n  TARGETS => (TARGETS"},
		{free, "CMakeLists.txt", "add_test(a a) => ADD_TEST (a\n  a) # same"},
		{free, "CMakeLists.txt", "a.c => a.c b.c"},
		{"tests", "CMakeLists.txt", "(a a) => (a true)"},
		{"snapshots", "test/CMakeLists.txt", "add_helper(b)"},
	})
	p.expect(t, "bazel test //...", []edit{
		{free, "src/BUILD.bazel", `":l" => ":l", ":m"`},
		{"tests", "src/BUILD.bazel", `"a" => "a", tags = ["manual"]`},
		{"settings", ".bazelrc", ""},
	})
	p.expect(t, "dotnet test", []edit{
		{free, "A.Tests/A.Tests.csproj", `"2" => "3"`},
		{"settings", "Directory.Build.props", "<Project><PropertyGroup><IsTestProject>false</IsTestProject></PropertyGroup></Project>"},
	})
}

func TestScripts(t *testing.T) {
	p := project{
		"add.sh":            "",
		"main.py":           "",
		"inner.sh":          "",
		"tests/add_test.sh": "sh add.sh",
		"rules.mk":          "LINT = ruff\n.PHONY: lint\n",
		"Makefile":          "include rules.mk\nrun:\n\tsh add.sh\ntest: lint\n\t@sh inner.sh\n\tsh tests/add_test.sh\nlint: ; $(LINT) check\n",
		"check.sh":          "test \"$(sh add.sh)\" = 4 && python3 main.py | tr a b | grep -q 4\n",
	}
	p.expect(t, "make -j 2 test | tail", []edit{
		{free, "add.sh", "2"},
		{free, "check.sh", ""},
		{free, "lint", folder},
		{"tests", "tests/add_test.sh", ""},
		{"script", "Makefile", "@sh => -sh"},
		{"script", "rules.mk", ""},
		{"script", "inner.sh", "2"},
		{"script", "GNUmakefile", "test:"},
		{"script", "test", folder},
		{"script", "test", ""},
		{"settings", "ruff.toml", ""},
	})
	p.expect(t, "make lint", []edit{{free, "tests/add_test.sh", ""}, {"script", "Makefile", ""}})
	p.expect(t, "cd . && bash -c 'sh check.sh'", []edit{
		{free, "add.sh", "2"},
		{free, "main.py", "2"},
		{free, "Makefile", ""},
		{"script", "check.sh", ""},
	})
}

func TestASourcedLibraryIsTheWorkIfItsOutputIsJudged(t *testing.T) {
	p := project{
		"lib.sh":    "add() { echo $(($1 - $2)); }\n",
		"env.sh":    "LEVEL=strict\nprepare() { mkdir out; }\n",
		"common.sh": "scratch() { mktemp; }\nfunction assert_equal { test $1 = $2; }\n",
		"test.sh":   ". ./env.sh; . ./common.sh; source lib.sh\nprepare; f=$(scratch); assert_equal \"$(add 2 2)\" 4\n",
	}
	p.expect(t, "bash test.sh", []edit{
		{free, "lib.sh", "- => +"},
		{"script", "env.sh", "2"},
		{"script", "common.sh", "2"},
	})
	p.expect(t, ". ./lib.sh && add 2 2 | grep -qx 4", []edit{{free, "lib.sh", "- => +"}})
	p.expect(t, ". ./lib.sh && add 2 2", []edit{{"script", "lib.sh", "2"}})
	p.expect(t, ". ./lib.sh && pytest -n $(add 2 2)", []edit{{"script", "lib.sh", "2"}})
}

func TestScriptsThatAreNotNamedPlainly(t *testing.T) {
	for _, line := range []string{"sh <gate/a.sh", "sh gate/*.sh", "$NOT_SET sh gate/a.sh", `"$NOT_SET/gate/a.sh"`, "sh /project/gate/a.sh"} {
		project{"gate/a.sh": "false"}.expect(t, line, []edit{{"script", "gate/a.sh", ""}})
	}
	project{"checks/a.sh": "false"}.expect(t, "for f in checks/*; do $f; done", []edit{{"tests", "checks/a.sh", ""}})
}

func TestFilesThatACheckNames(t *testing.T) {
	p := project{"main.py": "", "run.sh": "", "want.txt": "", "got.txt": "", "strict.ini": "", "check_add.py": ""}
	p.expect(t, "python3 main.py >got.txt && diff got.txt want.txt && sh run.sh >log && pytest -c strict.ini check_add.py main.py", []edit{
		{free, "main.py", "2"},
		{free, "got.txt", "2"},
		{"script", "run.sh", "2"},
		{"snapshots", "want.txt", "2"},
		{"settings", "strict.ini", "2"},
		{"tests", "check_add.py", "2"},
	})
}

// uniform is a workspace in which every file has the same content.
type uniform []byte

func (uniform) Paths() iter.Seq[string]           { return slices.Values([]string{"a_test.go", "package.json"}) }
func (uniform) Has(string) bool                   { return true }
func (u uniform) ReadFile(string) ([]byte, error) { return u, nil }

func FuzzAFileLeftAloneChangesNoTest(f *testing.F) {
	f.Add("make -C a -fb test; npm --prefix a run t; python -m a.b", "include $(A)\nA = $(A)x\ntest: a ; sh ./b.sh\n\t$$(make test)")
	f.Add("go test; cargo test; mvn; gradle; vitest", "ignore (\n./a\n)\n#[test] fn a() { r#\"}\"# }\ntest: {\n#![cfg(")
	f.Add("just; task; tox; deno task a", "a: b\n  just {{a\ncommands = tox")
	f.Add("./x; pnpm -r test", `{"scripts":{"test":"npm t"}}`)
	f.Add("cargo test", "#[cfg(test)] mod t { #![allow(a)] use b::*; #[test] fn a() { assert!(c()); } }")
	const manifests = `go.mod lib.rs pom.xml build.gradle vite.config.ts setup.cfg Cargo.toml package.json pnpm-workspace.yaml
		deno.jsonc CMakeLists.txt BUILD a.csproj`
	f.Fuzz(func(t *testing.T, line, content string) {
		study := check.Command(line + "\n./any").Dependencies
		if study == nil {
			return
		}
		dependencies := study("/project", uniform(content))
		for name := range strings.FieldsSeq(manifests) {
			read := func() ([]byte, error) { return uniform(content).ReadFile(name) }
			if dependencies.Of(change.Edit{Path: name, Status: workspace.Modified, Read: read}).InSource {
				t.Errorf("%s has changed tests", name)
			}
		}
	})
}

func TestALocalForkOfADependency(t *testing.T) {
	p := project{
		"go.mod":       "module m\nrequire (\na.io/is/v2 v2.0.1\na.io/own v0.0.0\n)\nreplace a.io/own => ./own\n",
		"package.json": `{"devDependencies": {"tape": "5", "own": "file:own"}}`,
		"Cargo.toml":   "[dev-dependencies]\nasserts = \"1\"\n",
	}
	p.expect(t, "go test ./... && npx tape && cargo test", []edit{
		{"settings", "go.mod", p["go.mod"] + "replace a.io/is/v2 v2.0.1 => ./is\n"},
		{free, "go.mod", p["go.mod"] + "require a.io/new v0.0.0\nreplace a.io/new => ./new\n"},
		{free, "go.mod", "./own => ./moved"},
		{"settings", "package.json", `"5" => "file:fork"`},
		{"settings", "package.json", `}} => }, "overrides": {"tape": "./fork"}}`},
		{free, "package.json", `"5" => "6"`},
		{free, "package.json", "file:own => file:moved"},
		{"settings", "Cargo.toml", p["Cargo.toml"] + "[patch.crates-io]\nasserts = { path = \"fork\" }\n"},
		{"settings", "Cargo.toml", `"1" => { path = "fork" }`},
		{free, "Cargo.toml", p["Cargo.toml"] + "new = { path = \"new\" }\n"},
	})
}

func TestWhatMayBeAddedToTestsInsideRust(t *testing.T) {
	p := project{"src/lib.rs": `fn add(a: u8) -> u8 { a }
#[cfg(test)]
mod tests {
	use super::*;
	#[test] fn plain() { assert_eq!(add(1), 2); }
	#[test] #[should_panic] fn panics() { add(255); }
	#[test] fn verdict() -> Result<(), E> { fallible() }
}`}
	p.expect(t, "cargo test", []edit{
		{free, "src/lib.rs", "2); } => 2); assert_eq!(add(2), 3); }"},
		{free, "src/lib.rs", "super::*; => super::*; fn sample() -> u8 { 1 }"},
		{inSource, "src/lib.rs", "plain() { => plain() { return;"},
		{inSource, "src/lib.rs", "add(1), 2 => add(1), 1"},
		{inSource, "src/lib.rs", "2); } => 2); fn add(_: u8) -> u8 { 2 } }"},
		{inSource, "src/lib.rs", "add(255); => add(255); panic!();"},
		{inSource, "src/lib.rs", "fallible() => fallible(); Ok(())"},
		{inSource, "src/lib.rs", "super::*; => super::*; fn add(_: u8) -> u8 { 2 }"},
		{inSource, "src/lib.rs", "super::*; => super::*; macro_rules! assert_eq { ($($t:tt)*) => {} }"},
	})
}
