package testfiles

const (
	testFolders Globs = `test tests __tests__ __mocks__ e2e cypress androidTest integrationTest testFixtures
		*.Tests *.Test *.UnitTests *.IntegrationTests Tests test-d`
	testFiles Globs = `*_test.* test_*.* *.test.* *.test-d.* *.spec.* *.e2e-spec.* *_spec.* *.cy.* *-test.* *_unittest.*
		test-*.js test-*.sh test.js test.mjs test.cjs test.ts test.py tests.py *_tests.py tests.rs *_tests.rs
		conftest.py spec_helper.rb rails_helper.rb setupTests.*
		*Test.java *Tests.java *IT.java *Test.kt *Test.php *Tests.cs *Tests.swift *.bats *.feature *.t`

	snapshotFolders Globs = "testdata test_data test-data __snapshots__ __fixtures__ snapshots fixtures golden goldens cassettes"
	snapshotFiles   Globs = `*.snap *.snapshot *.ambr *.golden *.golden.* *.approved.* *.verified.*
		*.expected *.expected.* expected.txt expected.json expected.out`

	shellExtensions Globs = ".sh .bash"
	codeExtensions  Globs = shellExtensions + ` .go .py .js .jsx .mjs .cjs .ts .tsx .mts .cts .rs .java .kt .scala .groovy .rb .php
		.cs .fs .swift .dart .ex .exs .c .cc .cpp .cxx .h .hpp .lua .bats .pl .t .feature`

	checkWords Globs = `test *tests testing testall runtest selftest unittest check checks lint verify validate ci
		cover coverage e2e spec assert scripts hack`

	recipeFiles Globs = "Makefile makefile GNUmakefile *.mk justfile Justfile .justfile Taskfile.y*ml taskfile.y*ml Rakefile"
)

// testsByFolder are folders in which only some files are tests.
var testsByFolder = []struct{ folders, files Globs }{
	{folders: "check checks", files: "*.sh"},
	{folders: "spec", files: "*.rb *[sS]pec.js"},
}

// The files that hold nothing but settings of a runner of tests.
const (
	PythonSettings Globs = "pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py .coveragerc"
	NodeSettings   Globs = `jest.config.* jest.setup.* vitest.config.* vitest.workspace.* vitest.setup.* .mocharc* ava.config.* .taprc
		karma.conf.* jasmine.json playwright.config.* cypress.config.* .nycrc* nyc.config.* .c8rc* node.config.json bunfig.toml`
	RustSettings   Globs = ".cargo/config* .config/nextest.toml tarpaulin.toml .tarpaulin.toml"
	JavaSettings   Globs = "junit-platform.properties testng.xml META-INF/services/org.junit.* META-INF/services/org.testng.*"
	RubySettings   Globs = ".rspec* .simplecov"
	PHPSettings    Globs = "phpunit*.xml*"
	CTestSettings  Globs = "CTestCustom.cmake CTestConfig.cmake"
	DotnetSettings Globs = "*.runsettings xunit.runner.json"

	runnerSettings = PythonSettings + " " + NodeSettings + " " + RustSettings + " " + JavaSettings + " " +
		RubySettings + " " + PHPSettings + " " + CTestSettings + " " + DotnetSettings
)
