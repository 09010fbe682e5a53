package files_test

import (
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools"
)

func TestMoveAndDelete(t *testing.T) {
	top := tooltest.Tree{"out": "outside", "ws/a": "a", "ws/b": "b", "ws/d/c": "c", "ws/link": "-> b", "ws/away": "-> ../out", "ws/up": "-> .."}.Create(t, t.TempDir())
	set := fileTools(t, top+"/ws", tools.Policy{})
	move := func(from, to string) tools.Result { return tooltest.Call(t, set, "move_file", "from", from, "to", to) }
	remove := func(name string) tools.Result { return tooltest.Call(t, set, "delete_file", "path", name) }

	tooltest.Expect(t, move("a", "b"), tools.CodeFailed, "b exists")
	tooltest.Expect(t, move("d", "d/e"), tools.CodeFailed, "inside it")
	tooltest.Expect(t, move("missing", "x/y"), tools.CodeFailed, "does not exist")
	tooltest.Expect(t, remove("d"), tools.CodeFailed, "not empty")
	tooltest.Expect(t, remove("."), tools.CodeInvalidInput, "inside")
	for _, name := range []string{"../out", "up/out", top + "/out", top + "/ws"} {
		tooltest.Expect(t, remove(name), tools.CodeDenied, "outside")
		tooltest.Expect(t, move(name, "x"), tools.CodeDenied, "outside")
		tooltest.Expect(t, move("a", name), tools.CodeDenied, "outside")
	}

	tooltest.ExpectText(t, move("a", "d/"), "moved a to d/a")
	tooltest.ExpectText(t, move("d", "new/e"), "moved d to new/e")
	for _, name := range []string{"link", "away", "up", "new/e/c"} {
		tooltest.ExpectText(t, remove(name), "deleted "+name)
	}
	tooltest.ExpectText(t, tooltest.Call(t, set, "list_files"), "b\nnew/e/a\n")
	tooltest.ExpectFile(t, top, "out", "outside")
}

func TestRulesBindMoveAndDelete(t *testing.T) {
	for _, c := range []struct {
		policy       tools.Policy
		move, remove tools.Code
	}{
		{tools.Policy{Deny: []string{"write_file"}}, tools.CodeDenied, tools.CodeDenied},
		{tools.Policy{Deny: []string{"write_file(*.go)"}}, tools.CodeDenied, tools.CodeDenied},
		{tools.Policy{Deny: []string{"edit_file(*.go)"}}, tools.CodeDenied, tools.CodeDenied},
		{tools.Policy{Deny: []string{"delete_file(*.go)"}}, tools.CodeDenied, tools.CodeDenied},
		{tools.Policy{Deny: []string{"read_file(*.go)"}}, tools.CodeDenied, ""},
		{tools.Policy{Deny: []string{"move_file(lib)"}}, tools.CodeDenied, ""},
		{tools.Policy{Deny: []string{"delete_file"}}, "", tools.CodeDenied},
		{tools.Policy{Allow: []string{"write_file(lib/**)"}}, tools.CodeDenied, tools.CodeDenied},
		{tools.Policy{Allow: []string{"write_file(src/**)"}}, tools.CodeDenied, ""},
		{tools.Policy{Allow: []string{"write_file({src,lib}/**)"}}, "", ""},
	} {
		fresh := func() tooltest.Set {
			return fileTools(t, tooltest.Tree{"src/a.go": ""}.Create(t, t.TempDir()), c.policy)
		}
		moved, removed := tooltest.Call(t, fresh(), "move_file", "from", "src", "to", "lib"), tooltest.Call(t, fresh(), "delete_file", "path", "src/a.go")
		if moved.Code != c.move || removed.Code != c.remove {
			t.Errorf("%+v: %q, and %q", c.policy, moved.Text, removed.Text)
		}
	}
}
