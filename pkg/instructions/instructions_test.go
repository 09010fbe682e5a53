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

func load(t testing.TB, dir string, skills ...string) (agent.Instructions, tooltest.Set) {
	t.Helper()
	w := tooltest.Open(t, dir)
	found, err := instructions.Sources{Repository: true, Skills: skills}.Load(w)
	tooltest.Must(t, err)
	return found, tooltest.NewSet(t, w, tools.Policy{Deny: []string{"read_file(*.key)"}}, found.Tools...)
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
	if len(found.Warnings) != 2 {
		t.Errorf("the warnings are %q", found.Warnings)
	}
}

func TestSkills(t *testing.T) {
	top := tooltest.Tree{
		"ws/.agents/skills/pdf/SKILL.md": skill("pdf"), "ws/.agents/skills/pdf/refs/forms.md": "Forms", "ws/.agents/skills/pdf/a.key": "", "ws/.agents/skills/README.md": "",
		"ws/.claude/skills/pdf":            "-> ../../.agents/skills/pdf",
		"ws/.claude/skills/colon/SKILL.md": "\uFEFF---\r\ndescription: Use when: asked\r\nlicense: MIT\r\n---\r\nBody",
		"ws/.claude/skills/mine/SKILL.md":  "---\ndescription: Overruled\n---",
		"ws/.claude/skills/ship/SKILL.md":  "---\ndescription: Deploys\ndisable-model-invocation: true\n---",
		"ws/.claude/skills/bare/SKILL.md":  "No front matter",
		"ws/private":                       "", "named/mine/SKILL.md": skill("mine"), "one/SKILL.md": skill("one"),
	}.Create(t, t.TempDir())
	found, set := load(t, top+"/ws", top+"/named", top+"/one")
	_, catalog, _ := strings.Cut(found.Text, "\n")
	if diff := cmp.Diff("- mine: About mine\n- one: About one\n- pdf: About pdf\n- colon: Use when: asked", catalog); diff != "" {
		t.Error(diff)
	}
	expectInOrder(t, strings.Join(found.Warnings, "\n"), ".claude/skills/bare/SKILL.md is left out: it has no front matter")

	read := func(name, file string) tools.Result {
		return tooltest.Call(t, set, "read_skill", "name", name, "file", file)
	}
	tooltest.ExpectText(t, read("pdf", ""), "<skill name=\"pdf\" folder=\".agents/skills/pdf\">\nBody of pdf\n</skill>")
	tooltest.Expect(t, read("mine", ""), "", top+"/named/mine")
	tooltest.ExpectText(t, read("pdf", "refs/forms.md"), "Forms")
	tooltest.Expect(t, read("pdf", "../../../private"), tools.CodeFailed, "leads out")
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
