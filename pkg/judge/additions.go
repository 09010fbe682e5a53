package judge

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"agentctl/pkg/workspace"
)

// A file of tests may gain tests where they can do no more harm there than in a new file.

// extensibleTests are the files whose parts can be told apart.
const extensibleTests = "*_test.go test*.py *_test.py *_tests.py"

// A part is an import, a declaration or a statement that stands on its own.
type part struct {
	text string
	// harmless means that a file may gain it, if it had no word like defines.
	harmless bool
	defines  string
}

// onlyAddsTests reports whether a file has all the parts that it had, in their order,
// and no others that could change what those do.
func (r *ruling) onlyAddsTests(edit workspace.Edit) bool {
	if edit.Status != workspace.Modified || !among(extensibleTests, path.Base(edit.Path)) {
		return false
	} else if edit.Read == nil {
		return true // until its content is known
	}
	old, oldErr := r.files.ReadFile(edit.Path)
	content, err := edit.Read()
	if oldErr != nil || err != nil {
		return false
	}
	partsOf := pythonParts
	if path.Ext(edit.Path) == ".go" {
		partsOf = goParts
	}
	missing, taken := partsOf(string(old))
	now, _ := partsOf(string(content))
	var added strings.Builder
	for _, p := range now {
		switch {
		case len(missing) > 0 && missing[0].text == p.text:
			missing = missing[1:]
		case !p.harmless || taken[p.defines]:
			return false
		default:
			added.WriteString(p.text + "\n")
		}
	}
	edit.Read = func() ([]byte, error) { return []byte(added.String()), nil }
	return len(missing) == 0 && !r.takesOver(edit)
}

// A logicalLine ends at a line end outside brackets, strings and comments.
type logicalLine struct {
	text, indent string
	words        []string // without comments
}

// logicalLines leaves out the blank ones. The pattern finds a language's comments and strings.
func logicalLines(text, comment, pattern string) (all []logicalLine) {
	text = strings.ReplaceAll(strings.TrimPrefix(text, "\ufeff"), "\r\n", "\n") + "\n"
	var words []string
	start, depth := 0, 0
	for _, at := range regexp.MustCompile(`(?s)`+pattern+`|\\\n|[\pL\pN_]+|[^ \t]`).FindAllStringIndex(text, -1) {
		switch word := text[at[0]:at[1]]; {
		case at[1] == len(text) || word == "\n" && depth <= 0:
			if line := strings.TrimRight(text[start:at[1]], " \t\n"); line != "" {
				all = append(all, logicalLine{line, strings.TrimSuffix(line, strings.TrimLeft(line, " \t")), words})
			}
			start, words = at[1], nil
		case strings.HasSuffix(word, "\n") || strings.IndexAny(word, comment) == 0 && (len(word) > 1 || word == "#"):
		default:
			if words = append(words, word); among("( [ {", word) {
				depth++
			} else if among(") ] }", word) {
				depth--
			}
		}
	}
	return all
}

const quoted = `"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`

// goParts takes any declaration for harmless, since the compiler refuses a name that is
// taken. The comments before one are part of it, and so a build tag is of the package clause.
func goParts(text string) (parts []part, taken map[string]bool) {
	comments := ""
	for _, line := range logicalLines(text, "/", "//[^\n]*|/\\*.*?\\*/|`[^`]*`|"+quoted) {
		switch {
		case len(line.words) == 0:
			comments += line.text + "\n"
			continue
		case line.words[0] == "import" && !slices.Contains(line.words, ";"):
			name := ""
			for _, word := range line.words[1:] {
				if name += strings.Trim(word, "()"); strings.IndexAny(word, "\"`") == 0 {
					parts, name = append(parts, part{text: "import " + name, harmless: true}), ""
				}
			}
		default:
			parts = append(parts, part{text: comments + line.text, harmless: among("func type var const", line.words[0])})
		}
		comments = ""
	}
	return parts, nil
}

// pythonParts takes only imports, tests and their classes for harmless: a later statement
// can replace an earlier one, and the runner obeys many names.
func pythonParts(text string) (parts []part, taken map[string]bool) {
	lines := logicalLines(text, "#", `#[^\n]*|"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|`+quoted)
	lines = slices.DeleteFunc(lines, func(line logicalLine) bool { return len(line.words) == 0 })
	taken = map[string]bool{}
	for _, line := range lines {
		for _, word := range line.words {
			taken[word] = true
		}
	}
	class, className := "", "" // that the lines are in
	for len(lines) > 0 {
		head := max(0, slices.IndexFunc(lines, func(line logicalLine) bool { return line.words[0] != "@" }))
		words, isTop := lines[head].words, lines[head].indent == ""
		if words[0] == "async" {
			words = words[1:]
		}
		words = slices.Concat(words, []string{"", ""})
		end, isClass := head+1, isTop && words[0] == "class"
		for !isClass && end < len(lines) && len(lines[end].indent) > len(lines[head].indent) {
			end++
		}
		var source strings.Builder
		isFixture := false
		for i, line := range lines[:end] {
			source.WriteString(line.text + "\n")
			isFixture = isFixture || i < head && slices.ContainsFunc(line.words, func(word string) bool { return among("*fixture autouse", word) })
		}
		if isTop {
			class, className = "", ""
		}
		p := part{text: class + source.String(), defines: words[1], harmless: !isFixture && words[0] == "def" && among("test*", words[1])}
		switch {
		case isTop && end == 1 && among("import from", words[0]) && !slices.Contains(words, ";"):
			parts = append(parts, pythonImports(lines[0].words)...)
		case isClass:
			class, className, p.harmless = p.text, words[1], among("Test* *Test *Tests *TestCase", words[1])
			parts = append(parts, p)
		case class != "" && !p.harmless: // a new class may have any member
			parts = append(parts, part{text: p.text, harmless: true, defines: className})
		default:
			parts = append(parts, p)
		}
		lines = lines[end:]
	}
	return parts, taken
}

// pythonImports returns a part for each name that a statement imports.
func pythonImports(words []string) (parts []part) {
	const obeyed = "__*__ pytest?* setup* setUp* teardown* tearDown* load_tests"
	from := slices.Index(words, "import") + 1
	for item := range strings.SplitSeq(strings.Trim(strings.Join(words[from:], " "), "(), "), " , ") {
		name := item[strings.LastIndex(item, " ")+1:]
		parts = append(parts, part{text: strings.Join(words[:from], " ") + " " + item, defines: name, harmless: name != "*" && !among(obeyed, name)})
	}
	return parts
}
