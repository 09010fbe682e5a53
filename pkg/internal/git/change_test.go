package git

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

func refs(pairs ...string) State {
	s := State{Refs: map[string]string{}}
	for pair := range slices.Chunk(pairs, 2) {
		s.Refs[pair[0]] = pair[1]
	}
	return s
}

func TestRemainingSetsApartWhatOthersHaveMoved(t *testing.T) {
	change := Compare(refs("done", "1", "due", "1", "moved", "1"), refs("done", "2", "due", "2", "moved", "2"))
	now := refs("done", "2", "due", "1", "moved", "3")
	left, clashing := change.Remaining(now)
	if !slices.Equal(left.Names(), []string{"due"}) || !slices.Equal(clashing.Names(), []string{"moved"}) {
		t.Errorf("left %v, clashing %v", left, clashing)
	}
	if forced := change.Forced(now).Refs; !slices.Equal(forced, []Update{{"due", "1", "2"}, {"moved", "3", "2"}}) {
		t.Errorf("forced %v", forced)
	}
}

func TestAChangeThenItsReverseIsEmpty(t *testing.T) {
	before, after := refs("gone", "1", "moved", "1"), refs("moved", "2", "new", "2")
	before.Stashes = []Stash{{Commit: "3"}}
	after.Stashes = []Stash{{Commit: "4"}}
	change := Compare(before, after)
	if net := change.Then(change.Reversed()); !net.IsEmpty() {
		t.Errorf("got %v", net)
	}
}

func TestStateTellsAnIntentFromAnEmptyFile(t *testing.T) {
	program := Find(t.TempDir())
	if program == "" {
		t.Skip("git is not installed")
	}
	for _, format := range []string{"sha1", "sha256"} {
		err := withFiles([][]byte{nil, nil}, func(dir string, _ []string) error {
			git := Command{Program: program, Pristine: true, GitDir: dir + "/.git", WorkTree: dir}
			for _, args := range []string{"init --object-format=" + format, "add 0", "add -N 1"} {
				if _, err := git.Run(t.Context(), strings.Fields(args)...); err != nil {
					return err
				}
			}
			state, err := git.State(t.Context())
			if len(state.Index) != 2 || state.Index["1"] != state.Index["0"]+intentToAdd {
				t.Errorf("%s: %v", format, state.Index)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}

func FuzzName(f *testing.F) {
	f.Add("a \"b\"\\\n\xff")
	f.Fuzz(func(t *testing.T, name string) {
		text, _ := json.Marshal(Name(name))
		var again Name
		if err := json.Unmarshal(text, &again); err != nil || string(again) != name {
			t.Errorf("%q became %q, %v", name, again, err)
		}
	})
}

// FuzzPortableRefs holds that no portable update can add a command to `git update-ref --stdin`.
func FuzzPortableRefs(f *testing.F) {
	f.Add("refs/heads/a", "1a", "2b")
	f.Add("refs/heads/a\ndelete refs/heads/b", "", "2b")
	f.Fuzz(func(t *testing.T, name, old, value string) {
		change := Change{Refs: []Update{{Name(name), old, value}}}
		if name != head && change.IsPortable() && strings.ContainsAny(name+old+value, " \n\x00") {
			t.Errorf("%q is portable", change.Refs)
		}
	})
}
