package input

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/x/clip"
)

// Sources are the parts of a task, in the order in which the model sees them.
type Sources struct {
	Args  []string
	Stdin *os.File // nil leaves it alone
	Files []string // "-" means that Stdin must not be empty
	// Encoding is that of Stdin and Files.
	Encoding Encoding
	// Strict refuses bytes that are not UTF-8, which are otherwise escaped.
	Strict bool
	// OnSlowStdin is called once, if Stdin is silent for a few seconds.
	OnSlowStdin func()
}

// separator stands between the parts of a task.
const separator = "\n\n"

// Task reads the sources to their ends and joins them.
func (s Sources) Task() (agent.Task, error) {
	b := builder{Sources: s, task: agent.Task{Warnings: s.strayNames()}, room: Limit}
	request, err := b.validText("the task", strings.Join(s.Args, " "))
	if err != nil {
		return agent.Task{}, err
	}
	if request != "" {
		b.addPart(request)
	}

	// Files come first, so that a wrong path does not wait for a slow pipe.
	var files []attachment
	for _, path := range s.Files {
		if path == "-" {
			continue
		}
		raw, err := readFile(path, b.room)
		if err != nil {
			return agent.Task{}, err
		}
		b.room -= len(raw)
		files = append(files, attachment{name: path, raw: raw, required: true, labelled: true})
	}

	// Stdin is read into its place after the request, so that joining the two need not copy it.
	prefix := request + separator
	joined, err := readStdin(prefix, s.Stdin, b.room, s.OnSlowStdin)
	if err != nil {
		return agent.Task{}, fmt.Errorf("stdin: %w", err)
	}
	stdin := attachment{name: "stdin", raw: joined[len(prefix):], required: slices.Contains(s.Files, "-")}
	if stdin.required && s.Stdin == nil {
		return agent.Task{}, errors.New("-f - and -n exclude each other; keep one")
	}
	for _, a := range append([]attachment{stdin}, files...) {
		if err := b.add(a); err != nil {
			return agent.Task{}, err
		}
	}
	if len(s.Args) > 0 && len(b.pieces)+len(b.task.Files) == 0 { // not a wish to resume a session
		return agent.Task{}, errors.New("the task is blank; check the variable or command that should give it")
	}
	b.task.Text = joined
	if !slices.Equal(b.pieces, []string{request, separator, stdin.raw}) {
		b.task.Text = strings.Join(b.pieces, "")
	}
	return b.task, nil
}

type attachment struct {
	name string
	raw  string
	// required refuses empty content, so that a review cannot approve a diff that never came.
	required bool
	labelled bool // the text is put in a <file> tag
}

// A builder collects the parts of a task.
type builder struct {
	Sources
	task   agent.Task
	pieces []string // of its text, which are copied only once
	room   int      // how many bytes may still be read
}

// sniffLength is how much of a file tells its type.
const sniffLength = 512

func (b *builder) add(a attachment) error {
	start := a.raw[:min(len(a.raw), sniffLength)]
	if kind := llm.MediaTypeOf([]byte(start)); kind != "" {
		b.task.Files = append(b.task.Files, llm.File{Name: filepath.Base(a.name), MediaType: kind, Data: []byte(a.raw)})
		return nil
	}
	text, err := decode(a.raw, b.Encoding)
	if err != nil {
		return fmt.Errorf("%s: %w", a.name, err)
	}
	if a.required && strings.TrimSpace(text) == "" {
		return fmt.Errorf("%s is empty, and -f needs content; check the command that should have made it", a.name)
	}
	b.task.HasInput = b.task.HasInput || strings.TrimSpace(text) != ""
	content, err := b.validText(a.name, text)
	if err != nil {
		return err
	}
	if content == "" {
		return nil
	}
	if !a.labelled {
		b.task.Inputs = append(b.task.Inputs, agent.Input{Text: content})
		b.addPart(content)
		return nil
	}
	content = strings.TrimSuffix(content, "\n")
	b.task.Inputs = append(b.task.Inputs, agent.Input{Name: a.name, Text: content})
	b.addPart(openingTag(a.name), content, "\n</file>")
	return nil
}

// addPart adds the part that pieces make up.
func (b *builder) addPart(pieces ...string) {
	if len(b.pieces) > 0 {
		b.pieces = append(b.pieces, separator)
	}
	b.pieces = append(b.pieces, pieces...)
}

func openingTag(name string) string { return fmt.Sprintf("<file name=%q>\n", name) }

// Respell returns the text that a task of [Sources] would have if its paths were spelled otherwise.
func Respell(task agent.Task, spell func(path string) string) string {
	var pairs []string
	for _, in := range task.Inputs {
		pairs = append(pairs, openingTag(in.Name)+in.Text, openingTag(spell(in.Name))+in.Text)
	}
	return strings.NewReplacer(pairs...).Replace(task.Text)
}

// validText returns text as UTF-8, or "" if it is blank.
func (b *builder) validText(name, text string) (string, error) {
	if strings.TrimSpace(text) == "" {
		return "", nil
	}
	if !clip.IsValid(text) {
		const advice = "name its encoding, as in --encoding windows-1252"
		if b.Strict {
			return "", fmt.Errorf("%s has bytes that are not UTF-8; %s", name, advice)
		}
		text = escapeInvalid(text)
		b.task.Warnings = append(b.task.Warnings, agent.Warning{
			Code:    agent.CodeEncoding,
			Warning: name + ` has bytes that are not UTF-8, which the model gets in the form \xFC; ` + advice,
		})
	}
	return text, nil
}
