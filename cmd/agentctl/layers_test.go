package main

import (
	"os/exec"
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
