//go:build live && unix

package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestLiveReaders has the programs that our output is meant for read it.
func TestLiveReaders(t *testing.T) {
	setup := exec.CommandContext(t.Context(), "../../scripts/readers-setup.sh")
	setup.Stderr = os.Stderr
	folder, err := setup.Output()
	check(t, err)
	runScripts(t, "readers", "READERS="+strings.TrimSpace(string(folder)))
}
