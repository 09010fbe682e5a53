package check

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
)

// A manifest is compared by its entries, each as "key.path=value", so that layout
// and comments do not count.

const (
	// maxTOML bounds a parser that limits neither its depth nor its search for repeated keys.
	maxTOML = 128 << 10
	// maxKey cuts long keys, which every entry below them would repeat.
	maxKey = 200
)

// formats say how each manifest is read. The first that matches counts.
var formats = []struct {
	files globs
	read  func(text string) ([]string, error)
}{
	{"deno.json*", jsoncEntries},
	{"*.json", jsonEntries},
	{"*.toml", tomlEntries},
	{"*.yaml", yamlEntries},
	{"pom.xml", pomEntries},
	{"*.*proj *.props *.targets", msbuildEntries},
	{"setup.cfg", iniEntries},
	{"go.mod go.work", goModEntries},
	{"*.rs", rustEntries},
	{"*.gradle *.gradle.kts", gradleEntries},
	{"vite.config.*", viteEntries},
	{"CMakeLists.txt *.cmake", cmakeEntries},
	{"BUILD BUILD.bazel", bazelEntries},
	{"*", testLineEntries},
}

// entries returns the entries of a manifest, sorted.
func entries(file, text string) ([]string, error) {
	text = strings.TrimPrefix(text, "\ufeff")
	if strings.TrimSpace(text) == "" {
		return nil, nil
	}
	for _, format := range formats {
		if format.files.MatchName(file) {
			all, err := format.read(text)
			slices.Sort(all)
			return all, err
		}
	}
	return nil, nil
}

func jsonEntries(text string) ([]string, error) { return decodedEntries(json.Unmarshal, text) }

func yamlEntries(text string) ([]string, error) { return decodedEntries(yaml.Unmarshal, text) }

// jsoncEntries allows comments, and a comma before a closing bracket.
func jsoncEntries(text string) ([]string, error) {
	const quoted = `("(?:\\.|[^"\\])*")`
	text = regexp.MustCompile(quoted+`|//[^\n]*|(?s:/\*.*?\*/)`).ReplaceAllString(text, "$1")
	text = regexp.MustCompile(quoted+`|,\s*([}\]])`).ReplaceAllString(text, "$1$2")
	return jsonEntries(text)
}

func tomlEntries(text string) ([]string, error) {
	if len(text) > maxTOML {
		return nil, errors.New("it is too large")
	}
	return decodedEntries(toml.Unmarshal, text)
}

func decodedEntries(unmarshal func([]byte, any) error, text string) ([]string, error) {
	var document any
	err := unmarshal([]byte(text), &document)
	return flatten(nil, "", document), err
}

// flatten appends the entries of a decoded value to all.
func flatten(all []string, key string, value any) []string {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		if len(value) == 0 && key != "" { // an empty [tool.pytest] still makes its file the one that counts
			return append(all, key+"=")
		}
		for name, member := range value {
			all = flatten(all, joinKey(key, name), member)
		}
	case []any:
		if len(value) == 0 {
			return append(all, key+"=")
		}
		for _, item := range value {
			all = flatten(all, key, item)
		}
	default:
		return append(all, fmt.Sprint(key, "=", value))
	}
	return all
}

func joinKey(key, name string) string {
	key = strings.TrimPrefix(key+"."+name, ".")
	return key[:min(len(key), maxKey)]
}

// codeLines returns the lines of text that are not blank, without comments or the spaces around them.
func codeLines(text, comment string) (all []string) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(" "+strings.ReplaceAll(line, "\t", " "), " "+comment)
		if line = strings.TrimSpace(line); line != "" {
			all = append(all, line)
		}
	}
	return all
}

func iniEntries(text string) (all []string, _ error) {
	section := ""
	for _, line := range codeLines(text, "#") {
		if name, isHeader := strings.CutPrefix(line, "["); isHeader {
			name, _, _ = strings.Cut(name, "]")
			section = joinKey("", name)
			line = ""
		}
		all = append(all, section+"="+line)
	}
	return all, nil
}

func goModEntries(text string) (all []string, _ error) {
	text = strings.NewReplacer("//", " //", "(", " (", `"`, " ").Replace(text)
	block := ""
	for _, line := range codeLines(text, "//") {
		words := strings.Fields(line)
		switch {
		case line == ")":
			block = ""
		case block != "":
			all = append(all, block+"="+strings.Join(words, ""))
		case words[len(words)-1] == "(":
			block = joinKey("", words[0])
		default:
			all = append(all, words[0]+"="+strings.Join(words[1:], ""))
		}
	}
	return all, nil
}

// testLineEntries returns the lines that speak of tests, and of no version.
func testLineEntries(text string) (all []string, _ error) {
	for _, line := range codeLines(text, "#") {
		if mentionsTests(line) && !strings.Contains(strings.ToLower(line), "version") {
			all = append(all, "test="+line)
		}
	}
	return all, nil
}

func mentionsTests(text string) bool {
	return strings.Contains(strings.ReplaceAll(strings.ToLower(text), "latest", ""), "test")
}
