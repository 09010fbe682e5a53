package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// page returns a file of the project.
func page(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("../..", path))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// submatches returns the first group of each match.
func submatches(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	return found
}

func codeBlocks(text, language string) string {
	return strings.Join(submatches("(?ms)^```"+language+"\n(.*?)^```$", text), "")
}

func prose(text string) string {
	return regexp.MustCompile("(?ms)^```.*?^```$").ReplaceAllString(text, "")
}

func manualPages() (paths []string) {
	files, _ := filepath.Glob("../../docs/*.md")
	for _, file := range files {
		paths = append(paths, "docs/"+filepath.Base(file))
	}
	return paths
}

func TestLinksResolve(t *testing.T) {
	packed := []string{"README.md", "CHANGELOG.md", "docs", "examples"} // by .goreleaser.yaml
	paths := []string{"README.md", "CHANGELOG.md", "examples/README.md"}
	for _, path := range manualPages() {
		paths = append(paths, path)
		if _, table, _ := strings.Cut(page(t, "README.md"), "\n## Manual\n"); !strings.Contains(table, "("+path+")") {
			t.Errorf("the README's table lacks %s", path)
		}
	}
	for _, path := range paths {
		for _, link := range submatches(`\]\(([^):]+)\)`, prose(page(t, path))) {
			file, anchor, _ := strings.Cut(link, "#")
			target := path
			if file != "" {
				target = filepath.Join(filepath.Dir(path), file)
			}
			if _, err := os.Stat(filepath.Join("../..", target)); err != nil || anchor != "" && !slices.Contains(anchors(page(t, target)), anchor) {
				t.Errorf("%s: %s leads nowhere", path, link)
			}
			if top, _, _ := strings.Cut(filepath.ToSlash(target), "/"); !slices.Contains(packed, top) {
				t.Errorf("%s: %s is not in what `make dist` packs; name it without a link", path, link)
			}
		}
	}
}

// anchors names a page's headings as GitHub does.
func anchors(text string) (names []string) {
	dropped := regexp.MustCompile(`[^\w -]`)
	for _, heading := range submatches(`(?m)^#+ (.*)$`, prose(text)) {
		names = append(names, strings.ReplaceAll(dropped.ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return names
}

func TestTheManualStaysShort(t *testing.T) {
	const mostInGuide, mostInAll = 2_500, 20_000
	if words := len(strings.Fields(page(t, "docs/guide.md"))); words > mostInGuide {
		t.Errorf("the guide has %d words", words)
	}
	words := 0
	for _, path := range manualPages() {
		if text := page(t, path); !strings.Contains(text, "<!-- Generated") {
			words += len(strings.Fields(text))
		}
	}
	if words >= mostInAll {
		t.Errorf("the manual has %d words", words)
	}
}

func TestTheManualsExamplesUseRealFlags(t *testing.T) {
	reference := page(t, "docs/reference.md")
	for _, path := range manualPages() {
		examples := strings.ReplaceAll(codeBlocks(page(t, path), "sh"), "\\\n", " ")
		for _, command := range submatches(`(?m)agentctl ([^|\n]*)`, examples) {
			for _, flag := range submatches(` (--[a-z-]+)`, command) {
				if !regexp.MustCompile(flag + "[ `]").MatchString(reference) {
					t.Errorf("%s: there is no %s", path, flag)
				}
			}
		}
	}
}

func TestTheGoAPIsProgramCompiles(t *testing.T) {
	program := filepath.Join(t.TempDir(), "main.go")
	if err := os.WriteFile(program, []byte(codeBlocks(page(t, "docs/go-api.md"), "go")), 0o600); err != nil {
		t.Fatal(err)
	}
	if output, err := exec.Command("go", "build", "-o", os.DevNull, program).CombinedOutput(); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}

// `readme PART [READY]` runs the README's next agentctl command, which must hold PART.
// With READY it is a server, which is stopped once it has said that. `readme` checks that none is left.
func runReadme(ts *testscript.TestScript, _ bool, args []string) {
	done, _ := strconv.Atoi(ts.Getenv("README_DONE"))
	ts.Setenv("README_DONE", strconv.Itoa(done+1))
	left := submatches(`(?m)^([^#\n]*agentctl .*)$`, codeBlocks(readme(ts), "sh"))[done:]
	switch {
	case len(args) == 0 && len(left) == 0:
	case len(args) == 0 || len(left) == 0 || !strings.Contains(left[0], args[0]):
		ts.Fatalf("the README goes on with %q", left)
	case len(args) == 1:
		ts.Check(ts.Exec("bash", "-o", "pipefail", "-c", left[0]))
	default:
		// The server's pid comes first, and grep stops it at the line that it waits for.
		ts.Check(ts.Exec("bash", "-c", `{ echo $BASHPID; exec `+left[0]+"\n"+`} 2>&1 | { read -r pid; timeout 30 grep -qF "$0"; found=$?; kill $pid; exit $found; }`, args[1]))
	}
}

// `shown LANGUAGE` checks that stdout has the lines of the README's blocks of that language, in order.
func checkShown(ts *testscript.TestScript, _ bool, args []string) {
	shown, rest := codeBlocks(readme(ts), args[0]), ts.ReadFile("stdout")
	for line := range strings.SplitSeq(strings.TrimSpace(shown), "\n") {
		var found bool
		if _, rest, found = strings.Cut(rest, strings.TrimSuffix(line, "…")); !found || shown == "" {
			ts.Fatalf("the README shows %q, which was not printed", line)
		}
	}
}

func readme(ts *testscript.TestScript) string {
	return ts.ReadFile(filepath.Join(ts.Getenv("PROJECT"), "README.md"))
}
