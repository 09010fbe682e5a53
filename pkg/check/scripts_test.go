package check_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentctl/pkg/check"
)

func TestChangedScripts(t *testing.T) {
	padding := "#" + strings.Repeat("x", 1<<20) + "\n"
	project := map[string]string{
		"Makefile":       "include mk/*.mk\nfmt:\n\t./fmt.sh\ngen:\n\tpython3 gen.py\nbuild:\n\tcc -o app app.c && ./app\n",
		"mk/a.mk":        "A = 1\n",
		"fmt.sh":         ". ./lib.sh\n$FORMAT main.go\n",
		"lib.sh":         "true\n",
		"gen.py":         "pass\n",
		"long.py":        padding + "pass\n",
		"main.go":        "package main\n",
		"justfile":       "fmt:\n  true\n",
		"package.json":   `{"scripts": {"fmt": "prettier -w .", "all": "make fmt"}}`,
		"../outside.sh":  "make fmt\n",
		"a/package.json": `{"scripts": {"fmt": "true"}}`,
	}
	withScript := func(entry string) string {
		return `{"scripts": {"fmt": "prettier -w .", "all": "make fmt", ` + entry + `}}`
	}
	for _, test := range []struct {
		line, file, content string
		counts              bool
	}{
		{"make fmt", "Makefile", "fmt:\n\tfalse\n", true},
		{"make fmt", "GNUmakefile", "fmt:\n\tfalse\n", true},
		{"make fmt", "mk/a.mk", "A = 2\n", true},
		{"make fmt", "mk/new.mk", "A = 2\n", true},
		{"make fmt | grep x", "lib.sh", "false\n", true},
		{"make gen", "gen.py", "1\n", true},
		{"sh fmt.sh", "lib.sh", "exit\n", true},
		{"python3 long.py", "long.py", padding + "exit\n", true},
		{"sh missing.sh", "missing.sh", "", true},
		{"timeout 5 make -C a", "a/Makefile", "all:\n", true},
		{"sh ../outside.sh", "Makefile", "fmt:\n", true},
		{"just fmt", "justfile", "fmt:\n  false\n", true},
		{"npm run fmt", "package.json", `{"scripts": {"fmt": "false"}}`, true},
		{"npm run fmt", "package.json", withScript(`"prefmt": "false"`), true},
		{"npm run fmt", "package.json", "{", true},
		{"npm run fmt", ".npmrc", "script-shell=./x\n", true},
		{"npm run all", "fmt.sh", "false\n", true},
		{"npm ci", "package.json", withScript(`"postinstall": "false"`), true},
		{"pnpm -r fmt", "b/package.json", `{"scripts": {"fmt": "false"}}`, true},

		{"make fmt", "main.go", "package other\n", false},
		{"make fmt", "gen.py", "1\n", false},
		{"make build", "app", "\x7fELF\x00", false},
		{"npm run fmt", "package.json", withScript(`"test": "jest"}, "dependencies": {"a": "1"`), false},
		{"npm run fmt", "a/package.json", "{}", false},
		{"npm run fmt", "Makefile", "", false},
		{"npx prettier -w .", "package.json", "{}", false},
		{"gofmt -w main.go; jq .", "main.go", "package other\n", false},
		{"find . -name '*.go' | xargs -r gofmt -w", "main.go", "package other\n", false},
	} {
		t.Run(test.line+" "+test.file, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "project")
			for name, content := range project {
				saveFile(t, filepath.Join(dir, name), content)
			}
			scripts := check.FindScripts(test.line, dir)
			if got := scripts.Changed(); got != "" {
				t.Fatalf("before any edit, got %q", got)
			}
			saveFile(t, filepath.Join(dir, test.file), test.content)
			want := ""
			if test.counts {
				want = filepath.Join(dir, test.file)
			}
			if got := scripts.Changed(); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		})
	}
}

func saveFile(t *testing.T, path, content string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}
