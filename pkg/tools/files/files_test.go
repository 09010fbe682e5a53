package files_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
	"agentctl/pkg/tools/files"
	"agentctl/pkg/workspace"
)

func fileTools(t testing.TB, dir string, policy tools.Policy, protect ...string) tooltest.Set {
	t.Helper()
	return tooltest.NewSet(t, tooltest.Open(t, dir, protect...), policy, append(files.Readers(), files.Writers()...)...)
}

func TestRenamedToolsKeepTheirRules(t *testing.T) {
	all := append(files.Readers(), files.Writers()...)
	for i := range all {
		all[i].Name = "my_" + all[i].Name
	}
	for _, prefix := range []string{"", "my_"} {
		w := tooltest.Open(t, tooltest.Tree{"key": "hit", "door": "-> key", "fixed": "x"}.Create(t, t.TempDir()))
		set := tooltest.NewSet(t, w, tools.Policy{Deny: []string{prefix + "read_file(key)", prefix + "write_file(fixed)"}}, all...)
		tooltest.Expect(t, tooltest.Call(t, set, "my_read_file", "path", "door"), tools.CodeDenied, "read_file(key)")
		tooltest.Expect(t, tooltest.Call(t, set, "my_search_files", "pattern", "hit"), "", "1 files were not searched")
		tooltest.Expect(t, tooltest.Call(t, set, "my_edit_file", "path", "key", "old", "hit", "new", ""), tools.CodeDenied, "read_file(key)")
		tooltest.Expect(t, tooltest.Call(t, set, "my_edit_file", "path", "fixed", "old", "x", "new", ""), tools.CodeDenied, "write_file(fixed)")
	}
}

func TestToolsNeedAWorkspace(t *testing.T) {
	set := tooltest.NewSet(t, nil, tools.Policy{}, files.Readers()...)
	tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", "files.go"), tools.CodeFailed, "no workspace")
	tooltest.Expect(t, tooltest.Call(t, set, "list_files"), tools.CodeFailed, "no workspace")
}

func TestToolsCannotLeaveTheWorkspace(t *testing.T) {
	top := t.TempDir()
	tooltest.Tree{
		"secret": "s3cret", "ws/a": "inside", "ws/up": "-> ..", "ws/link": "-> ../secret", "ws/dangling": "-> ../new",
		"ws/absolute": "-> " + top + "/secret", "ws/home": "-> " + top + "/ws/a", "ws/loop": "-> loop",
	}.Create(t, top)
	set := fileTools(t, filepath.Join(top, "ws"), tools.Policy{})
	for _, name := range []string{"../secret", "x/../../secret", top + "/secret", top + "/ws2/x", "up/secret", "link", "absolute", "dangling"} {
		tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", name), tools.CodeDenied, "outside")
		tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", name, "content", "x"), tools.CodeDenied, "outside")
		tooltest.Expect(t, tooltest.Call(t, set, "edit_file", "path", name, "old", "s", "new", "x"), tools.CodeDenied, "outside")
		tooltest.Expect(t, tooltest.Call(t, set, "list_files", "pattern", name), tools.CodeDenied, "outside")
	}
	tooltest.Expect(t, tooltest.Call(t, set, "search_files", "pattern", "s3cret"), "", "no lines match")
	tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", "loop"), tools.CodeFailed, "loop")
	for _, name := range []string{"a", "./a", top + "/ws/a", "home"} {
		tooltest.ExpectText(t, tooltest.Call(t, set, "read_file", "path", name), "inside")
	}
	tooltest.ExpectFile(t, top, "secret", "s3cret")
}

func TestLinkSwappedDuringCalls(t *testing.T) {
	top := tooltest.Tree{"out/f": "s3cret", "ws/d/f": "inside", "ws/link": "-> ../out"}.Create(t, t.TempDir())
	set := fileTools(t, filepath.Join(top, "ws"), tools.Policy{})
	stop, stopped := make(chan struct{}), make(chan struct{})
	go func() {
		defer close(stopped)
		for {
			for _, move := range [][2]string{{"d", "aside"}, {"link", "d"}, {"d", "link"}, {"aside", "d"}} {
				_ = os.Rename(filepath.Join(top, "ws", move[0]), filepath.Join(top, "ws", move[1])) // a write may have made d anew
			}
			select {
			case <-stop:
				return
			default:
			}
		}
	}()
	for i := range 300 {
		if got := tooltest.Call(t, set, "read_file", "path", "d/f").Text + tooltest.Call(t, set, "search_files", "pattern", "s3").Text; strings.Contains(got, "s3cret") {
			t.Errorf("leaked: %q", got)
		}
		if i > 280 {
			tooltest.Call(t, set, "write_file", "path", "d/f", "content", "x")
		}
	}
	close(stop)
	<-stopped
	tooltest.ExpectFile(t, top, "out/f", "s3cret")
}

func TestPathRules(t *testing.T) {
	dir := tooltest.Tree{
		".env": "key=1", "alias": "-> .env", "keys/a": "key=2", "door": "-> keys", "real/b": "key=3", "vault": "-> real", "abs/c": "key=4",
		"open": "key=0", "docs/a": "x", "docs/out": "-> ../open", "docs/fixed": "x",
	}.Create(t, t.TempDir())
	set := fileTools(t, dir, tools.Policy{
		Allow: []string{"write_file(docs/**)"},
		Deny:  []string{"read_file(.env)", "read_file(keys/*)", "read_file(vault/**)", "read_file(" + dir + "/abs)", "edit_file(fixed)"},
	})
	for _, name := range []string{"./.env", "docs/../.env", dir + "/keys/a", ".ENV", "alias", "door/a", "real/b", "abs/c"} {
		tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", name), tools.CodeDenied, "by the rule read_file(")
	}
	tooltest.ExpectText(t, tooltest.Call(t, set, "search_files", "pattern", "key"), "open:1:key=0\n[4 files were not searched, because the rules deny reading them]\n")
	tooltest.Expect(t, tooltest.Call(t, set, "search_files", "pattern", "key", "glob", "door"), "", "no lines match")

	tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", "./docs/b", "content", ""), "", "created docs/b")
	tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", dir+"/docs/c", "content", ""), "", "created docs/c")
	for _, name := range []string{"open", dir + "/open", "docs/../open", "docs/out", "docs/fixed"} {
		tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", name, "content", ""), tools.CodeDenied, "")
		tooltest.Expect(t, tooltest.Call(t, set, "edit_file", "path", name, "old", "x", "new", ""), tools.CodeDenied, "")
	}
}

func TestPathRulesWithBrackets(t *testing.T) {
	dir := tooltest.Tree{"app/[id]/page": "x", "app/i/page": "x", "lib/[key]/a": "x"}.Create(t, t.TempDir())
	set := fileTools(t, dir, tools.Policy{Allow: []string{"write_file(app/[id]/)"}, Deny: []string{"read_file([key])", "edit_file"}})
	tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", "app/[id]/new", "content", ""), "", "created")
	tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", "app/i/page", "content", ""), tools.CodeDenied, "app/[id]/")
	tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", "lib/[key]/a"), tools.CodeDenied, "[key]")
	tooltest.Expect(t, tooltest.Call(t, set, "edit_file", "path", "app/[id]/page", "old", "x", "new", ""), tools.CodeDenied, "do without this tool")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }
	wide := func(text string, first, second int) (saved string) {
		for _, unit := range utf16.Encode([]rune("\uFEFF" + text)) {
			saved += string([]byte{byte(unit >> first), byte(unit >> second)})
		}
		return saved
	}
	for name, save := range map[string]func(string) string{
		"plain":    func(text string) string { return text },
		"CRLF":     crlf,
		"BOM":      func(text string) string { return "\uFEFF" + text },
		"UTF-16LE": func(text string) string { return wide(crlf(text), 0, 8) },
		"UTF-16BE": func(text string) string { return wide(text, 8, 0) },
	} {
		t.Run(name, func(t *testing.T) {
			dir := tooltest.Tree{"f": save("één\ntwo 😀\nthree\n")}.Create(t, t.TempDir())
			set := fileTools(t, dir, tools.Policy{})
			tooltest.ExpectText(t, tooltest.Call(t, set, "read_file", "path", "f"), "één\ntwo 😀\nthree\n")
			tooltest.ExpectText(t, tooltest.Call(t, set, "search_files", "pattern", "^één$|😀$"), "f:1:één\nf:2:two 😀\n")
			tooltest.ExpectText(t, tooltest.Call(t, set, "edit_file", "path", "f", "old", "\ntwo 😀\n", "new", "\n2\n2½\n"), "edited f at line 1")
			tooltest.ExpectFile(t, dir, "f", save("één\n2\n2½\nthree\n"))
			report := "replaced f"
			if strings.Contains(save("\n"), "\r") {
				report += ", keeping its CRLF line ends"
			}
			tooltest.ExpectText(t, tooltest.Call(t, set, "write_file", "path", "f", "content", "a\nb\n"), report)
			tooltest.ExpectFile(t, dir, "f", save("a\nb\n"))
		})
	}
}

func TestRead(t *testing.T) {
	set := fileTools(t, tooltest.Tree{"f": "a\nb\nc\n", "empty": "", "d/binary": "a\x00", "latin": "caf\xe9"}.Create(t, t.TempDir()), tools.Policy{})
	tooltest.ExpectText(t, tooltest.Call(t, set, "read_file", "path", "f", "offset", 2, "limit", 1), "b\n[lines 2-2 of 3 shown; continue with offset 3]")
	tooltest.ExpectText(t, tooltest.Call(t, set, "read_file", "path", "f", "offset", 3, "limit", 1), "c\n[lines 3-3 of 3 shown]")
	tooltest.ExpectText(t, tooltest.Call(t, set, "read_file", "path", "f", "offset", -2, "numbers", true), "2\tb\n3\tc\n[lines 2-3 of 3 shown]")
	tooltest.ExpectText(t, tooltest.Call(t, set, "read_file", "path", "f", "offset", math.MinInt, "limit", math.MaxInt), "a\nb\nc\n")
	tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", "d/binray"), tools.CodeFailed, `did you mean "binary"`)
	tooltest.ExpectText(t, tooltest.Call(t, set, "read_file", "path", "empty"), "[no text]")
	tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", "latin"), "", "caf\uFFFD\n[not UTF-8")
	tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", "f", "offset", 4), tools.CodeInvalidInput, "past the last line, 3")
	tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", "f", "start", 2), tools.CodeInvalidInput, "start")
	tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", "g"), tools.CodeFailed, "does not exist")
	tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", "d"), tools.CodeFailed, "folder")
	tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", "d/binary"), tools.CodeFailed, "binary file")
}

func TestPagesAddUpToTheFile(t *testing.T) {
	want := strings.Repeat("a short line\n", 4000) + strings.Repeat("long é€😀", 9000) + "\n" + strings.Repeat("end\n", 9000)
	set := fileTools(t, tooltest.Tree{"f": want}.Create(t, t.TempDir()), tools.Policy{})
	var got string
	for offset, column, pages := 1, 1, 0; pages < 20; pages++ {
		page, note, _ := strings.Cut(tooltest.Call(t, set, "read_file", "path", "f", "offset", offset, "column", column).Text, "[")
		_, next, more := strings.Cut(note, "continue with ")
		column = 1
		if n, _ := fmt.Sscanf(next, "offset %d and column %d", &offset, &column); n == 2 {
			page = strings.TrimSuffix(page, "\n")
		}
		if got += page; !more {
			break
		}
	}
	if got != want {
		t.Errorf("the pages hold %d bytes that differ from the file's %d", len(got), len(want))
	}
	tooltest.ExpectText(t, tooltest.Call(t, set, "write_file", "path", "f", "content", "all seen"), "replaced f")
}

func TestReadShowsImagesAndPDFs(t *testing.T) {
	const png = "\x89PNG\r\n\x1a\n\x00"
	set := fileTools(t, tooltest.Tree{"d/shot.txt": png, "a.pdf": "%PDF-1.4\n", "huge": png + strings.Repeat("x", 5<<20)}.Create(t, t.TempDir()), tools.Policy{})
	for name, want := range map[string]llm.File{
		"d/shot.txt": {Name: "shot.txt", MediaType: "image/png", Data: []byte(png)},
		"a.pdf":      {Name: "a.pdf", MediaType: "application/pdf", Data: []byte("%PDF-1.4\n")},
	} {
		if diff := cmp.Diff([]llm.File{want}, tooltest.Call(t, set, "read_file", "path", name).Files); diff != "" {
			t.Error(diff)
		}
	}
	tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", "huge"), tools.CodeFailed, "over 5 MiB")
}

func TestReadOutsideThroughAnOpener(t *testing.T) {
	top := tooltest.Tree{"ws/door": "-> ../cache/a", "cache/a": "cached", "cache/a.key": "", "private": ""}.Create(t, t.TempDir())
	readers := files.ReadersWith(func(_ *workspace.Workspace, name string) (*os.File, error) {
		if !strings.HasPrefix(name, top+"/cache/") {
			return nil, workspace.ErrOffLimits
		}
		return os.Open(name)
	})
	set := tooltest.NewSet(t, tooltest.Open(t, top+"/ws"), tools.Policy{Deny: []string{"read_file(*.key)"}}, readers...)
	tooltest.ExpectText(t, tooltest.Call(t, set, "read_file", "path", top+"/cache/a"), "cached")
	for _, name := range []string{top + "/private", top + "/cache/a.key", "door"} {
		tooltest.Expect(t, tooltest.Call(t, set, "read_file", "path", name), tools.CodeDenied, "")
	}
}
