package files_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools"
)

func TestListAndSearch(t *testing.T) {
	dir := tooltest.Tree{
		".git/info/exclude": "local\n", ".gitignore": "\uFEFF*.log\r\n/build/\r\n", "local": "hit", "a.log": "hit", "build/a.go": "hit",
		"a.go": "miss\nhit\n", "binary": "hit\x00", "src/.gitignore": "!keep.log", "src/keep.log": "hit", "src/drop.log": "hit",
		"src/build/a.go": "HIT", "src/min.js": strings.Repeat("x", 100_000) + "needle" + strings.Repeat("y", 1000),
	}.Create(t, t.TempDir())
	set := fileTools(t, dir, tools.Policy{})
	const src = "src/.gitignore\nsrc/keep.log\nsrc/min.js\nsrc/build/a.go\n"
	for pattern, want := range map[string]string{
		"": ".gitignore\na.go\nbinary\n" + src, "src": src, "./src/": src, dir + "/src/**": src,
		"*.go": "a.go\nsrc/build/a.go\n", "a.go": "a.go\nsrc/build/a.go\n", "./*.go": "a.go\n", "src/*.{js,log}": "src/keep.log\nsrc/min.js\n",
	} {
		tooltest.ExpectText(t, tooltest.Call(t, set, "list_files", "pattern", pattern), want)
	}
	tooltest.Expect(t, tooltest.Call(t, set, "list_files", "pattern", ".git/*"), "", "no files match")
	tooltest.Expect(t, tooltest.Call(t, set, "list_files", "pattern", "a["), tools.CodeInvalidInput, "not a valid glob")
	tooltest.ExpectText(t, tooltest.Call(t, fileTools(t, filepath.Join(dir, "src"), tools.Policy{}), "list_files"), strings.ReplaceAll(src, "src/", ""))

	tooltest.ExpectText(t, tooltest.Call(t, set, "search_files", "pattern", "hit"), "a.go:2:hit\nsrc/keep.log:1:hit\n")
	tooltest.ExpectText(t, tooltest.Call(t, set, "search_files", "pattern", "(?i)hit", "glob", "*.go"), "a.go:2:hit\nsrc/build/a.go:1:HIT\n")
	tooltest.ExpectText(t, tooltest.Call(t, set, "search_files", "pattern", "needle"), "src/min.js:1:[...]"+strings.Repeat("x", 194)+"needle"+strings.Repeat("y", 200)+"[...]\n")
	tooltest.Expect(t, tooltest.Call(t, set, "search_files", "pattern", "f("), tools.CodeInvalidInput, "backslash")
	tooltest.Expect(t, tooltest.Call(t, set, "search_files", "pattern", strings.Repeat("a", 4001)), tools.CodeInvalidInput, "4000 bytes")
}

func TestListToADepth(t *testing.T) {
	set := fileTools(t, tooltest.Tree{"a.go": "", "src/b.go": "", "src/deep/c.go": "", "src/deep/er/d.go": ""}.Create(t, t.TempDir()), tools.Policy{})
	tooltest.ExpectText(t, tooltest.Call(t, set, "list_files", "depth", 1), "a.go\nsrc/\n")
	tooltest.ExpectText(t, tooltest.Call(t, set, "list_files", "depth", 2), "a.go\nsrc/b.go\nsrc/deep/\n")
	tooltest.ExpectText(t, tooltest.Call(t, set, "list_files", "depth", 1, "pattern", "src/deep"), "src/deep/c.go\nsrc/deep/er/\n")
	tooltest.ExpectText(t, tooltest.Call(t, set, "list_files", "depth", 2, "pattern", "*.go"), "a.go\nsrc/b.go\n")
}

func TestSearchWithContext(t *testing.T) {
	set := fileTools(t, tooltest.Tree{"a": "hit\r\n2\r\nhit\r\n4\r\n5\r\n6\r\nhit", "b": "1\n2\nhit\n4\n5\n"}.Create(t, t.TempDir()), tools.Policy{})
	tooltest.ExpectText(t, tooltest.Call(t, set, "search_files", "pattern", "hit", "context", 1),
		"a:1:hit\na-2-2\na:3:hit\na-4-4\n--\na-6-6\na:7:hit\n--\nb-2-2\nb:3:hit\nb-4-4\n")
	tooltest.ExpectText(t, tooltest.Call(t, set, "search_files", "pattern", "hit", "glob", "b", "context", math.MaxInt), "b-1-1\nb-2-2\nb:3:hit\nb-4-4\nb-5-5\n")
}

func TestNamedPathsAreLiteralAndNotIgnored(t *testing.T) {
	set := fileTools(t, tooltest.Tree{
		".gitignore": "*.log\nbuild/", "ci.log": "hit", "build/sub/a.txt": "hit", "build/b.log": "hit",
		"app/[id]/page.tsx": "hit", "app/i/page.tsx": "hit", "app/[slug].ts": "hit", "{{name}}/a": "hit", "a[": "hit",
	}.Create(t, t.TempDir()), tools.Policy{})
	for pattern, want := range map[string]string{
		"app/[id]": "app/[id]/page.tsx", "app/[id]/page.tsx": "app/[id]/page.tsx", "app/[id]/*.{ts,tsx}": "app/[id]/page.tsx",
		"app/[a-z]/*": "app/i/page.tsx", "[slug].ts": "app/[slug].ts", "{{name}}": "{{name}}/a", "a[": "a[",
		"ci.log": "ci.log", "build": "build/sub/a.txt", "build/**/*.txt": "build/sub/a.txt", "build/b.log": "build/b.log",
	} {
		tooltest.ExpectText(t, tooltest.Call(t, set, "list_files", "pattern", pattern), want+"\n")
		tooltest.ExpectText(t, tooltest.Call(t, set, "search_files", "pattern", "hit", "glob", pattern), want+":1:hit\n")
	}
	tooltest.Expect(t, tooltest.Call(t, set, "list_files", "pattern", "*.log"), "", "no files match")
}

func TestListAndSearchSayWhenTheyStop(t *testing.T) {
	tree := tooltest.Tree{"z/last": "hit"}
	for i := range 400 {
		tree[fmt.Sprintf("d/%03d%s", i, strings.Repeat("n", 100))] = "hit"
	}
	set := fileTools(t, tree.Create(t, t.TempDir()), tools.Policy{})
	listed := tooltest.Call(t, set, "list_files")
	tooltest.Expect(t, listed, "", fmt.Sprintf("[%d more files not shown; narrow the pattern. They are in: d z]", len(tree)-strings.Count(listed.Text, "n\n")))
	found := tooltest.Call(t, set, "search_files", "pattern", "hit")
	tooltest.Expect(t, found, "", "[stopped here")
	lines, _, _ := strings.Cut(found.Text, "\n[")
	for i, line := range strings.Split(lines, "\n") {
		if !strings.HasPrefix(line, fmt.Sprintf("d/%03d", i)) {
			t.Fatalf("line %d is %q", i, line)
		}
	}
}

func TestListingAgreesWithGit(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip(err)
	}
	for seed := range uint64(25) {
		random := rand.New(rand.NewPCG(seed, 0))
		pick := func(options ...string) string { return options[random.IntN(len(options))] }
		folder := func() string { return pick("", "a/", "b/", "a.d/") + pick("", "a/", "b/") + pick("", "", "c/") }
		patterns := func() (text string) {
			for range 4 {
				text += pick("", "", "!") + pick("", "", "/", "**/", "a/", "*/", "a/**/") +
					pick("a", "b", "c", "x", "*.o", "*", "**", "x*", "?.c", "[xy].[!o]", "[[:digit:]]", "{x,y}", `\#h`, "#h", `s\ `, "*.d") +
					pick("", "", "", "/", "/**", "/*", " ") + "\n"
			}
			return text
		}
		tree := tooltest.Tree{".git/info/exclude": patterns(), ".git/HEAD": "ref: refs/heads/main", ".git/objects/x": "", ".git/refs/x": ""}
		for range 3 {
			tree[folder()+".gitignore"] = patterns()
		}
		for range 60 {
			tree[folder()+pick("x", "x.o", "y.c", "x.c", "1", "{x,y}", "#h", "s ")] = ""
		}
		git := exec.Command("git", "ls-files", "-z", "--others", "--exclude-standard")
		git.Dir = tree.Create(t, t.TempDir())
		git.Env = []string{"GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_GLOBAL=" + os.DevNull}
		out, err := git.Output()
		tooltest.Must(t, err)
		want := strings.FieldsFunc(string(out), func(r rune) bool { return r == 0 })
		got := slices.DeleteFunc(strings.Split(tooltest.Call(t, fileTools(t, git.Dir, tools.Policy{}), "list_files").Text, "\n"),
			func(line string) bool { return line == "" || line[0] == '[' })
		slices.Sort(got)
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("seed %d (-git +ours):\n%s", seed, diff)
		}
	}
}

// BenchmarkSearch searches 10,000 files of 8 KB, beside ripgrep if it is installed.
func BenchmarkSearch(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	words := strings.Fields("func return if err != nil { } for range := ctx context.Context Reader buffer // the of handler request 42 (x) Timeout")
	tree := tooltest.Tree{".git/HEAD": "", ".gitignore": "*.o\n/build/\nnode_modules\n"}
	for i := range 10_000 {
		var text strings.Builder
		for text.Len() < 8000 {
			text.WriteString(words[random.IntN(len(words))] + string("       \n"[random.IntN(8)]))
		}
		if i%200 == 0 {
			text.WriteString("\nfunc RetryAfter(555-0100) ERRNO\n")
		}
		tree[fmt.Sprintf("m%d/p%d/f%d.go", i/500, i/20, i)] = text.String()
	}
	dir := tree.Create(b, b.TempDir())
	set := fileTools(b, dir, tools.Policy{})
	for _, c := range [][2]string{
		{"literal", "RetryAfter"}, {"folded", "(?i)retryafter"}, {"regex", `func \w+After\(`}, {"alternatives", "ERRNO|FIXME|Unreachable"}, {"classes", `[A-Z]{5}`},
	} {
		b.Run(c[0]+"/agentctl", func(b *testing.B) {
			for b.Loop() {
				if found := tooltest.Call(b, set, "search_files", "pattern", c[1]); strings.Count(found.Text, "\n") != 50 {
					b.Fatal(found)
				}
			}
		})
		b.Run(c[0]+"/ripgrep", func(b *testing.B) {
			if _, err := exec.LookPath("rg"); err != nil {
				b.Skip(err)
			}
			for b.Loop() {
				_, err := exec.Command("rg", "--no-config", "-n", c[1], dir).Output()
				tooltest.Must(b, err)
			}
		})
	}
}
