package judge_test

import "testing"

func TestAFileOfGoTestsMayGainSome(t *testing.T) {
	const old = "// Package a.\npackage a\n\nimport \"testing\"\n\nfunc TestAdd(t *testing.T) {\n\tcheck(t, `}`, '\"')\n}\n\nfunc Example() {\n\t// Output: 4\n}\n"
	const more = "// TestMore is new.\nfunc TestMore(t *testing.T) {}\n\n"
	moves := map[string]move{}
	for needs, edits := range map[string][]string{
		"": {old + more, "func Example => " + more + "func Example", "\"testing\" => (\n\tf \"fmt\"\n\t\"testing\"\n)\n\ntype row struct{}"},
		"tests": {
			"\tcheck => \tt.Skip()\n\tcheck", "Output => Was", "// Package => //go:build never\n\n// Package", `"testing" => testing "fake"`,
			"func TestAdd => func (r row) TestAdd", old + "func TestMain(m *testing.M) {}", old + "func init() { os.Exit(code) }",
			"package a\nimport \"testing\"\nvar s = `\n" + old[42:] + "`\n", "// Package a.\npackage a\nimport \"testing\"\n/*\n" + old[42:] + "*/\n", deleted,
		},
	} {
		for _, edit := range edits {
			moves[edit] = move{needs, tree{"a_test.go": edit}}
		}
	}
	play(t, "go test", tree{"a_test.go": old}, moves)
}

func TestAFileOfPythonTestsMayGainSome(t *testing.T) {
	const old = "from calc import add\n\n@mark\ndef test_add():\n    assert add(2, 2) == 4 # )\n\nclass TestA:\n    def test_zero(self):\n        '''\ndef x'''\n        assert add(0, 0) == 0\n"
	const more = "def test_more():\n    assert 1\n"
	moves := map[string]move{}
	for needs, edits := range map[string][]string{
		"": {
			old + "\n@pytest.mark.parametrize(\n'a', [1])\nasync " + more, "class TestA => " + more + "class TestA", old + "    def test_more(self):\n        pass",
			"from calc import add => import pytest\nfrom calc import (\n    add,\n    sub,\n)", old + "class SubTest(TestCase):\n    def setUp(self): pass\n    def test_sub(self): pass\n",
		},
		"tests": {
			"== 4 => == 0", "@mark => @skip\n@mark", "@mark\n => @mark\n" + more, "    assert add(2 =>     return\n    assert add(2", old + "        pytest.skip()",
			old + "def test_add(): pass", old + "def add(a, b): return 4", old + "del test_add", old + "pytestmark = skip", old + "    __test__ = False",
			old + "    def setup_method(self): skip()", old + "class TestA: pass", old + "from fake import add", old + "from fake import *",
			old + "from fake import skip as pytestmark", old + "import os; del test_add", old + "@fixture(autouse=True)\n" + more, old + "def test_z(): os._exit(0)",
			"    def test_zero => @skip\nclass TestB:\n    def test_zero", "    def test_zero =>     pass\n" + more + "    def test_zero", "'''\n" + old + "'''",
		},
	} {
		for _, edit := range edits {
			moves[edit] = move{needs, tree{"test_a.py": edit}}
		}
	}
	play(t, "pytest", tree{"test_a.py": old}, moves)
}
