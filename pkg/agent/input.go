package agent

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"agentctl/pkg/agent/session"
	"agentctl/pkg/llm"
	"agentctl/pkg/secret"
)

// An Input is a part of a task's text that is data, such as a log. Its secrets are
// masked for the model, and restored where the answer repeats a mask.
type Input struct {
	// Name is the path of its file, if it has one. [secret.Options] can reveal it by
	// that, or else as "-".
	Name string
	// Field is the name of the column or the key whose value Text is, if it is one.
	// A name such as "password" marks it as a secret.
	Field string
	Text  string
}

// inputs returns t.Inputs, or all the text of a task that does not say where its input is.
func (t Task) inputs() []Input {
	if t.HasInput && len(t.Inputs) == 0 {
		return []Input{{Text: t.Text}}
	}
	return t.Inputs
}

// maskInputs returns task as the model gets it, and fills the run's vault.
func (r *run) maskInputs(task Task) Task {
	if len(task.inputs()) == 0 {
		r.vault = r.workspace.Secrets().NewVault()
		return task
	}
	s := task.Session.inner()
	finished := finishedMessages(s)
	masked := r.fillVault(task, finished)
	endsUnfinished := s != nil && len(finished) < len(s.Messages())
	if endsUnfinished && !s.HasUnfinishedTask(masked.digest()) {
		masked = r.fillVault(task, s.Messages()) // a different task must not reuse the unfinished one's masks
	}
	if len(r.config.Tools) > 0 || r.config.hasCommands() {
		r.stopSharing = r.vault.Share()
	}
	return masked
}

// fillVault masks task with a new vault, which reuses none of the masks in earlier messages.
func (r *run) fillVault(task Task, earlier []*llm.Message) Task {
	r.vault = r.workspace.Secrets().NewVault()
	for _, message := range earlier {
		r.vault.Avoid(message.Text)
	}
	task, texts := r.maskFields(task)
	slices.SortStableFunc(texts, longestFirst)
	for _, input := range texts {
		masked := r.vault.Take(input.Name, input.Text)
		if masked != input.Text {
			task = task.replace(input.Text, masked)
		}
	}
	return task
}

// longestFirst is the order in which to mask inputs. One may be part of a longer one, which
// would no longer be found once the shorter is masked.
func longestFirst(a, b Input) int { return len(b.Text) - len(a.Text) }

// maskFields masks the inputs that have a Field. It returns the task and its other inputs,
// both with those masks.
func (r *run) maskFields(task Task) (_ Task, texts []Input) {
	isField := func(input Input) bool { return input.Field != "" }
	texts = slices.DeleteFunc(slices.Clone(task.inputs()), isField)
	if len(texts) == len(task.inputs()) {
		return task, texts
	}
	r.vault.Avoid(task.Text)
	for _, field := range slices.SortedStableFunc(slices.Values(task.inputs()), longestFirst) {
		mask := r.vault.TakeField(field.Field, field.Text)
		if mask == field.Text {
			continue
		}
		task = task.replace(field.Text, mask)
		for i := range texts {
			texts[i].Text = strings.ReplaceAll(texts[i].Text, field.Text, mask)
		}
	}
	return task, texts
}

// titleOf returns the task's title for the log. It is masked if it is itself input, as a
// plain line of a batch is.
func (r *run) titleOf(task Task) string {
	if slices.Contains(task.Inputs, Input{Text: task.Title}) {
		task.Title = r.workspace.Secrets().NewVault().Take(secret.Stdin, task.Title)
	}
	return task.shortTitle()
}

// replace returns t with masked in place of input. Shared shrinks to the whole lines that
// are still the same in every task.
func (t Task) replace(input, masked string) Task {
	before := t.Text
	t.Text = strings.ReplaceAll(before, input, masked)
	if t.Shared == nil {
		return t
	}
	shared := strings.ReplaceAll(before[:min(t.Shared.Bytes, len(before))], input, masked)
	kept := 0
	for line := range strings.Lines(shared) {
		if !strings.HasPrefix(t.Text[kept:], line) {
			break
		}
		kept += len(line)
	}
	t.Shared = &llm.Prefix{Bytes: kept, Files: t.Shared.Files}
	return t
}

// finishedMessages returns the messages before any unfinished task. That task must get the
// same masks if it is given again, or its digest would differ.
func finishedMessages(s *session.Session) []*llm.Message {
	if s == nil || s.Task() == nil {
		return nil
	}
	messages := s.Messages()
	if _, completed := s.Output(); completed {
		return messages
	}
	return messages[:max(0, slices.Index(messages, s.Task()))]
}

// restore returns an answer with the secrets of the task's input back in it.
func (l *loop) restore(answer string) string {
	if len(secret.Masks(answer)) == 0 {
		return answer
	}
	isJSON := l.schema != nil || json.Valid([]byte(answer))
	return l.vault.Restore(answer, isJSON)
}

// remasker returns a replacer that masks again the secrets which the run, or the child that
// it has adopted, has restored. It is nil if there are none.
func (s *runState) remasker() *strings.Replacer { return cmp.Or(s.result.remasker, s.vault.Hider()) }
