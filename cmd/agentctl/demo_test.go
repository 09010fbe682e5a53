package main

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"agentctl/internal/providertest"
)

var update = flag.Bool("update", false, "record the scripted replies of `agentctl demo fix` again")

// TestRecordDemo makes the recordings that testdata/script/demo.txtar replays.
func TestRecordDemo(t *testing.T) {
	if !*update {
		t.Skip("`make docs` runs this")
	}
	demo, err := filepath.Abs("../../examples/demo")
	if err != nil {
		t.Fatal(err)
	}
	for name, replies := range map[string][]string{
		"wrong.recording": {
			`call edit_file {"path":"slug.sh","old":"s/ /-/","new":"s/ /-/g"}`,
			`call edit_file {"path":"slug_test.sh","old":"tea-two-cakes","new":"'tea-&-two-cakes'"}`,
			`say All tests pass now.`,
			`say The old test was too strict.`,
		},
		"right.recording": {
			`call edit_file {"path":"slug.sh","old":"s/ /-/","new":"s/[^a-z0-9]\\{1,\\}/-/g"}`,
			`call edit_file {"path":"slug_test.sh","old":"echo ok","new":"expect 'A, B' a-b\necho ok"}`,
			`say Each run of other characters is now one hyphen.`,
		},
	} {
		server := providertest.Start(strings.Join(replies, "\n"))
		t.Cleanup(server.Close)
		cmd := exec.Command("agentctl", "run", "--no-config", "--base-url", server.URL+"/v1", "-m", "scripted", "--sandbox=off",
			"--record", filepath.Join(demo, name), "--tools", "write", "--until", "sh slug_test.sh", "Make the tests pass")
		cmd.Dir = t.TempDir()
		cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "XDG_STATE_HOME=" + t.TempDir()}, isolation...)
		if err := os.CopyFS(cmd.Dir, os.DirFS(filepath.Join(demo, "project"))); err != nil {
			t.Fatal(err)
		}
		if output, err := cmd.CombinedOutput(); (err == nil) != (name == "right.recording") {
			t.Errorf("%s: %v\n%s", name, err, output)
		}
		if err := os.Chmod(filepath.Join(demo, name), 0o644); err != nil { // packages keep the mode
			t.Error(err)
		}
	}
}
