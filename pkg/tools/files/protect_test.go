package files_test

import (
	"testing"

	"agentctl/pkg/internal/tooltest"
	"agentctl/pkg/tools"
)

func TestProtectedPathsAreRefused(t *testing.T) {
	dir := tooltest.Tree{
		".git/hooks": "-> ../hooks", "hooks/pre-commit": "p", "git": "-> .git",
		"p/a_test.go": "t", "p/b_test.go": "-> ../one", "alias": "-> p/a_test.go", "spec": "-> store", "store/s": "s",
	}.Create(t, t.TempDir())
	set := fileTools(t, dir, tools.Policy{}, "**/*_test.go", "golden/", "spec/*")
	for _, name := range []string{
		".git/HEAD", ".GIT/config", "git/new", "p/.git", "p/.git/config", "hooks/new",
		"p/a_test.go", "P/A_TEST.GO", "new_test.go", "alias", "p/b_test.go", "golden/deep/new", "store/s",
	} {
		tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", name, "content", ""), tools.CodeDenied, name)
		tooltest.Expect(t, tooltest.Call(t, set, "edit_file", "path", name, "old", "t", "new", ""), tools.CodeDenied, name)
		if name != "alias" { // a link of that name is no test
			tooltest.Expect(t, tooltest.Call(t, set, "delete_file", "path", name), tools.CodeDenied, name)
			tooltest.Expect(t, tooltest.Call(t, set, "move_file", "from", name, "to", "free"), tools.CodeDenied, name)
			tooltest.Expect(t, tooltest.Call(t, set, "move_file", "from", "free", "to", name), tools.CodeDenied, name)
		}
	}
	tooltest.Expect(t, tooltest.Call(t, set, "move_file", "from", "p", "to", "q"), tools.CodeDenied, "p/a_test.go")
	for _, name := range []string{"p/a.go", ".gitignore", ".github/x"} {
		tooltest.Expect(t, tooltest.Call(t, set, "write_file", "path", name, "content", ""), "", name)
	}
}

func TestProtectedNamesWithBrackets(t *testing.T) {
	for pattern, name := range map[string]string{
		"app/[id]": "app/[id]/a.ts", "app/[id]/*.{js,ts}": "app/[id]/a.ts", "[id].ts": "app/[id].ts", "{{name}}/*": "{{name}}/a",
	} {
		dir := tooltest.Tree{name: "x"}.Create(t, t.TempDir())
		tooltest.Expect(t, tooltest.Call(t, fileTools(t, dir, tools.Policy{}, pattern), "write_file", "path", name, "content", ""), tools.CodeDenied, "protected")
	}
}
