package main

import (
	"maps"
	"os/exec"
	"path"
	"strings"
	"testing"
)

// TestLayers keeps the imports of docs/architecture.md true.
func TestLayers(t *testing.T) {
	for packages, forbidden := range map[string][]string{
		"agentctl/pkg/...":         {"agentctl/internal/", "github.com/spf13/"},
		"agentctl/pkg/agent":       {"mvdan.cc/sh", "golang.org/x/net/html", "github.com/landlock-lsm/", "agentctl/pkg/tools/process", "agentctl/pkg/llm/internal"},
		"agentctl/pkg/workspace":   {"agentctl/pkg/agent", "agentctl/pkg/tools", "agentctl/pkg/llm"},
		"agentctl/internal/server": {"agentctl/internal/batch"},
		"agentctl/internal/config": {"agentctl/internal/assemble", "agentctl/internal/cli"},
	} {
		imported, err := exec.Command("go", "list", "-deps", packages).Output()
		if err != nil {
			t.Fatal(err)
		}
		for _, prefix := range forbidden {
			if strings.Contains("\n"+string(imported), "\n"+prefix) {
				t.Errorf("%s links %s", packages, prefix)
			}
		}
	}
}

// TestTheManualNamesEveryPackage also holds imports to the order of the table in docs/architecture.md.
func TestTheManualNamesEveryPackage(t *testing.T) {
	architecture, api := packageRows(page(t, "docs/architecture.md")), packageRows(page(t, "docs/go-api.md"))
	listed, err := exec.Command("go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "agentctl/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	exists := map[string]bool{}
	for line := range strings.Lines(strings.ReplaceAll(string(listed), "agentctl/", "./")) {
		paths := strings.Fields(line)
		own := paths[0]
		exists[own] = true
		if architecture[own] == 0 {
			t.Errorf("docs/architecture.md lacks %s", own)
		}
		if public := strings.HasPrefix(own, "./pkg/") && !strings.Contains(own, "/internal/") && !strings.HasPrefix(own, "./pkg/x/"); public && api[own] == 0 {
			t.Errorf("docs/go-api.md lacks %s", own)
		}
		for _, imported := range paths[1:] {
			if row := architecture[imported]; row != 0 && row < architecture[own] {
				t.Errorf("%s imports %s, which docs/architecture.md puts above it", own, imported)
			}
		}
	}
	maps.Copy(architecture, api)
	for name := range architecture {
		if !exists[name] {
			t.Errorf("the manual names %s, which is no package", name)
		}
	}
}

// packageRows numbers, from 1, the packages in the first cells of a page's tables.
// In a cell, a bare name lies beside the path before it.
func packageRows(text string) map[string]int {
	rows := map[string]int{}
	for i, cell := range submatches("(?m)^\\| (`(?:cmd|examples|internal|pkg)\\b[^|]*)\\|", text) {
		folder := ""
		for _, name := range submatches("`([^`]+)`", cell) {
			if strings.Contains(name, "/") {
				folder, name = path.Split(name)
			}
			rows["./"+folder+name] = i + 1
		}
	}
	return rows
}
