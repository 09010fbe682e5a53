package main

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"agentctl/internal/providertest"
)

// Every step pays for the tools and the system prompt again, unless it finds them in a cache.
func TestFirstRequestIsSmallAndStartsTheNext(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("the sandbox is for Linux")
	}
	const limit = 5800
	server := providertest.Start("call write_file {\"path\":\"AGENTS.md\",\"content\":\"New rules\"}\ncall give_up {}")
	defer server.Close()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "a_test.go"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	newChild(t, server.Env(), "run", "-C", dir, "--tools=write,shell", "--until=true", "--prove", "Fix the build").start().finish(5)

	first, second := server.Requests()[0].Body, server.Requests()[1].Body
	if len(first) > limit {
		t.Errorf("the first request has %d bytes, over %d:\n%s", len(first), limit, first)
	}
	if !strings.HasPrefix(second, strings.TrimSuffix(first, "]}")) {
		t.Errorf("the second request starts differently:\n%s\n%s", first, second)
	}
}
