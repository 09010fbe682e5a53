//go:build unix

package mirror

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"agentctl/pkg/internal/tree"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func sh(t *testing.T, dir, script string) string {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	printed, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v: %s", script, err, printed)
	}
	return strings.Join(strings.Fields(string(printed)), " ")
}

func newOrigin(t *testing.T, script string) Origin {
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	sh(t, top, script)
	store := tree.NewStore(t.TempDir())
	t.Cleanup(func() { must(t, store.Close()) })
	return Origin{Top: top, Store: store}
}

// updated brings the full copy in folder up to date.
func updated(t *testing.T, folder string, origin Origin) (*Copy, *Source) {
	source, err := origin.List(t.Context())
	must(t, err)
	c := Open(folder, origin, false)
	must(t, c.Update(t.Context(), source))
	must(t, c.Mount())
	t.Cleanup(func() { must(t, c.Close()) })
	return c, source
}

func TestUpdateCopiesOnlyWhatDiffersOnEitherSide(t *testing.T) {
	origin := newOrigin(t, "mkdir d e; echo 1 | tee same theirs ours d/f e/f")
	folder := t.TempDir()
	first, source := updated(t, folder, origin)
	stamp := tree.StampAt(first.Root(), "same")
	sh(t, first.Dir, "echo 22 >ours; echo 2 >new; rm -r d; echo 2 >d; chmod 500 e")

	diff, err := first.Diff(t.Context(), source, true)
	must(t, err)
	var changed []string
	for _, change := range diff.Changes {
		changed = append(changed, change.Path)
	}
	if got := strings.Join(changed, " "); got != "d d/f e new ours" {
		t.Errorf("Diff found %s", got)
	}

	sh(t, origin.Top, "echo 33 >theirs; rm e/f")
	second, _ := updated(t, folder, origin)
	const show = "find . | sort; cat same theirs ours d/f"
	if got, want := sh(t, second.Dir, show), sh(t, origin.Top, show); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	if tree.StampAt(second.Root(), "same") != stamp {
		t.Error("an unchanged file was copied again")
	}
}

// Each round changes the original and the copy at random. Whatever Relist and Update take over from
// the round before, the copy must then be the original, and Diff must find what is done to it.
func TestACopyFollowsRandomChanges(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	folders := []string{".", "src", "src/deep", "deps", "deps/lib"}
	edits := []string{
		"echo $N >>f", "echo $N >n$N", "rm -rf n* f; echo $N >g", "echo $N >g; chmod 4750 g", "mkdir n$N.d; touch f",
		"ln -s f n$N", "echo $N >t; mv t f", "rm -rf n*; echo $N >f; chmod 666 f",
	}
	edit := func(dir string, n int) {
		script := edits[random.IntN(len(edits))]
		sh(t, filepath.Join(dir, folders[random.IntN(len(folders))]), fmt.Sprint("N=", n, "; ", script))
	}
	const show = "find . -mindepth 1 | sort | xargs ls -ld | cut -c1-10; find . -type f | sort | xargs grep ^"
	origin := newOrigin(t, "echo deps >.gitignore; mkdir -p src/deep deps/lib")
	folder := t.TempDir()
	var source *Source
	var c *Copy
	for round := range 40 {
		if random.IntN(2) == 0 {
			edit(origin.Top, round)
		}
		var err error
		source, err = origin.Relist(t.Context(), source)
		must(t, err)
		if random.IntN(3) == 0 {
			c = nil
		}
		c = Reopen(folder, origin, false, c)
		must(t, c.Update(t.Context(), source))
		if got, want := sh(t, c.Dir, show), sh(t, origin.Top, show); got != want {
			t.Fatalf("round %d: got %s, want %s", round, got, want)
		}
		isEdited := random.IntN(2) == 0
		if isEdited {
			edit(c.Dir, 1000+round)
		}
		diff, err := c.Diff(t.Context(), source, true)
		must(t, err)
		if (len(diff.Changes) > 0) != isEdited {
			t.Fatalf("round %d: Diff found %v", round, diff.Changes)
		}
	}
}

func TestADamagedManifestCostsOnlyANewCopy(t *testing.T) {
	origin := newOrigin(t, "echo 1 >f")
	folder := t.TempDir()
	first, _ := updated(t, folder, origin)
	sh(t, first.Dir, "echo 2 >f")
	must(t, os.Truncate(manifestPath(folder), 30))
	if second, _ := updated(t, folder, origin); sh(t, second.Dir, "cat f") != "1" {
		t.Error("the copy kept an edit")
	}
}

// FuzzManifest holds that any bytes decode, and that the result is saved and loaded unchanged.
func FuzzManifest(f *testing.F) {
	file := filepath.Join(f.TempDir(), "manifest")
	paths := []copied{{path: "a", source: tree.Entry{Class: tree.Plain}, namesOriginal: true}}
	must(f, manifest{".": {paths, tree.Reading{Items: []tree.Item{{Name: "a"}}}}}.save(file))
	saved, err := os.ReadFile(file)
	must(f, err)
	f.Add(saved[len(manifestHeader):])
	f.Add([]byte{2, 1})
	f.Fuzz(func(t *testing.T, body []byte) {
		m := decodeManifest(body)
		must(t, m.save(file))
		if again := loadManifest(file); !reflect.DeepEqual(again, m) {
			t.Errorf("%v became %v", m, again)
		}
	})
}
