package batch

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/tidwall/gjson"

	"agentctl/internal/input"
	"agentctl/pkg/agent"
)

// The fields of a record that have a meaning without any flag.
const (
	idField   = "id"
	taskField = "task"
)

// A parser makes tasks of entries.
type parser struct {
	instruction string
	idColumn    string   // empty unless one was named
	template    template // nil for none, as is folder
	folder      template
	branch      template
	files       []template
	encoding    input.Encoding // of files
	// common gives a digest of the input that all tasks share, for each of spellings.
	common []func() []byte
}

func newParser(options Options, config agent.Config) parser {
	p := parser{instruction: options.Instruction, idColumn: options.IDColumn, encoding: options.Encoding}
	if options.Template != "" {
		p.template = parseTemplate(options.Template)
	}
	if options.Folder != "" {
		p.folder = parseTemplate(options.Folder)
	}
	if HasPlaceholder(config.Branch) {
		p.branch = parseTemplate(config.Branch)
	}
	for _, path := range options.Files {
		p.files = append(p.files, parseTemplate(path))
	}
	for _, spell := range spellings {
		p.common = append(p.common, sync.OnceValue(func() []byte { return commonDigest(options, config, spell) }))
	}
	return p
}

// named returns the fields that the options name.
func (p parser) named() []string {
	names := slices.Concat(p.template.fields(), p.folder.fields(), p.branch.fields())
	for _, file := range p.files {
		names = append(names, file.fields()...)
	}
	if p.idColumn != "" {
		names = append(names, p.idColumn)
	}
	return names
}

// columns returns the columns that a table must have.
func (p parser) columns() []string {
	if p.instruction == "" && p.template == nil {
		return append(p.named(), taskField)
	}
	return p.named()
}

// parse makes a task of an entry. If the entry is faulty, the task says so in its invalid field.
func (p parser) parse(e entry) task {
	t := task{place: e.place, id: strconv.Itoa(e.number), row: e.row}
	canonical, isJSON := e.text, true
	if e.row == nil {
		canonical, isJSON = compact(e.text)
	}
	text := string(e.text)
	switch {
	case isJSON && text[0] == '{':
		t.record = record(text)
	case isJSON && text[0] == '"' && e.place.unit == "item":
		text, isJSON = gjson.Parse(text).Str, false
		t.record = recordOfText(text)
	default:
		t.record = recordOfText(text)
	}

	switch {
	case e.tooLong:
		t.invalid = errors.New("the line is over the limit of 32 MiB; split it, or let the model page through a file with --tools read")
	case hasNUL(text), e.row != nil && slices.ContainsFunc(e.row.cells, hasNUL):
		t.invalid = errors.New("it has NUL bytes, so it is not text; save the input as UTF-8")
	default:
		t.invalid = p.identify(&t)
		if t.invalid == nil {
			t.Text, t.invalid = p.textOf(t, text, isJSON)
		}
		t.Title = cmp.Or(p.instruction, p.template.String(), t.Text)
		t.HasInput = t.Title != t.Text
		t.Inputs = p.inputsOf(t)
	}
	t.key = keyOf(gjson.Parse(t.id))
	t.canonical = bytes.Clone(canonical) // the reader may use its buffer again
	t.hash = hashOf(t, p.common[0](), nil)
	return t
}

// inputsOf returns the task's text, and each field of the template with its name. The text
// has only the values, and a name such as "password" is what shows a value to be a secret.
func (p parser) inputsOf(t task) []agent.Input {
	inputs := []agent.Input{{Text: t.Text}}
	for _, name := range p.template.fields() {
		inputs = append(inputs, agent.Input{Field: name, Text: textOf(t.record.field(name))})
	}
	return inputs
}

func hasNUL(text string) bool { return strings.Contains(text, "\x00") }

// ownField finds "id" or "task". On a JSON line another letter case does not
// count: stored results know such a line by its number.
func ownField(t task, name string) gjson.Result {
	if t.row == nil && t.place.unit == "line" {
		return gjson.Get(string(t.record), name)
	}
	return t.record.field(name)
}

// identify gives t its id, if its record has one.
func (p parser) identify(t *task) error {
	id := ownField(*t, idField)
	if p.idColumn != "" {
		id = t.record.field(p.idColumn)
		if !id.Exists() {
			return t.record.lacks(p.idColumn)
		}
	}
	if t.row != nil && id.Exists() {
		id.Str = strings.TrimSpace(id.Str)
	}
	switch {
	case id.Type == gjson.Number:
		t.id = id.Raw
	case id.Type == gjson.String && id.Str != "":
		t.id = quote(id.Str)
	case id.Type != gjson.Null || p.idColumn != "":
		// The line's number is no substitute: it could be the id of another task.
		return fmt.Errorf("%q must be a number or text that is not empty; correct it", cmp.Or(p.idColumn, idField))
	}
	return nil
}

// textOf returns what the model is asked. whole is the entry's text.
func (p parser) textOf(t task, whole string, isJSON bool) (text string, err error) {
	onLine := t.place.unit == "line"
	switch {
	case p.template != nil:
		if text, err = p.template.fill(t.record); err != nil {
			return "", err
		}
	case p.instruction != "":
		text = whole
	case isJSON && whole[0] == '{':
		text = ownField(t, taskField).Str
		if strings.TrimSpace(text) == "" {
			return "", errors.New(`it has no "task" with text; add one, or say what to do with it by --task or --template`)
		}
	case isJSON && !onLine:
		return "", errors.New("it is neither an object nor a string; correct it, or give --task to pass items on as they are")
	case isJSON && whole[0] == '[':
		return "", errors.New("the line is a JSON array; give --input-format json")
	case onLine && whole[0] == '{':
		return "", errors.New("the line starts as JSON but is not JSON; correct it, or give --task to pass lines on as they are")
	default:
		text = whole
	}
	if strings.TrimSpace(text) == "" {
		return "", errors.New("the task is blank; fill it in, or remove it")
	}
	if p.instruction != "" {
		text = p.instruction + "\n\n" + text
	}
	return text, nil
}

// locate finds the branch and the folder of t and reads its files, which its answer then depends on.
func (p parser) locate(t *task) (err error) {
	if p.branch != nil {
		if t.Branch, err = p.branch.fill(t.record); err != nil {
			return err
		}
		if t.Branch == "" {
			return fmt.Errorf("%s is empty, so it names no branch; fill it in", p.branch)
		}
	}
	if p.folder != nil {
		if t.folder, err = p.folder.fillPath(t.record); err != nil {
			return err
		}
		if info, err := os.Stat(t.folder); err != nil || !info.IsDir() {
			return fmt.Errorf("the workspace %.200q is not a folder; check -C", t.folder)
		}
	}
	if p.files == nil {
		return nil
	}
	sources := input.Sources{Encoding: p.encoding, Strict: true}
	for _, file := range p.files {
		path, err := file.fillFile(t.record)
		if err != nil {
			return err
		}
		if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() { // a pipe would hold up all tasks
			return fmt.Errorf("%.200q is not an ordinary file; check -f", path)
		}
		sources.Files = append(sources.Files, path)
	}
	attached, err := sources.Task()
	if err != nil {
		return err
	}
	t.Task = t.Plus(attached)
	t.attached = &attached
	t.hash = hashOf(*t, p.common[0](), nil)
	return nil
}

// compact drops the spaces of JSON, and returns any other text as it is.
func compact(text []byte) (_ []byte, isJSON bool) {
	var out bytes.Buffer
	if json.Compact(&out, text) != nil {
		return text, false
	}
	return out.Bytes(), true
}
