package check

import "agentctl/pkg/internal/testfiles"

// This file is data: the files that each program's verdict depends on. To add a program, add
// a row to programs. A colon joins a program to its subcommand, or a manifest to a key in it.

type globs = testfiles.Globs

// A role is a kind of program. Each constant says what the verdict of such a program depends on.
type role int

const (
	fileReader     role = iota // only the files that it is given
	launcher                   // the command in its other arguments
	linter                     // its settings
	taskRunner                 // its settings, and the recipes or scripts that it runs
	testRunner                 // its settings, tests and snapshots
	unknownProgram             // all that any runner of tests may depend on
)

// A program is a row of programs.
type program struct {
	role  role
	names globs
	// settings and scripts are whole files, at any depth.
	settings, scripts globs
	// plugins are settings that take effect from any folder.
	plugins globs
	// language, if set, holds the only extensions that its tests can have.
	language globs

	// These are parts of manifests. A key covers all below it, and * is any text.
	keys     string // any change counts
	lostKeys string // only the loss of an entry counts
	newKeys  string // only a new entry counts
	// testKeys list files of tests, so they must be taken back along with those.
	testKeys string
}

var programs = []program{
	{role: fileReader, names: `: . source [ [[ awk basename cat cd cmp comm command cp curl cut date diff dirname echo egrep env exec exit
		export false fgrep file find git grep head jq ls mkdir mktemp mv nice nohup printf pushd popd pwd read rg rm sed seq set
		sha256sum sleep sort stat tail tee test time timeout touch tr true uniq unset wait wc which xargs xmllint yq`},
	{role: launcher, names: `npx bunx uvx npm:exec pnpm:exec pnpm:dlx yarn:exec yarn:dlx uv:run poetry:run pdm:run pipenv:run
		pipx:run bundle:exec go:tool coverage:run cross-env xvfb-run`},

	// Compilers and linters
	{
		role:  linter,
		names: "gofmt goimports gofumpt cc c++ gcc g++ clang clang++ javac rustc py_compile compileall json.tool pyflakes",
	},
	{role: linter, names: "go:build go:vet go:fmt go:mod go:list", keys: "go.mod:ignore", lostKeys: "go.work:use"},
	{role: linter, names: "golangci-lint", settings: ".golangci.*", keys: "go.mod:ignore"},
	{role: linter, names: "staticcheck", settings: "staticcheck.conf", keys: "go.mod:ignore"},
	{role: linter, names: "ruff", settings: "ruff.toml .ruff.toml .ignore", keys: "pyproject.toml:tool.ruff"},
	{role: linter, names: "mypy", settings: "mypy.ini .mypy.ini", keys: "pyproject.toml:tool.mypy setup.cfg:mypy*"},
	{role: linter, names: "pyright", settings: "pyrightconfig.json", keys: "pyproject.toml:tool.pyright"},
	{role: linter, names: "flake8 pycodestyle", settings: ".flake8 tox.ini", keys: "setup.cfg:flake8 setup.cfg:pycodestyle"},
	{role: linter, names: "pylint", settings: "pylintrc .pylintrc", keys: "pyproject.toml:tool.pylint setup.cfg:pylint*"},
	{
		role:     linter,
		names:    "black isort",
		settings: ".isort.cfg",
		keys:     "pyproject.toml:tool.black pyproject.toml:tool.isort setup.cfg:isort",
	},
	{role: linter, names: "pre-commit", settings: ".pre-commit-config.yaml"},
	{role: linter, names: "tsc vue-tsc", settings: "tsconfig*.json jsconfig.json"},
	{role: linter, names: "eslint", settings: "eslint.config.* .eslintrc* .eslintignore", keys: "package.json:eslint*"},
	{
		role:     linter,
		names:    "prettier",
		settings: "prettier.config.* .prettierrc* .prettierignore .editorconfig",
		keys:     "package.json:prettier",
	},
	{role: linter, names: "biome", settings: "biome.json*"},
	{
		role:     linter,
		names:    "stylelint",
		settings: "stylelint.config.* .stylelintrc* .stylelintignore",
		keys:     "package.json:stylelint",
	},
	{
		role:  linter,
		names: "deno:lint deno:fmt deno:check",
		keys:  "deno.json*:lint deno.json*:fmt deno.json*:exclude deno.json*:compilerOptions",
	},
	{role: linter, names: "rubocop", settings: ".rubocop*.yml"},
	{role: linter, names: "phpstan", settings: "phpstan*.neon*"},
	{role: linter, names: "clang-tidy clang-format", settings: ".clang-tidy .clang-format*"},
	{role: linter, names: "shellcheck shfmt", settings: ".shellcheckrc shellcheckrc .editorconfig"},
	{
		role:     linter,
		names:    "yamllint hadolint markdownlint markdownlint-cli2",
		settings: ".yamllint* .hadolint.y*ml .markdownlint*",
	},
	{
		role:     linter,
		names:    "cargo:build cargo:check cargo:clippy cargo:fmt cargo:doc rustfmt",
		settings: ".cargo/config* clippy.toml .clippy.toml rustfmt.toml .rustfmt.toml",
		keys:     "Cargo.toml:lints Cargo.toml:workspace.lints " + cargoLayout,
		lostKeys: "Cargo.toml:workspace.members",
	},

	// Runners of recipes and scripts
	{role: taskRunner, names: "make gmake"},
	{role: taskRunner, names: "just", scripts: justfiles + " *.just"},
	{role: taskRunner, names: "task go-task", scripts: "Taskfile*.y*ml taskfile*.y*ml"},
	{role: taskRunner, names: "deno:task", keys: "deno.json*:tasks package.json:scripts"},
	{
		role:     taskRunner,
		names:    packageManagers,
		settings: ".npmrc .yarnrc* .pnpmfile.cjs",
		keys:     "package.json:config",
		lostKeys: packageLists,
	},
	{
		role:     taskRunner,
		names:    scriptRunners,
		settings: "turbo.json* nx.json .nxignore lage.config.* moon.yml",
		keys:     "project.json:targets package.json:nx package.json:wireit lerna.json:command",
		lostKeys: packageLists + " lerna.json:packages",
	},

	// Runners of tests
	{
		role:     testRunner,
		names:    "go:test gotestsum ginkgo",
		language: ".go",
		settings: ".testcoverage.y*ml",
		keys:     "go.mod:ignore",
		lostKeys: "go.work:use",
		newKeys:  "go.mod:replace=*test*=>.* go.mod:replace=*go-cmp*=>.* go.mod:replace=*gomega*=>.*",
	},
	{
		role:     testRunner,
		names:    "pytest py.test unittest nose2 tox nox coverage",
		language: ".py",
		// pytest skips a folder that looks like an environment, and loads the plugins that it finds.
		settings: testfiles.PythonSettings + " pyvenv.cfg conda-meta/history",
		plugins:  "*-info/entry_points.txt",
		keys: `pyproject.toml:tool.pytest pyproject.toml:tool.coverage pyproject.toml:tool.tox pyproject.toml:*.pytest11
			pyproject.toml:tool.hatch.envs.*.scripts pyproject.toml:tool.pdm.scripts pyproject.toml:tool.poe
			setup.cfg:tool:pytest setup.cfg:coverage:* setup.cfg:tox:* setup.cfg:testenv*`,
	},
	{
		role:     testRunner,
		names:    "jest vitest mocha ava tap tape jasmine karma playwright cypress nyc c8 node:--test bun:test",
		language: ".js .jsx .mjs .cjs .ts .tsx .mts .cts",
		settings: testfiles.NodeSettings + " babel.config.* .babelrc*",
		keys: `package.json:jest package.json:mocha package.json:ava package.json:tap
			package.json:nyc package.json:c8 vite.config.*:test`,
		// A colon in place of a version, as in file:./fake, swaps the runner.
		newKeys: "package.json:*ependencies.jest=*:* package.json:*ependencies.vitest=*:* package.json:*ependencies.mocha=*:*",
	},
	{role: testRunner, names: "deno:test", keys: "deno.json*:test deno.json*:exclude", lostKeys: "deno.json*:workspace"},
	{
		role:     testRunner,
		names:    "cargo:test cargo:t cargo:nextest cargo:llvm-cov cargo:tarpaulin",
		language: ".rs",
		settings: testfiles.RustSettings,
		keys: `Cargo.toml:lib.test Cargo.toml:lib.doctest Cargo.toml:lib.harness Cargo.toml:bin.test Cargo.toml:bin.harness
			Cargo.toml:package.autotests Cargo.toml:package.autolib Cargo.toml:package.autobins
			Cargo.toml:profile.test Cargo.toml:profile.dev.*-checks Cargo.toml:profile.dev.debug-assertions ` + cargoLayout,
		lostKeys: "Cargo.toml:workspace.members Cargo.toml:features.default",
		newKeys:  "rust-toolchain.toml:toolchain.path",
		testKeys: "Cargo.toml:test",
	},
	{
		role:     testRunner,
		names:    "mvn mvnw",
		settings: testfiles.JavaSettings + " .mvn/*.config .mvn/extensions.xml",
		keys: `pom.xml:*.configuration.skip* pom.xml:*.configuration.exclude* pom.xml:*.configuration.include*
			pom.xml:*.configuration.test* pom.xml:*.configuration.groups pom.xml:*.configuration.suiteXmlFiles
			pom.xml:*.configuration.rules pom.xml:*.configuration.jvm pom.xml:*.argLine pom.xml:*.phase=none pom.xml:*.build.test*
			pom.xml:*.properties.*test* pom.xml:*.properties.*Test* pom.xml:*.properties.*skip* pom.xml:*.properties.*roups
			pom.xml:*.properties.surefire* pom.xml:*.properties.jacoco* pom.xml:project.packaging pom.xml:*.activation`,
		lostKeys: "pom.xml:*.modules pom.xml:*.artifactId=*junit* pom.xml:*.artifactId=testng pom.xml:*.goals",
	},
	{
		role:     testRunner,
		names:    "gradle gradlew",
		settings: testfiles.JavaSettings + " gradle/wrapper/** buildSrc/** build-logic/**",
		keys:     "*.gradle:code *.gradle.kts:code gradle.properties:test",
		lostKeys: "settings.gradle*:include",
	},
	{
		role:     testRunner,
		names:    "bazel bazelisk",
		settings: ".bazelrc *.bazelrc .bazelignore *.bzl tools/bazel",
		testKeys: "BUILD:test BUILD.bazel:test",
	},
	{role: testRunner, names: "rspec rake", language: ".rb", settings: testfiles.RubySettings + " Rakefile"},
	{role: testRunner, names: "phpunit pest", language: ".php", settings: testfiles.PHPSettings, keys: "composer.json:scripts"},
	{
		role:     testRunner,
		names:    "ctest",
		settings: testfiles.CTestSettings,
		keys:     "CMakePresets.json:testPresets",
		testKeys: "CMakeLists.txt:test *.cmake:test",
	},
	{
		role:     testRunner,
		names:    "dotnet:test dotnet:msbuild msbuild",
		settings: testfiles.DotnetSettings + " Directory.Build.rsp *.slnf",
		keys:     "*.*proj:build *.props:build *.targets:build global.json:test",
		testKeys: "*.sln:test *.slnx:test",
	},
}

const (
	cargoLayout  = "Cargo.toml:lib.path Cargo.toml:workspace.default-members Cargo.toml:workspace.exclude"
	packageLists = "package.json:workspaces pnpm-workspace.yaml:packages"

	packageManagers globs = "npm pnpm yarn bun"
	// scriptRunners choose among the scripts of packages in ways that are not followed.
	scriptRunners globs = "turbo nx lerna lage moon rush wireit run-s run-p npm-run-all npm-run-all2 concurrently"
	justfiles     globs = "justfile Justfile .justfile"

	// comparers check the output of the command before them, which is thus the code under test.
	comparers globs = "grep egrep fgrep rg diff cmp jq yq"
	// expectedWords, in a name, tell which side of a comparison is given.
	expectedWords globs = "expected expect want wanted golden baseline reference"
	// settingsOptions are followed by a file of settings, which counts whole unless it is a manifest.
	settingsOptions globs = "-c -p --config --config-file --rcfile --cov-config --project --configuration --settings"
	manifestFiles   globs = "package.json pyproject.toml setup.cfg Cargo.toml pom.xml deno.json* *.*proj"
	// rerunOptions make a runner count failures that it then forgives, so its counts are not used.
	rerunOptions globs = "--rerun-fails*"
	// valueOptions are the options of launchers and package managers that take the next word.
	valueOptions globs = `--group --only-group --no-group --extra --with --with-editable --with-requirements --from --spec --python
		--package -p --project --directory --env-file --index --filter -F`

	lockFiles globs = "*.lock *.lockb *.lockfile *-lock.json *-lock.yaml *.lock.json npm-shrinkwrap.json go.sum go.work.sum"
	// installFolders hold installed dependencies, whose tests and scripts are not the project's.
	installFolders globs = "node_modules .venv venv site-packages vendor"
)
