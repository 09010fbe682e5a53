package batch_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"agentctl/internal/batch"
	"agentctl/pkg/agent"
	"agentctl/pkg/agent/eventtest"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// byTask is a model that picks its turn by the text of the task.
func byTask(choose func(task string) llmtest.Turn) llmtest.Turn {
	return func(ctx context.Context, req llm.Request, emit func(llm.Delta)) (llm.Reply, error) {
		return choose(req.Messages[0].Text)(ctx, req, emit)
	}
}

// echo repeats the task, fails with CODE for "!CODE", and never answers "hang".
func echo(task string) llmtest.Turn {
	if code, ok := strings.CutPrefix(task, "!"); ok {
		return llmtest.Fail(llm.Errorf(llm.Code(code), "it failed"))
	}
	if task == "hang" {
		return llmtest.Hang()
	}
	return llmtest.Say(task)
}

// A trial is a batch with a scripted model, and all that came of it.
type trial struct {
	batch.Options
	config agent.Config
	model  *llmtest.Provider

	mu         sync.Mutex
	out, log   bytes.Buffer
	complaints []string
	tally      batch.Tally
}

func newTrial(options batch.Options, choose func(task string) llmtest.Turn) *trial {
	tr := &trial{Options: options, model: llmtest.Script(byTask(choose))}
	tr.config = agent.Config{Model: tr.model.Model(), Limits: agent.Limits{Retries: -1}}
	tr.Print, tr.Log = tr.appendTo(&tr.out), tr.appendTo(&tr.log)
	tr.Complain = func(message string) {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		tr.complaints = append(tr.complaints, message)
	}
	return tr
}

func (tr *trial) appendTo(buffer *bytes.Buffer) func([]byte) error {
	return func(line []byte) error {
		tr.mu.Lock()
		defer tr.mu.Unlock()
		buffer.Write(line)
		return nil
	}
}

func (tr *trial) run(t *testing.T, in string) error {
	t.Helper()
	return tr.runUntil(t.Context(), t, strings.NewReader(in))
}

func (tr *trial) runUntil(ctx context.Context, t *testing.T, in io.Reader) error {
	t.Helper()
	b, err := batch.New(tr.config, tr.Options)
	if err != nil {
		return err
	}
	defer b.Close()
	err = b.Run(ctx, in)
	if tr.tally = b.Tally(); tr.log.Len() > 0 {
		if broken := eventtest.Check(tr.log.Bytes()); broken != nil {
			t.Error(broken)
		}
	}
	return err
}

func (tr *trial) printed(t *testing.T) []string {
	t.Helper()
	tr.mu.Lock()
	defer tr.mu.Unlock()
	return outcomes(t, tr.out.String())
}

func (tr *trial) calls() int { return len(tr.model.Requests()) }

// outcomes shortens each result to "id=output", or to "id!code" if it failed.
func outcomes(t *testing.T, ndjson string) (short []string) {
	t.Helper()
	for line := range strings.Lines(ndjson) {
		var result struct {
			ID        json.RawMessage
			InputHash string
			agent.Result
		}
		if err := json.Unmarshal([]byte(line), &result); err != nil || len(result.InputHash) != 16 || !strings.HasSuffix(line, "}\n") {
			t.Fatalf("not a result: %.200q: %v", line, err)
		}
		if result.Status == agent.StatusCompleted {
			short = append(short, string(result.ID)+"="+result.Output.Text)
		} else {
			short = append(short, string(result.ID)+"!"+string(result.Code))
		}
	}
	return short
}

func codeOf(err error) agent.Code {
	if failure, ok := errors.AsType[*agent.Error](err); ok {
		return failure.Code
	} else if err != nil {
		return agent.Code("uncoded: " + err.Error())
	}
	return ""
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func tempFile(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}
