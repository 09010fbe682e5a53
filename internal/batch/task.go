package batch

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"agentctl/pkg/agent"
	"agentctl/pkg/x/jsontext"
)

// A task is one line of input.
type task struct {
	line int
	id   string // as JSON, so that a number keeps all its digits
	key  key
	hash inputHash

	text     string
	warnings []agent.Warning
	refusal  error // why the line cannot be run
}

// A key stands for an id in 8 bytes. It decides the shard, so it never changes.
type key uint64

// keyOf gives 7 and "7" one key: most readers of results cannot tell them apart.
func keyOf(id gjson.Result) key {
	name := id.Raw
	if id.Type == gjson.String {
		name = id.Str
	}
	sum := sha256.Sum256([]byte(name))
	return key(binary.BigEndian.Uint64(sum[:]))
}

// An inputHash sums up what an answer depends on. Files of results hold it, so
// it never changes.
type inputHash [8]byte

func (h inputHash) String() string { return hex.EncodeToString(h[:]) }

// A parser makes tasks of lines.
type parser struct {
	instruction string
	common      []byte // a digest of the input that all tasks share
}

func newParser(options Options, config agent.Config) parser {
	schema, _ := compact(config.Schema)
	parts := []string{options.Instruction, config.System, string(schema), config.Model.Vendor, config.Model.Name, options.Attached.Text}
	for _, file := range options.Attached.Files {
		parts = append(parts, string(file.Data))
	}
	sum := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(sum, "%d:%s", len(part), part)
	}
	return parser{options.Instruction, sum.Sum(nil)}
}

func (p parser) parse(line line) task {
	t := task{line: line.number, id: strconv.Itoa(line.number)}
	text := line.text
	if !utf8.Valid(text) {
		text = bytes.ToValidUTF8(text, []byte("\uFFFD"))
		t.warnings = []agent.Warning{{Code: agent.CodeEncoding, Warning: "bytes that are not UTF-8 were replaced; save the input as UTF-8"}}
	}
	canonical, isJSON := compact(text)
	sum := sha256.New()
	sum.Write(p.common)
	sum.Write(canonical)
	t.hash = inputHash(sum.Sum(nil))

	if line.tooLong {
		t.refusal = errors.New("the line is over the limit of 32 MiB; split it, or let the model page through a file with --tools read")
	} else {
		t.refusal = p.fill(&t, string(text), isJSON)
	}
	t.key = keyOf(gjson.Parse(t.id))
	return t
}

// fill gives t its text, and its id if the line has one.
func (p parser) fill(t *task, line string, isJSON bool) error {
	if strings.Contains(line, "\x00") {
		return errors.New("the line has NUL bytes, so it is not text; save the input as UTF-8")
	}
	if isJSON && line[0] == '{' {
		switch id := gjson.Get(line, "id"); {
		case id.Type == gjson.Number:
			t.id = id.Raw
		case id.Type == gjson.String && id.Str != "":
			t.id = quote(id.Str)
		case id.Type != gjson.Null:
			return errors.New(`"id" must be a number or a string that is not empty; correct it, or leave it out`)
		}
	}
	switch {
	case p.instruction != "":
		t.text = p.instruction + "\n\n" + line
	case isJSON && line[0] == '[':
		return errors.New("the line is a JSON array; give one task a line, as `jq -c '.[]'` does")
	case line[0] != '{':
		t.text = line
	case !isJSON:
		return errors.New("the line starts as JSON but is not JSON; correct it, or give --task to pass lines on as they are")
	default:
		if t.text = gjson.Get(line, "task").Str; strings.TrimSpace(t.text) == "" {
			return errors.New(`the line has no "task" with text; add one, or give --task to pass lines on as they are`)
		}
	}
	return nil
}

// quote escapes text as events do, so that no terminal or CI runner acts on it.
func quote(text string) string {
	return string(jsontext.AppendInertString(nil, text))
}

// compact drops the spaces of JSON, and returns any other text as it is.
func compact(text []byte) (_ []byte, isJSON bool) {
	var out bytes.Buffer
	if json.Compact(&out, text) != nil {
		return text, false
	}
	return out.Bytes(), true
}

// name is how messages refer to t.
func (t task) name() string {
	if t.id == strconv.Itoa(t.line) {
		return "line " + t.id
	}
	return fmt.Sprintf("line %d (id %.80s)", t.line, t.id)
}
