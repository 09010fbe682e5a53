package instructions_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"

	"agentctl/pkg/agent"
	"agentctl/pkg/instructions"
	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
	"agentctl/pkg/tools"
)

var deny = []string{"read_file(*.key)", "read_*(private/**)", "write_file(*.md)"}

func load(t testing.TB, dir string, skills ...string) (agent.Instructions, tooltest.Set) {
	t.Helper()
	w := tooltest.Open(t, dir)
	found, err := instructions.Sources{Repository: true, Skills: skills, Deny: deny}.Load(w)
	tooltest.Must(t, err)
	return found, tooltest.NewSet(t, w, tools.Policy{Deny: deny}, found.Tools...)
}

func skill(name string) string {
	return fmt.Sprintf("---\nname: %s\ndescription: About %[1]s\n---\n\nBody of %[1]s\n", name)
}

func expectInOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is not in its place in %.2000s", part, text)
		}
	}
}

func TestFilesFromTheTopDown(t *testing.T) {
	top := tooltest.Tree{
		"AGENTS.md": "ABOVE", "repo/.git/HEAD": "", "repo/AGENTS.md": "-> CLAUDE.md", "repo/CLAUDE.md": "\uFEFFtop\r\nrule\r\n", "repo/other/AGENTS.md": "BESIDE",
		"repo/a/AGENTS.md": " \n", "repo/a/b/AGENTS.md": "\xff\xfen\x00e\x00a\x00r\x00", "repo/a/b/c/AGENTS.md": "BELOW", "repo/.claude": "a file",
	}.Create(t, t.TempDir())
	found, _ := load(t, top+"/repo/a/b")
	expectInOrder(t, found.Text, "\ntop\nrule\n</", "\nnear\n</")
	if found.Text = ""; !cmp.Equal(found, agent.Instructions{Files: []string{"../../AGENTS.md", "AGENTS.md"}}) {
		t.Errorf("got %+v", found)
	}
}

func TestLinksStayInTheRepository(t *testing.T) {
	for _, target := range []string{"../out/x/SKILL.md", ".env", ".git/config"} {
		top := tooltest.Tree{
			"out/x/SKILL.md": skill("x"), "repo/.env": skill("x"), "repo/.git/config": skill("x"), "repo/AGENTS.md": "-> " + target,
			"repo/.agents/skills/a/SKILL.md": "-> ../../../" + target, "repo/.agents/skills/b": "-> ../../../out/x", "repo/.claude/skills": "-> ../../out",
		}.Create(t, t.TempDir())
		if found, _ := load(t, top+"/repo"); found.Text != "" || len(found.Warnings) != 4 {
			t.Errorf("%s: got %+v", target, found)
		}
	}
}

func TestSizeIsLimited(t *testing.T) {
	tree := tooltest.Tree{".git/HEAD": "", "AGENTS.md": "far" + strings.Repeat("é", 1<<20), "sub/AGENTS.md": "near"}
	for i := range 20 {
		tree[fmt.Sprintf(".agents/skills/s%02d/SKILL.md", i)] = "---\ndescription: " + strings.Repeat("d", 5000) + "\n---\n" + strings.Repeat("b", 100_000) + "END"
	}
	found, set := load(t, tree.Create(t, t.TempDir())+"/sub")
	expectInOrder(t, found.Text, "far", "[the rest is cut]", "near", "- s00: ", "- s19: ")
	expectInOrder(t, strings.Join(found.Warnings, "\n"), "../AGENTS.md is cut", "the descriptions of 20 skills are cut")
	if len(found.Text) > 49<<10 || !utf8.ValidString(found.Text) {
		t.Errorf("the text has %d bytes, or is not UTF-8", len(found.Text))
	}
	tooltest.Expect(t, tooltest.Call(t, set, "read_skill", "name", "s00"), "", `[page 1 of 4; read on with "page": 2]`)
	tooltest.Expect(t, tooltest.Call(t, set, "read_skill", "name", "s00", "page", 4), "", "bEND\n</skill>")
	tooltest.Expect(t, tooltest.Call(t, set, "read_skill", "name", "s00", "page", 5), "invalid_input", "the last page is 4")
}

func TestOtherToolsInstructions(t *testing.T) {
	tree := tooltest.Tree{
		"out.md": "Outside", "repo/.git/HEAD": "", "repo/CLAUDE.md": "Top. See @docs/style.md, and ask @alice.\n@../out.md\n@gone.md\n```\n@docs/code.md\n```",
		"repo/docs/style.md": "Style\n- @deep.txt\n@../CLAUDE.md", "repo/docs/deep.txt": "Deep", "repo/docs/code.md": "Quoted",
		"repo/sub/AGENTS.md": "Near", "repo/sub/CLAUDE.md": "Overruled",
		"repo/.agents/skills/.curated/release/tag/SKILL.md": skill("tag"), "repo/.agents/skills/loop": "-> .",
	}
	found, _ := load(t, tree.Create(t, t.TempDir())+"/repo/sub")
	want := "../CLAUDE.md ../docs/style.md ../docs/deep.txt AGENTS.md ../.agents/skills/.curated/release/tag/SKILL.md"
	if got := strings.Join(found.Files, " "); got != want {
		t.Errorf("loaded %s, want %s", got, want)
	}
	expectInOrder(t, found.Text, "Top", "Style", "Deep", "Near", "- tag: ")
	expectInOrder(t, strings.Join(found.Warnings, "\n"), "out.md is left out", "@gone.md of ../CLAUDE.md is left out")
	if len(found.Warnings) != 3 { // the third is of sub/CLAUDE.md
		t.Errorf("the warnings are %q", found.Warnings)
	}
}

func TestFormsOfImport(t *testing.T) {
	for _, c := range []struct{ text, imported, warning string }{
		{text: "````md\n```\n@a.md\n````\n@b.md", imported: "b.md"},
		{text: "~~~\n```\n@a.md\n~~~\n@b.md", imported: "b.md"},
		{text: "- ```sh\n  ```sh\n  @a.md\n  ```\n@b.md", imported: "b.md"},
		{text: "```go test``` runs `cat @a.md`, says @b.md", imported: "b.md"},
		{text: "@./c d.md", imported: "c d.md"},
		{text: `See @c\ d.md now`, imported: "c d.md"},
		{text: `"@a.md" and _@b.md_`, imported: "a.md b.md"},
		{text: "Read:@a.md#part,@b.md.", imported: "a.md b.md"},
		{text: "参照@a.md。@b.mdを読む", imported: "a.md b.md"},
		{text: "See @package.json for commands", imported: "package.json"},
		{text: "Ask @docs, me@a.md or @alice of b.md; use @types/node and @/lib\n@Override\n@ a.md"},
		{text: "See _@gone.md#part_", warning: "@gone.md of AGENTS.md is left out: there is no such file"},
		{text: "@a.md.bak", warning: "@a.md.bak of"},
		{text: "See @./gone.", warning: "@./gone of"},
		{text: "See @~/notes", warning: "outside the repository"},
		{text: "@docs", warning: "it is a folder"},
	} {
		tree := tooltest.Tree{"AGENTS.md": c.text, "a.md": "A", "b.md": "B", "c d.md": "C", "package.json": "{}", "docs/x": ""}
		found, _ := load(t, tree.Create(t, t.TempDir()))
		imported, warnings := strings.Join(found.Files[1:], " "), strings.Join(found.Warnings, "\n")
		if imported != c.imported || !strings.Contains(warnings, c.warning) || c.warning == "" && warnings != "" {
			t.Errorf("%q imports %q, with the warnings %q", c.text, imported, warnings)
		}
	}
}

func TestDeniedFilesAreLeftOut(t *testing.T) {
	top := tooltest.Tree{
		".git/HEAD": "", "AGENTS.md": "@top.key\n@ws/private/a.md", "top.key": "DENIED",
		"ws/AGENTS.md": "-> private/a.md", "ws/CLAUDE.md": "@private/a.md\n@link.md\n@open.md",
		"ws/private/a.md": "DENIED", "ws/link.md": "-> private/a.md", "ws/open.md": "Open",
		"ws/private/s/SKILL.md": skill("DENIED"), "ws/.agents/skills/s": "-> ../../private/s",
	}.Create(t, t.TempDir())
	found, _ := load(t, top+"/ws")
	expectInOrder(t, found.Text, "Open")
	if strings.Contains(found.Text, "DENIED") || strings.Count(strings.Join(found.Warnings, "\n"), "denied by the rule") != 6 {
		t.Errorf("got %+v", found)
	}
}

func TestFilesThatArePassedOverAreNamed(t *testing.T) {
	for _, c := range []struct {
		tree  tooltest.Tree
		named string
	}{
		{tooltest.Tree{"AGENTS.md": "A", "CLAUDE.md": "@AGENTS.md\nMore"}, ": CLAUDE.md;"},
		{tooltest.Tree{"CLAUDE.md": "A", ".claude/CLAUDE.md": "B", "CLAUDE.local.md": "C"}, ": .claude/CLAUDE.md, CLAUDE.local.md;"},
		{tooltest.Tree{".claude/rules/go/a.md": "A"}, ": .claude/rules/go/a.md;"},
		{tooltest.Tree{"AGENTS.md": "A", "CLAUDE.md": "@AGENTS.md", ".claude/CLAUDE.md": "-> ../AGENTS.md"}, ""},
		{tooltest.Tree{".claude/rules": "-> ../.."}, ".claude/rules is left out: it leads out"},
		{tooltest.Tree{"AGENTS.md": "@CLAUDE.md", "CLAUDE.md": "B"}, ""},
	} {
		found, _ := load(t, c.tree.Create(t, t.TempDir()))
		if warnings := strings.Join(found.Warnings, "\n"); !strings.Contains(warnings, c.named) || c.named == "" && warnings != "" {
			t.Errorf("%v: the warnings are %q", c.tree, warnings)
		}
	}
}

func TestEverySkillIsOfferedOrNamed(t *testing.T) {
	dir := tooltest.Tree{
		"1/2/3/4/5/deep/SKILL.md": skill("deep"), strings.Repeat("9/", 13) + "SKILL.md": skill("lost"),
		"lower/skill.md": skill("lower"), "lower/inner/SKILL.md": skill("inner"),
		"x/h/SKILL.md": skill("h"), "y/h/SKILL.md": skill("h") + "Second", "z/h/SKILL.md": skill("h"),
	}.Create(t, t.TempDir())
	found, set := load(t, t.TempDir(), dir)
	expectInOrder(t, found.Text, "- deep: ", "- lower: ", "- inner: ", "- h: ", "- y/h: ")
	expectInOrder(t, strings.Join(found.Warnings, "\n"), "9/9 is left out: skills are looked for only 12 folders down")
	tooltest.Expect(t, tooltest.Call(t, set, "read_skill", "name", "y/h"), "", "Second")
	if len(found.Files) != 5 || len(found.Warnings) != 1 {
		t.Errorf("got %+v", found)
	}
}

func FuzzImports(f *testing.F) {
	f.Add("````\n```\n````\n`@a` _@b\\ c.md_ @ @\xff @private/a.md#x")
	dir := tooltest.Tree{"private/a.md": "DENIED"}.Create(f, f.TempDir())
	f.Fuzz(func(t *testing.T, text string) {
		tooltest.Must(t, os.WriteFile(filepath.Join(dir, "AGENTS.md"), []byte(text), 0o666))
		if found, _ := load(t, dir); len(found.Files) > 1 {
			t.Errorf("loaded %q", found.Files)
		}
	})
}

func TestSkills(t *testing.T) {
	top := tooltest.Tree{
		"ws/.agents/skills/pdf/SKILL.md": skill("pdf"), "ws/.agents/skills/pdf/refs/forms.md": "Forms", "ws/.agents/skills/pdf/a.key": "", "ws/.agents/skills/README.md": "",
		"ws/.claude/skills/pdf":            "-> ../../.agents/skills/pdf",
		"ws/.claude/skills/colon/SKILL.md": "\uFEFF---\r\ndescription: Use when: asked\r\nlicense: MIT\r\n---\r\nBody",
		"ws/.claude/skills/mine/SKILL.md":  "---\ndescription: Overruled\n---",
		"ws/.claude/skills/ship/SKILL.md":  "---\ndescription: Deploys\ndisable-model-invocation: true\n---",
		"ws/.claude/skills/bare/SKILL.md":  "No front matter",
		"ws/outside":                       "", "named/mine/SKILL.md": skill("mine"), "one/SKILL.md": skill("one"),
	}.Create(t, t.TempDir())
	found, set := load(t, top+"/ws", top+"/named", top+"/one")
	_, catalog, _ := strings.Cut(found.Text, "\n")
	if diff := cmp.Diff("- mine: About mine\n- one: About one\n- pdf: About pdf\n- colon: Use when: asked", catalog); diff != "" {
		t.Error(diff)
	}
	expectInOrder(t, strings.Join(found.Warnings, "\n"), ".claude/skills/bare/SKILL.md is left out: it has no front matter",
		".claude/skills/mine/SKILL.md is left out: ", "named/mine/SKILL.md has the same name")

	read := func(name, file string) tools.Result {
		return tooltest.Call(t, set, "read_skill", "name", name, "file", file)
	}
	tooltest.ExpectText(t, read("pdf", ""), "<skill name=\"pdf\" folder=\".agents/skills/pdf\">\nBody of pdf\n</skill>")
	tooltest.Expect(t, read("mine", ""), "", top+"/named/mine")
	tooltest.ExpectText(t, read("pdf", "refs/forms.md"), "Forms")
	tooltest.Expect(t, read("pdf", "../../../outside"), tools.CodeFailed, "leads out")
	tooltest.Expect(t, read("pdf", "a.key"), tools.CodeDenied, "*.key")
	tooltest.Expect(t, read("pfd", ""), tools.CodeInvalidInput, `did you mean "pdf"`)
}

func TestInstructionsSurviveCompaction(t *testing.T) {
	dir := tooltest.Tree{"AGENTS.md": "Use tabs", ".agents/skills/pdf/SKILL.md": skill("pdf")}.Create(t, t.TempDir())
	overflow := llmtest.Fail(llm.Errorf(llm.CodeContextOverflow, "too long"))
	script := llmtest.Script(
		llmtest.Call("read_skill", `{"name":"pdf"}`), llmtest.Call("calculator", `{"expression":"9^4000"}`), overflow, llmtest.Say("First summary"),
		llmtest.Call("calculator", `{"expression":"8^4000"}`), overflow, llmtest.Say("Second summary"), llmtest.Say("done"),
	)
	a, err := agent.New(agent.Config{Model: script.Model(), Tools: []tools.Tool{tools.Calculator()}, Instructions: instructions.Sources{Repository: true}.Load})
	tooltest.Must(t, err)
	_, err = a.Run(t.Context(), agent.Task{Text: "go", Workspace: tooltest.Open(t, dir)})
	tooltest.Must(t, err)
	last := script.Requests()[7]
	expectInOrder(t, last.System+last.Messages[1].Text, "Use tabs", "- pdf: About pdf", "Second summary", "Body of pdf")
}

func FuzzSkill(f *testing.F) {
	for _, seed := range []string{skill("a"), "---\ndescription: a: b\n c\n---", "---\nname: &a [*a]\ndescription: |\n a\n b\n---\n"} {
		f.Add(seed)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		tooltest.Must(t, os.MkdirAll(filepath.Join(dir, ".agents/skills/a"), 0o777))
		tooltest.Must(t, os.WriteFile(filepath.Join(dir, ".agents/skills/a/SKILL.md"), []byte(text), 0o666))
		found, _ := load(t, dir)
		if strings.Count(found.Text, "\n") != len(found.Files) || len(found.Text) > 5000 || !utf8.ValidString(found.Text) {
			t.Errorf("the list is %q", found.Text)
		}
	})
}
