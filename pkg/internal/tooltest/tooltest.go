// Package tooltest helps tests to make workspaces and to call tools in them. Write files by
// [Tree.Create], [Open] the folder, make a [NewSet] of tools, and [Expect] the result of a [Call].
package tooltest

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
)

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A Tree maps paths to contents. A content of "-> target" makes a symbolic link.
type Tree map[string]string

// Create writes the tree into dir, and returns dir.
func (tree Tree) Create(t testing.TB, dir string) string {
	t.Helper()
	for name, content := range tree {
		name = filepath.Join(dir, name)
		Must(t, os.MkdirAll(filepath.Dir(name), 0o777))
		if target, isLink := strings.CutPrefix(content, "-> "); isLink {
			Must(t, os.RemoveAll(name))
			Must(t, os.Symlink(target, name))
		} else {
			Must(t, os.WriteFile(name, []byte(content), 0o666))
		}
	}
	return dir
}

// Open opens a workspace that is closed when the test ends.
func Open(t testing.TB, dir string, protect ...string) *workspace.Workspace {
	t.Helper()
	w, err := workspace.Open(dir, workspace.Options{Protect: protect})
	Must(t, err)
	t.Cleanup(func() { w.Close() })
	return w
}

// A Set is tools, and the workspace that they are called in.
type Set struct {
	*tools.Set
	Workspace *workspace.Workspace
	notes     *notes // of the one conversation that all calls belong to
}

type notes struct {
	sync.Mutex
	values map[string][]tools.Note
}

func (n *notes) recall(key string) []tools.Note {
	n.Lock()
	defer n.Unlock()
	return slices.Clone(n.values[key])
}

// NewSet returns tools that are prepared for w, which may be nil.
func NewSet(t testing.TB, w *workspace.Workspace, policy tools.Policy, all ...tools.Tool) Set {
	t.Helper()
	set, err := tools.NewSet(all, policy)
	Must(t, err)
	if w != nil {
		Must(t, set.Prepare(t.Context(), w))
	}
	return Set{set, w, &notes{values: map[string][]tools.Note{}}}
}

// Call passes names and values in turn as the arguments.
func Call(t testing.TB, set Set, tool string, arguments ...any) tools.Result {
	t.Helper()
	input := map[string]any{}
	for i := 0; i < len(arguments); i += 2 {
		input[arguments[i].(string)] = arguments[i+1]
	}
	encoded, err := json.Marshal(input)
	Must(t, err)
	result := set.Call(t.Context(), tools.Call{Name: tool, Input: encoded, Workspace: set.Workspace, Recall: set.notes.recall})
	set.notes.Lock()
	defer set.notes.Unlock()
	for _, note := range result.Notes {
		set.notes.values[note.Key] = append(set.notes.values[note.Key], note)
	}
	return result
}

// Expect wants a result with code, and with part in its text.
func Expect(t testing.TB, got tools.Result, code tools.Code, part string) {
	t.Helper()
	if got.Code != code || !strings.Contains(got.Text, part) {
		t.Errorf("got %q: %.300q, want %q with %q", got.Code, got.Text, code, part)
	}
}

// ExpectText wants a success with exactly this text.
func ExpectText(t testing.TB, got tools.Result, want string) {
	t.Helper()
	if got.Code != "" || got.Text != want {
		t.Errorf("got %q: %.300q, want %.300q", got.Code, got.Text, want)
	}
}

// ExpectFile wants a file of dir to hold exactly this text.
func ExpectFile(t testing.TB, dir, name, want string) {
	t.Helper()
	if got, err := os.ReadFile(filepath.Join(dir, name)); string(got) != want {
		t.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}
