package agent

import (
	"encoding/json"
	"fmt"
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
	Text string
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
	r.vault = r.workspace.Secrets().NewVault()
	inputs := task.inputs()
	if len(inputs) == 0 {
		return task
	}
	for _, message := range settledMessages(task.Session.inner()) {
		r.vault.Avoid(message.Text)
	}
	// One input may be part of another, which would then no longer be found.
	longestFirst := func(a, b Input) int { return len(b.Text) - len(a.Text) }
	for _, input := range slices.SortedStableFunc(slices.Values(inputs), longestFirst) {
		if masked := r.vault.Take(input.Name, input.Text); masked != input.Text {
			task = task.replace(input.Text, masked)
		}
	}
	return task
}

// replace returns t with masked for each input in its text. Shared keeps the whole lines that
// are as they would be in any other task.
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

// settledMessages leaves out an unfinished task, which gets the same masks if it is given again.
func settledMessages(s *session.Session) []*llm.Message {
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
	return l.vault.Restore(answer, l.schema != nil || json.Valid([]byte(answer)))
}

// warnOfLostSecrets comes when the answer repeats a mask of an earlier run, whose secret no session keeps.
func (r *run) warnOfLostSecrets(earlier []*llm.Message) {
	for _, mask := range secret.Masks(r.result.Output.Text) {
		wasGiven := func(m *llm.Message) bool { return m.Role == llm.RoleUser && strings.Contains(m.Text, mask) }
		if slices.ContainsFunc(earlier, wasGiven) {
			r.events.warn(CodeSecret, fmt.Sprintf("the answer holds %s in place of a secret that the session does not keep; give the input again", mask))
			return
		}
	}
}
