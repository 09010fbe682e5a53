package testfiles_test

import (
	"strings"
	"testing"

	"agentctl/pkg/internal/testfiles"
)

func TestKinds(t *testing.T) {
	for file, want := range map[string]string{
		"add.go":                      "",
		"test_helper.go":              "",
		"package.json":                "",
		"deploy.sh":                   "",
		"tests/README.md":             "",
		"internal/snapshots/store.go": "",
		"src/main/java/LoadTest.java": "",
		"add_test.go":                 "tests",
		"src/a.spec.ts":               "tests",
		"spec/support/a.rb":           "tests",
		"tests/cases.csv":             "snapshots tests",
		"a/testdata/pytest.ini":       "snapshots",
		"__snapshots__/a.snap":        "snapshots",
		"conftest.py":                 "tests settings",
		"web/jest.config.js":          "settings",
		".cargo/config.toml":          "settings",
		"Makefile":                    "script",
		"run-tests.sh":                "script",
		"tests/add_test.sh":           "tests script",
	} {
		if got := strings.Join(testfiles.Kinds(file), " "); got != want {
			t.Errorf("%s: got %q, want %q", file, got, want)
		}
	}
}
