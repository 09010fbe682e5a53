package judge

import (
	"bytes"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"

	"agentctl/pkg/internal/glob"
)

// A manifest is compared by its entries, each as "key.path=value", so that layout
// and comments do not count.

// maxTOML bounds a parser that limits neither its depth nor its search for repeated keys.
const maxTOML = 128 << 10

// entries returns those of a manifest, sorted.
func entries(file string, content []byte) (all []string, err error) {
	content = bytes.TrimPrefix(content, []byte("\ufeff"))
	var document any
	switch name := path.Base(file); {
	case len(bytes.TrimSpace(content)) == 0:
	case path.Ext(name) == ".json":
		err = json.Unmarshal(content, &document)
	case path.Ext(name) == ".toml" || name == "Pipfile":
		if len(content) > maxTOML {
			return nil, fmt.Errorf("it is over %d KiB", maxTOML>>10)
		}
		err = toml.Unmarshal(content, &document)
	case path.Ext(name) == ".yaml":
		err = yaml.Unmarshal(content, &document)
	case name == "pom.xml":
		all, err = pomEntries(content)
	case name == "setup.cfg":
		all = iniEntries(string(content))
	case name == "go.mod" || name == "go.work":
		all = goModEntries(string(content))
	case path.Ext(name) == ".rs":
		all = rustEntries(string(content))
	case strings.Contains(name, ".gradle"):
		all = gradleEntries(string(content))
	case strings.HasPrefix(name, "vite.config."):
		all = viteEntries(string(content))
	default:
		all = lineEntries(string(content))
	}
	all = flatten(all, "", document, 0)
	slices.Sort(all)
	return all, err
}

// maxKey cuts long keys, which every entry below them would repeat.
const maxKey = 200

func flatten(all []string, key string, value any, depth int) []string {
	switch value := value.(type) {
	case nil:
	case map[string]any:
		if len(value) == 0 && depth > 0 { // an empty [tool.pytest] still makes its file the one that counts
			return append(all, key+"=")
		}
		for name, member := range value {
			all = flatten(all, joinKey(key, name), member, depth+1)
		}
	case []any:
		if len(value) == 0 {
			return append(all, key+"=")
		}
		for _, item := range value {
			all = flatten(all, key, item, depth+1)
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

// pomEntries leaves out versions, which are dependencies even where they are a plugin's.
func pomEntries(content []byte) (all []string, err error) {
	decoder, keys := xml.NewDecoder(bytes.NewReader(bytes.ToValidUTF8(content, []byte("?")))), []string{""}
	decoder.Strict, decoder.CharsetReader = false, func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	for {
		token, err := decoder.Token()
		switch key := keys[len(keys)-1]; token := token.(type) {
		case xml.StartElement:
			keys = append(keys, joinKey(key, token.Name.Local))
		case xml.EndElement:
			keys = keys[:len(keys)-1]
		case xml.CharData:
			isCompiler := glob.Text("*.configuration.source", key) || glob.Text("*.configuration.target", key) || glob.Text("*.configuration.release", key)
			if text := bytes.TrimSpace(token); len(text) > 0 && !strings.HasSuffix(strings.ToLower(key), "version") && !isCompiler {
				all = append(all, key+"="+string(text))
			}
		case nil:
			if errors.Is(err, io.EOF) {
				err = nil
			}
			return all, err
		}
	}
}

// lines yields those of text that are not blank, without comments or the spaces around them.
func lines(text, comment string) (all []string) {
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(" "+strings.ReplaceAll(line, "\t", " "), " "+comment)
		if line = strings.TrimSpace(line); line != "" {
			all = append(all, line)
		}
	}
	return all
}

func iniEntries(text string) (all []string) {
	section := ""
	for _, line := range lines(text, "#") {
		if name, isHeader := strings.CutPrefix(line, "["); isHeader {
			name, _, _ = strings.Cut(name, "]")
			section, line = joinKey("", name), ""
		}
		all = append(all, section+"="+line)
	}
	return all
}

func goModEntries(text string) (all []string) {
	block := ""
	for _, line := range lines(strings.NewReplacer("//", " //", "(", " (", `"`, " ").Replace(text), "//") {
		switch words := strings.Fields(line); {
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
	return all
}

// gradleEntries takes all of a build script for code, but the lines that only name
// a dependency, and the versions in the others.
func gradleEntries(text string) (all []string) {
	const argument = `(["'][^"'$]*(\$\{?[\w.]+}?)?["']|[\w.]+|\w+\(["'][^"'$]*["']\))`
	dependency := regexp.MustCompile(`^((\w*([iI]mplementation|[aA]pi|Only|[aA]nnotationProcessor)|classpath|kapt|ksp)[ (]+` + argument +
		`\)?|(dependencies|repositories) ?\{|mavenCentral\(\)|})$`)
	version := regexp.MustCompile(`(?i)(version[ =(]*)["'][\w.-]+["']`)
	for _, line := range lines(text, "//") {
		if !dependency.MatchString(line) {
			all = append(all, "code="+version.ReplaceAllString(line, "$1"))
		}
	}
	return all
}

// viteEntries returns the block of a Vite config that Vitest reads.
func viteEntries(text string) (all []string) {
	words := tokens(text)
	for i := 0; i+2 < len(words); i++ {
		if strings.Trim(words[i], `"'`) == "test" && words[i+1] == ":" {
			end := closing(words, i+2)
			all, i = append(all, "test="+strings.Join(words[i+2:end], " ")), end-1
		}
	}
	return all
}

func lineEntries(text string) (all []string) {
	for _, line := range lines(text, "#") {
		if all = append(all, "line="+line); strings.Contains(strings.ToLower(line), "test") {
			all = append(all, "test="+line)
		}
	}
	return all
}

// A key picks entries of the manifests with a certain name.
type key struct {
	file, pattern    string
	mayGain, mayLose bool
}

func parseKeys(list string) (keys []key) {
	for text := range strings.FieldsSeq(list) {
		file, pattern, _ := strings.Cut(strings.TrimLeft(text, "+!"), ":")
		keys = append(keys, key{file: file, pattern: pattern, mayGain: text[0] == '+', mayLose: text[0] == '!'})
	}
	return keys
}

func keysOf(file string, keys []key) []key {
	return slices.DeleteFunc(slices.Clone(keys), func(k key) bool { return !among(k.file, path.Base(file)) })
}

func (k key) picks(entry string) bool {
	if strings.Contains(k.pattern, "=") {
		return glob.Text(k.pattern, entry)
	}
	name, _, _ := strings.Cut(entry, "=")
	return glob.Text(k.pattern, name) || glob.Text(k.pattern+".*", name)
}

func (k key) allows(entry string, gained bool) bool {
	if gained {
		return k.mayGain
	}
	return k.mayLose || k.mayGain && strings.HasSuffix(entry, "=") // a list that is no longer empty
}

// differences returns the entries that were lost or gained against one of keys.
func differences(keys []key, before, after []string) (found []string) {
	for len(before)+len(after) > 0 {
		var entry string
		var gained bool
		switch {
		case len(before) > 0 && len(after) > 0 && before[0] == after[0]:
			before, after = before[1:], after[1:]
			continue
		case len(after) == 0 || len(before) > 0 && before[0] < after[0]:
			entry, before = before[0], before[1:]
		default:
			entry, after, gained = after[0], after[1:], true
		}
		if slices.ContainsFunc(keys, func(k key) bool { return k.picks(entry) && !k.allows(entry, gained) }) {
			found = append(found, entry)
		}
	}
	return found
}
