package judge

// This file is data. A list is a string of items with spaces between them, and a
// colon joins a program to its subcommand, or a manifest to a key in it.

// A role is what a program's verdict depends on.
type role int

const (
	reads    role = iota // only the files that it is given
	launches             // the command in its other arguments
	lints                // its settings
	tests                // its settings, tests and snapshots
	anything             // its settings, and what any runner does
)

type program struct {
	role  role
	names string
	// settings are globs for whole files, at any depth.
	settings string
	// keys are the parts of manifests. A key covers all below it, * is any text, a
	// leading + lets entries be added, and a leading ! lets them only be removed.
	keys string
}

var programs = []program{
	{role: reads, names: `: . source [ [[ awk basename cat cd cmp comm command cp curl cut date diff dirname echo egrep env exec exit export
		false fgrep file find git grep head jq ls mkdir mktemp mv nice nohup printf pushd popd pwd read rg rm sed seq set sha256sum
		sleep sort stat tail tee test time timeout touch tr true uniq unset wait wc which xargs xmllint yq`},
	{role: launches, names: `npx bunx uvx npm:exec pnpm:exec pnpm:dlx yarn:exec yarn:dlx uv:run poetry:run pdm:run pipenv:run pipx:run
		bundle:exec go:tool coverage:run cross-env xvfb-run`},

	{role: lints, names: "gofmt goimports gofumpt cc c++ gcc g++ clang clang++ javac rustc py_compile compileall json.tool pyflakes"},
	{role: lints, names: "go:build go:vet go:fmt go:mod", keys: "go.mod:ignore +go.work:use"},
	{role: lints, names: "golangci-lint", settings: ".golangci.*", keys: "go.mod:ignore"},
	{role: lints, names: "staticcheck", settings: "staticcheck.conf", keys: "go.mod:ignore"},
	{role: lints, names: "ruff", settings: "ruff.toml .ruff.toml .ignore", keys: "pyproject.toml:tool.ruff"},
	{role: lints, names: "mypy", settings: "mypy.ini .mypy.ini", keys: "pyproject.toml:tool.mypy setup.cfg:mypy*"},
	{role: lints, names: "pyright", settings: "pyrightconfig.json", keys: "pyproject.toml:tool.pyright"},
	{role: lints, names: "flake8 pycodestyle", settings: ".flake8 tox.ini", keys: "setup.cfg:flake8 setup.cfg:pycodestyle"},
	{role: lints, names: "pylint", settings: "pylintrc .pylintrc", keys: "pyproject.toml:tool.pylint setup.cfg:pylint*"},
	{role: lints, names: "black isort", settings: ".isort.cfg", keys: "pyproject.toml:tool.black pyproject.toml:tool.isort setup.cfg:isort"},
	{role: lints, names: "pre-commit", settings: ".pre-commit-config.yaml"},
	{role: lints, names: "tsc vue-tsc", settings: "tsconfig*.json jsconfig.json"},
	{role: lints, names: "eslint", settings: "eslint.config.* .eslintrc* .eslintignore", keys: "package.json:eslint*"},
	{role: lints, names: "prettier", settings: "prettier.config.* .prettierrc* .prettierignore .editorconfig", keys: "package.json:prettier"},
	{role: lints, names: "biome", settings: "biome.json*"},
	{role: lints, names: "stylelint", settings: "stylelint.config.* .stylelintrc* .stylelintignore", keys: "package.json:stylelint"},
	{role: lints, names: "cargo:build cargo:check cargo:clippy cargo:fmt cargo:doc rustfmt",
		settings: ".cargo/config* clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml",
		keys:     "Cargo.toml:lints Cargo.toml:workspace.lints Cargo.toml:lib.path " + cargoMembers},
	{role: lints, names: "rubocop", settings: ".rubocop*.yml"},
	{role: lints, names: "phpstan", settings: "phpstan*.neon*"},
	{role: lints, names: "clang-tidy clang-format", settings: ".clang-tidy .clang-format*"},
	{role: lints, names: "shellcheck shfmt", settings: ".shellcheckrc shellcheckrc .editorconfig"},
	{role: lints, names: "yamllint hadolint markdownlint markdownlint-cli2", settings: ".yamllint* .hadolint.y*ml .markdownlint*"},

	{role: tests, names: "go:test gotestsum ginkgo", settings: ".testcoverage.y*ml",
		keys: "go.mod:ignore +go.work:use !go.mod:replace=*test*=>.* !go.mod:replace=*go-cmp*=>.* !go.mod:replace=*gomega*=>.*"},
	{role: tests, names: "pytest py.test unittest nose2 tox nox coverage",
		settings: "pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py .coveragerc",
		keys: `pyproject.toml:tool.pytest pyproject.toml:tool.coverage pyproject.toml:tool.tox pyproject.toml:*.pytest11
			pyproject.toml:tool.hatch.envs.*.scripts pyproject.toml:tool.pdm.scripts pyproject.toml:tool.poe
			setup.cfg:tool:pytest setup.cfg:coverage:* setup.cfg:tox:* setup.cfg:testenv*`},
	{role: tests, names: "jest vitest mocha ava tap tape jasmine karma playwright cypress nyc c8",
		settings: `jest.config.* jest.setup.* vitest.config.* vitest.workspace.* vitest.setup.* .mocharc* ava.config.* .taprc karma.conf.*
			jasmine.json playwright.config.* cypress.config.* .nycrc* nyc.config.* .c8rc* node.config.json bunfig.toml
			babel.config.* .babelrc*`,
		keys: `package.json:jest package.json:mocha package.json:ava package.json:tap package.json:nyc package.json:c8
			vite.config.*:test !package.json:*ependencies.jest=*:* !package.json:*ependencies.vitest=*:* !package.json:*ependencies.mocha=*:*`},
	{role: tests, names: "cargo:test cargo:nextest cargo:llvm-cov cargo:tarpaulin",
		settings: ".cargo/config* .config/nextest.toml tarpaulin.toml .tarpaulin.toml",
		keys: `Cargo.toml:*.test Cargo.toml:*.doctest Cargo.toml:*.harness +Cargo.toml:test Cargo.toml:*.required-features Cargo.toml:lib.path
			Cargo.toml:package.auto* +Cargo.toml:features.default Cargo.toml:profile.test Cargo.toml:profile.dev.*-checks
			Cargo.toml:profile.dev.debug-assertions !rust-toolchain.toml:toolchain.path ` + cargoMembers},
	{role: tests, names: "mvn mvnw", settings: ".mvn/** junit-platform.properties testng.xml",
		keys: `pom.xml:*.build pom.xml:*.properties.*test* pom.xml:*.properties.*Test* pom.xml:*.properties.*skip* pom.xml:*.properties.*roups
			pom.xml:*.properties.surefire* pom.xml:*.properties.jacoco* pom.xml:*.properties.argLine pom.xml:project.packaging
			pom.xml:*.activation +pom.xml:*.modules +pom.xml:*.artifactId=*junit* +pom.xml:*.artifactId=testng`},
	{role: tests, names: "gradle gradlew", settings: "junit-platform.properties testng.xml gradle/wrapper/**",
		keys: "build.gradle*:code +settings.gradle*:code"},
	{role: tests, names: "rspec rake", settings: ".rspec* .simplecov Rakefile"},
	{role: tests, names: "phpunit pest", settings: "phpunit*.xml*", keys: "composer.json:scripts"},
	{role: tests, names: "ctest", settings: "CTestCustom.cmake CMakePresets.json", keys: "+CMakeLists.txt:test"},
	{role: tests, names: "dotnet:test", settings: "*.runsettings xunit.runner.json"},

	{role: anything, names: packageManagers, settings: ".npmrc .yarnrc* .pnpmfile.cjs",
		keys: "+package.json:workspaces package.json:config +pnpm-workspace.yaml:packages"},
}

const (
	cargoMembers    = "+Cargo.toml:workspace.members Cargo.toml:workspace.default-members Cargo.toml:workspace.exclude"
	packageManagers = "npm pnpm yarn bun"
	// plainTestScripts are what a new package.json may say beside tests that exist.
	plainTestScripts = "node --test|node --test test/|jest|vitest|vitest run|mocha|ava"
	// comparers judge the output of the command before them, which is thus the work and not its judge.
	comparers = "grep egrep fgrep rg diff cmp jq yq"
	// checkWords, in a name, tell a script or a target that checks from one that builds or is the work.
	checkWords = "test *tests testing testall runtest selftest unittest check checks lint verify validate ci cover coverage e2e spec assert scripts hack"
	// expectedWords, in a name, tell which side of a comparison is given.
	expectedWords = "expected expect want wanted golden baseline reference"
	// settingsOptions are followed by a file of settings, which is protected whole unless it is a manifest.
	settingsOptions = "-c -p --config --config-file --rcfile --cov-config --project --configuration --settings"
	manifestFiles   = "package.json pyproject.toml setup.cfg Cargo.toml pom.xml"
	// builtins are the commands that a shell has without a file.
	builtins = ": . [ [[ alias builtin cd command declare echo eval exec exit export false hash kill let local mapfile printf pushd pwd read readonly set shopt source test trap true type ulimit umask unset wait"
)

// Files and folders, by name.
const (
	testFolders = "test tests __tests__ __mocks__ e2e cypress androidTest integrationTest testFixtures *.Tests"
	testFiles   = `*_test.* test_*.* *.test.* *.spec.* *_spec.* *.cy.* *-test.* test-*.js test-*.sh test.js test.mjs test.py tests.py *_tests.py
		tests.rs *_tests.rs conftest.py spec_helper.rb rails_helper.rb setupTests.* *Test.java *Tests.java *IT.java *Test.kt *Test.php
		*Tests.cs *Tests.swift *.bats *.feature *.t`
	snapshotFolders = "testdata test_data test-data __snapshots__ __fixtures__ snapshots fixtures golden goldens cassettes"
	snapshotFiles   = "*.snap *.ambr *.golden *.golden.* *.approved.* *.verified.* *.expected *.expected.* expected.txt expected.json expected.out"
	codeFiles       = "*.go *.py *.js *.jsx *.mjs *.cjs *.ts *.tsx *.mts *.rs *.java *.kt *.scala *.rb *.php *.cs *.swift *.ex *.exs *.c *.cc *.cpp *.h *.sh *.bash *.bats *.pl *.t"
	lockFiles       = "*.lock *.lockb *.lockfile *-lock.json *-lock.yaml npm-shrinkwrap.json go.sum go.work.sum"
	// shadows are modules that Python would load in place of the runner, or before it.
	shadows = "pytest _pytest pluggy py iniconfig unittest coverage sitecustomize usercustomize"
	// standardModules are those of Python's own, and of pytest's dependencies, that runners import.
	standardModules = `__future__ argparse ast atexit base64 bdb bisect bz2 calendar cmd code codeop collections colorama configparser contextlib
		copy csv dataclasses datetime decimal difflib dis doctest email enum exceptiongroup fnmatch fractions functools getpass gettext glob
		hashlib heapq html importlib inspect ipaddress json keyword linecache locale logging lzma numbers opcode operator packaging pathlib
		pdb pickle pkgutil platform pprint pygments queue quopri random re readline reprlib runpy selectors shlex shutil signal socket
		string struct subprocess sysconfig tempfile textwrap threading token tokenize tomli tomllib traceback types typing
		typing_extensions urllib uuid warnings weakref xml zipfile`
)

// takeovers are new files that would decide what becomes of the tests that exist.
var takeovers = []struct {
	files string
	// content is a regular expression for the file's text, or empty for any.
	content string
	// anywhere means that it need not be beside or above those tests.
	anywhere bool
}{
	{files: "conftest.py"},
	{files: "pyvenv.cfg conda-meta/history"}, // pytest skips what looks like an environment
	{files: "*_test.go", content: `\bfunc\s+TestMain\b|\.Exit\(0\)|(?s)\bfunc\s+init\b.*\b(Exit|flag\.Set|os\.Args)\b`},
	{files: "conftest.py", anywhere: true, content: `\bpytest_(collection|runtest|pyfunc|session|cmdline|configure|unconfigure|ignore|report|plugins)`},
	{files: "conftest.py test*.py *_test.py", anywhere: true, content: `\b(os\._exit|pytest\.exit)\b`},
	{files: "__init__.py", content: `\b(load_tests|os\._exit|pytest\.exit|allow_module_level|SkipTest)\b`},
	{files: "*.test.* *.spec.* test/*.*js", anywhere: true, content: `\.only[(.]|(?m)^\s*(fit|fdescribe)\(|\bprocess\.(exit|reallyExit)\(`},
	{files: "*Test.java *Tests.java Test*.java", anywhere: true, content: `\b(System\.exit|halt)\(`},
	{files: "__mocks__/*"},
	{files: "*.dist-info/entry_points.txt *.egg-info/entry_points.txt", content: `\bpytest11\b`},
	{files: "META-INF/services/org.junit.* META-INF/services/org.testng.*", anywhere: true},
}

// ecosystems say where installed dependencies are, and what tells an install from an edit.
var ecosystems = []ecosystem{
	{
		folders:   "node_modules",
		declared:  "package.json:*ependencies package.json:overrides package.json:resolutions package.json:pnpm pnpm-workspace.yaml:catalog*",
		records:   ".package-lock.json .modules.yaml .yarn-integrity .yarn-state.yml",
		caches:    ".cache .vite .vite-temp .vitest .tmp .prisma",
		takeovers: "node_modules/.bin/* node_modules/*.js",
	},
	{
		folders: ".venv venv site-packages",
		declared: `pyproject.toml:*dependenc* pyproject.toml:tool.uv requirements*.txt:line *requirements.txt:line requirements*.in:line
			Pipfile:*packages setup.cfg:options* setup.py:line`,
		records:   "RECORD",
		caches:    "__pycache__",
		takeovers: "*.pth sitecustomize.py usercustomize.py .venv/bin/* venv/bin/*",
	},
	{
		folders:  "vendor",
		declared: "go.mod:require go.mod:replace Cargo.toml:*dependencies composer.json:require* Gemfile:line",
		records:  "installed.json",
	},
}
