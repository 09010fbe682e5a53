package agent

import (
	"bytes"
	"encoding/json"
	"time"

	"agentctl/pkg/agent/session"
	"agentctl/pkg/llm"
	"agentctl/pkg/runs"
)

// A recorder keeps a writing run in the state folder of its workspace, for package runs
// to find. A nil one keeps nothing.
type recorder struct {
	writer  *runs.Writer
	soFar   keptResult
	spend   func() Spend
	session *session.Session // that is being copied

	line    bytes.Buffer
	encoder *json.Encoder
}

// A keptResult is the line that `agentctl history` prints.
type keptResult struct {
	*Result
	Task      string `json:"task"`
	Workspace string `json:"workspace"`
	StartedAt int64  `json:"startedAt"`
}

func (k keptResult) line() runs.Result {
	line, _ := marshal(k) // it holds nothing that cannot be encoded
	return line
}

// startRecord does nothing for an attempt, which is in the events of its parent.
func (r *run) startRecord(task Task, started time.Time) error {
	options := r.workspace.Options()
	if options.StateDir == "" || options.NoCheckpoint || task.attempt != nil || !r.ownsChange() {
		return nil
	}
	running := r.result
	running.Status = runs.Running
	running.Model = r.caller.model().Name
	soFar := keptResult{Result: &running, Task: r.titleOf(task), Workspace: r.workspace.Dir(), StartedAt: started.UnixMilli()}
	writer, err := runs.Create(options.StateDir, r.workspace.Dir(), running.RunID, started, soFar.line())
	if err != nil {
		return err
	}
	k := &recorder{writer: writer, soFar: soFar, spend: r.budget.Reported}
	k.encoder = json.NewEncoder(&k.line)
	k.encoder.SetEscapeHTML(false)
	r.events.recorder = k
	return nil
}

// warnOfRecord comes after a failure to keep the run, which does not stop its work.
func (e *emitter) warnOfRecord(err error) {
	if err != nil {
		e.warn(CodeDelivery, "cannot keep the record of this run: "+err.Error())
	}
}

// follow keeps the conversation of s from now on. One without a profile gets this one.
func (k *recorder) follow(s *session.Session, profile Profile) error {
	if k == nil {
		return nil
	}
	k.session = s
	s.CopyTo(k.writer.AddToSession)
	if s.Profile() != (Profile{}) {
		return nil
	}
	return s.SetProfile(profile)
}

// add keeps an event. Those before a wait are written at once, since that is when kills come.
func (k *recorder) add(event Event) {
	if k == nil {
		return
	}
	if _, isRepeat := event.(*ModelStream); isRepeat {
		return
	}
	event = Masked(event)
	k.line.Reset()
	if k.encoder.Encode(event) == nil {
		k.writer.AddEvent(k.line.Bytes())
	}
	switch event := event.(type) {
	case *RunStart, *StepStart, *ToolStart, *Check:
		_ = k.flush() // the run asks again at its end
	case *Child:
		k.noteSpend()
		if _, waits := event.Event.(*StepStart); waits {
			_ = k.flush()
		}
	case *Done:
		k.close(event.Result)
	}
}

// noteSpend keeps what the run has cost so far, if that is news.
func (k *recorder) noteSpend() {
	if k == nil {
		return
	}
	if now := k.spend(); usageOf(now) != usageOf(k.soFar.Spend) {
		k.soFar.Spend = now
		k.writer.Update(k.soFar.line())
	}
}

func usageOf(spend Spend) (usage llm.Usage) {
	if spend.Usage != nil {
		usage = *spend.Usage
	}
	return usage
}

func (k *recorder) flush() error {
	if k == nil {
		return nil
	}
	return k.writer.Flush()
}

// close may be called twice. Without a result, the run counts as interrupted.
func (k *recorder) close(result *Result) {
	if k == nil || k.soFar.Result == nil {
		return
	}
	if k.session != nil {
		k.session.CopyTo(nil)
	}
	if result != nil {
		k.soFar.Result = result
	}
	_ = k.writer.Close(k.soFar.line()) // no warning may follow the result; the run then shows as interrupted
	k.soFar.Result = nil
}
