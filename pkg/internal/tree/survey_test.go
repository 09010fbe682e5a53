//go:build unix

package tree

import (
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"testing"
)

func sh(t *testing.T, dir, script string) {
	t.Helper()
	cmd := exec.Command("sh", "-ec", script)
	cmd.Dir = dir
	if printed, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v: %s", script, err, printed)
	}
}

func folderWith(t *testing.T, script string) Folder {
	folder := newFolder(t)
	sh(t, folder.Root.Name(), script)
	return folder
}

func TestASurveyNoticesEachKindOfChange(t *testing.T) {
	isCurrentAfter := map[string]bool{
		"cat d/e/f; ls -R":                  true,
		"touch d/e/g; rm d/e/g":             true,
		"touch d/e/g":                       false,
		"touch d/empty/g":                   false,
		"touch d/e/g; touch -r d/e/f d/e":   false,
		"rm d/e/f":                          false,
		"mv d/e/f d/e/g":                    false,
		"echo 2 >d/e/f; touch -r log d/e/f": false,
		"ln d/e/f ../f; echo 2 >../f":       false,
		"chmod +x d/e/f":                    false,
		"chmod 700 d/e":                     false,
		"rmdir d/empty":                     false,
		"mv d/e ../e; ln -s ../../e d/e":    false,
	}
	for script, want := range isCurrentAfter {
		t.Run(script, func(t *testing.T) {
			t.Parallel()
			folder := folderWith(t, "mkdir -p d/e d/empty; echo 1 | tee log d/e/f")
			survey := surveyOf(t, Listing{Folder: folder})
			sh(t, folder.Root.Name(), script)
			if got := survey.IsCurrent(t.Context()); got != want {
				t.Errorf("IsCurrent is %t", got)
			}
		})
	}
}

func TestASurveyPassesOverWhatWasNotListed(t *testing.T) {
	folder := folderWith(t, "touch log f")
	survey := surveyOf(t, Listing{Folder: folder, Skip: map[string]bool{"log": true}})
	if survey.folders[0].Stamp == (Stamp{}) {
		t.Skip("the stamps of folders are not relied on here")
	}
	sh(t, folder.Root.Name(), "echo more >>log")
	if !survey.IsCurrent(t.Context()) {
		t.Error("a skipped file counts")
	}
}

// surveyOf lists twice. The first listing waits for the stamps to settle, so the second relies on them.
func surveyOf(t *testing.T, listing Listing) *Survey {
	for range 2 {
		listing.Survey = &Survey{}
		_, err := listing.List(t.Context())
		must(t, err)
	}
	return listing.Survey
}

// On many kernels two changes within one tick of the clock leave a folder with the same stamp.
func TestAFolderThatHasJustChangedIsReadAgain(t *testing.T) {
	folder := newFolder(t)
	var earlier Reading
	for i := range 200 {
		must(t, folder.Root.Mkdir(strconv.Itoa(i), 0o700))
		dir, err := OpenDir(folder.Root, ".")
		must(t, err)
		now, isSame := dir.Reread(earlier)
		dir.Close()
		if isSame || len(now.Items) != i+1 {
			t.Fatalf("folder %d was missed", i)
		}
		earlier = now
	}
}

func TestItemsAgreeWithPackageOS(t *testing.T) {
	folder := folderWith(t, "mkdir d t; touch f s; chmod 4751 s; chmod 1777 t; ln -s gone l; mkfifo p")
	items := folder.Items(".")
	if len(items) != 6 {
		t.Fatalf("got %v", items)
	}
	for _, item := range items {
		info, err := os.Lstat(filepath.Join(folder.Root.Name(), item.Name))
		must(t, err)
		switch {
		case item.IsSpecial() != (item.Name == "p"):
			t.Errorf("%s: IsSpecial is %t", item.Name, item.IsSpecial())
		case !item.IsSpecial() && item.Mode != info.Mode():
			t.Errorf("%s: got %v, want %v", item.Name, item.Mode, info.Mode())
		case !info.IsDir() && item.Stamp != stampOf(info):
			t.Errorf("%s: got %v, want %v", item.Name, item.Stamp, stampOf(info))
		}
	}
}
