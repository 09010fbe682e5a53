package main

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestTheREADMENamesTheGoThatIsNeeded(t *testing.T) {
	needed := submatches(`(?m)^go (\d+\.\d+)`, page(t, "go.mod"))
	if named := submatches(`need Go ([\d.]+)`, page(t, "README.md")); !slices.Equal(named, needed) {
		t.Errorf("the README names Go %v, and go.mod %v", named, needed)
	}
}

// `make dist` takes many minutes, so this reads its recipe. `make cross` compiles for each system.
func TestDistMakesWhatTheREADMEPromises(t *testing.T) {
	var recipe struct {
		Builds   []struct{ Env, Goos []string }
		Archives []struct{ Formats []string }
		Nfpms    []struct{ Formats []string }
	}
	text := page(t, ".goreleaser.yaml")
	if err := yaml.Unmarshal([]byte(text), &recipe); err != nil {
		t.Fatal(err)
	}
	build := recipe.Builds[0]
	got := slices.Concat(build.Env, build.Goos, recipe.Archives[0].Formats, recipe.Nfpms[0].Formats)
	for _, want := range []string{"CGO_ENABLED=0", "linux", "darwin", "windows", "tar.gz", "deb"} {
		if !slices.Contains(got, want) {
			t.Errorf("the recipe lacks %s", want)
		}
	}
	for _, source := range submatches(`src: (\S+)`, text) {
		isBuilt := strings.HasPrefix(source, "bin/")
		if found, _ := filepath.Glob(filepath.Join("../..", source)); len(found) == 0 && !isBuilt {
			t.Errorf("%s is to be packed, and does not exist", source)
		}
	}
}
