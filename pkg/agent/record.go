package agent

import (
	"bytes"
	"encoding/json"
	"time"

	"agentctl/pkg/agent/session"
	"agentctl/pkg/llm"
	"agentctl/pkg/runs"
)

// A recorder writes the record of a writing run to the state folder of its workspace; see
// package runs. A nil one writes nothing.
type recorder struct {
	writer  *runs.Writer
	soFar   recordedResult
	spend   func() Spend
	session *session.Session // the one that follow was given last

	line    bytes.Buffer
	encoder *json.Encoder
}

// A recordedResult is the line that `agentctl history` prints.
type recordedResult struct {
	*Result
	Task      string `json:"task"`
	Workspace string `json:"workspace"`
	StartedAt int64  `json:"startedAt"`
}

func (k recordedResult) line() runs.Result {
	line, _ := marshal(k) // it holds nothing that cannot be encoded
	return line
}

// startRecord gives a writing run its recorder. An attempt gets none, since its parent records its events.
func (r *run) startRecord(task Task, started time.Time) error {
	options := r.workspace.Options()
	keepsRecords := options.StateDir != "" && !options.NoCheckpoint
	if !keepsRecords || task.attempt != nil || !r.ownsChange() {
		return nil
	}
	running := r.result
	running.Status = runs.Running
	running.Model = r.caller.model().Name
	soFar := recordedResult{Result: &running, Task: r.titleOf(task), Workspace: r.workspace.Dir(), StartedAt: started.UnixMilli()}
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

// warnOfRecord warns of an error in writing the record, if there is one. The run goes on.
func (e *emitter) warnOfRecord(err error) {
	if err != nil {
		e.warn(CodeDelivery, "cannot keep the record of this run: "+err.Error())
	}
}

// follow copies s to the record from now on, and sets its profile if it has none.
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

// add records an event. One that comes before a long wait is flushed, since a kill is most likely then.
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
		_ = k.flush() // the last flush of the run reports a failure
	case *Child:
		k.noteSpend()
		if _, waits := event.Event.(*StepStart); waits {
			_ = k.flush()
		}
	case *Done:
		k.close(event.Result)
	}
}

// noteSpend records what the run has cost so far, if that has changed.
func (k *recorder) noteSpend() {
	if k == nil {
		return
	}
	now := k.spend()
	if usageOf(now) != usageOf(k.soFar.Spend) {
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

// close stores the result, and may be called twice. With nil, the run shows as interrupted.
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
	// No warning may follow the result. After a failure here, the run shows as interrupted.
	if wasRefused(k.soFar.Result) {
		_ = k.writer.Discard() // so that "last" still means the run before it
	} else {
		_ = k.writer.Close(k.soFar.line())
	}
	k.soFar.Result = nil
}

// wasRefused reports whether a run ended for its settings, or for a change that it could not go on
// with, before any model had worked on it.
func wasRefused(result *Result) bool {
	if result.hadReply() || usageOf(result.Spend) != (llm.Usage{}) {
		return false
	}
	return result.Code == CodeUsage || result.Code == CodeConflict && len(result.Changes) == 0
}
