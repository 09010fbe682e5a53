package batch_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentctl/internal/batch"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
)

func TestResumeRunsOnlyWhatDidNotComplete(t *testing.T) {
	options := batch.Options{Jobs: 1, StorePath: tempFile(t, "")}
	first := newTrial(options, echo)
	_ = first.run(t, "a\n!network\n{oops")
	second := newTrial(options, func(string) llmtest.Turn { return llmtest.Say("now") })
	equal(t, "error", second.run(t, "a\n!network\nmended\nnew"), nil)

	equal(t, "stored", outcomes(t, contentOf(t, options.StorePath)), []string{"1=a", "2!network", "3!usage", "2=now", "3=now", "4=now"})
	equal(t, "tally", second.tally, batch.Tally{Total: 4, Completed: 3, Skipped: 1})
	equal(t, "printed", first.out.String()+second.out.String(), "")
}

func TestResumeAfterACutAtAnyByte(t *testing.T) {
	const in = `{"id":"a\"é","task":"a"}` + "\nb"
	options := batch.Options{Jobs: 1, StorePath: tempFile(t, "")}
	equal(t, "error", newTrial(options, echo).run(t, in), nil)
	whole := contentOf(t, options.StorePath)
	for cut := range len(whole) {
		if inLine := cut - strings.LastIndexByte(whole[:cut], '\n'); inLine > 35 && cut%37 != 0 && whole[cut] != '\n' {
			continue // the rest of a line is all alike
		}
		options.StorePath = tempFile(t, whole[:cut])
		tr := newTrial(options, echo)
		tr.Log = nil
		equal(t, "error", tr.run(t, in), nil)
		equal(t, "stored", outcomes(t, contentOf(t, options.StorePath)), []string{`"a\"é"=a`, "2=b"})
		equal(t, "calls", tr.calls(), 2-strings.Count(whole[:cut+1], "\n"))
	}

	options.StorePath = tempFile(t, whole+`{"id":3,"inp`)
	equal(t, "error", newTrial(options, echo).run(t, in), nil)
	equal(t, "with nothing left to run", contentOf(t, options.StorePath), whole)
}

func TestOtherFilesAreLeftAlone(t *testing.T) {
	for _, content := range []string{
		"notes", "notes\n", `{"id":1,"task":"a"}`, `{"id":1,"task":"a`, `{"id":1,"task":"a"}` + "\n", "[]\n", "null\n",
		strings.Repeat(`{"id":1,"inputHash":"0123456789abcdef","status":"completed"}`+"\r", 2),
		`{"type":"session","version":1}` + "\n", `{"runId":"run_1","status":"completed"}` + "\n",
	} {
		tr := newTrial(batch.Options{StorePath: tempFile(t, content)}, echo)
		equal(t, content, codeOf(tr.run(t, "a")), agent.CodeUsage)
		equal(t, "content", contentOf(t, tr.StorePath), content)
	}
}

func TestSecondBatchIsLockedOut(t *testing.T) {
	tr := newTrial(batch.Options{StorePath: tempFile(t, "")}, echo)
	holder, err := batch.New(tr.config, tr.Options)
	if err != nil {
		t.Fatal(err)
	}
	defer holder.Close()
	equal(t, "code", codeOf(tr.run(t, "a")), agent.CodeUsage)
}

func TestChangedInputIsRefusedBeforeAnyCall(t *testing.T) {
	const same = `{"id":"x","task":"a"}`
	for name, change := range map[string]func(*trial) (line string){
		"line":   func(*trial) string { return `{"id":"x","task":"b"}` },
		"task":   func(tr *trial) string { tr.Instruction = "Do"; return same },
		"system": func(tr *trial) string { tr.config.System = "Be brief"; return same },
		"schema": func(tr *trial) string { tr.config.Schema = json.RawMessage("{}"); return same },
		"model":  func(tr *trial) string { tr.config.Model.Name = "other"; return same },
		"files":  func(tr *trial) string { tr.Attached.Text = "more"; return same },
		"image":  func(tr *trial) string { tr.Attached.Files = []llm.File{{Data: []byte{1}}}; return same },
	} {
		options := batch.Options{StorePath: tempFile(t, "")}
		equal(t, "error", newTrial(options, echo).run(t, same), nil)
		tr := newTrial(options, echo)
		in, err := os.Open(tempFile(t, "new\n"+change(tr)))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, name, codeOf(tr.runUntil(t.Context(), t, in)), agent.CodeUsage)
		equal(t, name+": calls", tr.calls(), 0)
		in.Close()
	}
}

// The sample is never written again: every release must resume from it.
func TestFirstFormatStillResumes(t *testing.T) {
	const sample = "../../testdata/formats/batch-v1"
	options := batch.Options{Instruction: "Answer", KeepOrder: true, StorePath: tempFile(t, contentOf(t, sample+".results.ndjson"))}
	tr := newTrial(options, func(string) llmtest.Turn { return llmtest.Say(`{"n":0}`) })
	tr.config.System, tr.config.Schema = "Be brief", json.RawMessage(`{"type": "object"}`)

	equal(t, "error", tr.run(t, contentOf(t, sample+".tasks.ndjson")), nil)
	equal(t, "results", tr.printed(t), []string{`"a"={"n":1}`, `9007199254740993={"n":2}`, `3={"n":5}`, `4={"n":0}`})
	equal(t, "tally", tr.tally, batch.Tally{Total: 4, Completed: 1, Skipped: 3, Cost: 0.875})
}

// This sample is a folder, with the journal of a shard that was killed.
func TestSecondFormatStillResumes(t *testing.T) {
	folder := filepath.Join(t.TempDir(), "results")
	if err := os.CopyFS(folder, os.DirFS("../../testdata/formats/batch-v2")); err != nil {
		t.Fatal(err)
	}
	tr := newTrial(batch.Options{KeepOrder: true, StorePath: folder}, echo)
	tr.config.Model.Vendor, tr.config.Model.Name = "openai", "m"

	equal(t, "error", tr.run(t, "a\nb\nc\n"), nil)
	equal(t, "results", tr.printed(t), []string{"1=one", "2=two", "3=c"})
	equal(t, "tally", tr.tally, batch.Tally{Total: 3, Completed: 1, Skipped: 2, Cost: 3})
}

func TestResultsWithAByteOrderMarkAreReadAgain(t *testing.T) {
	options := batch.Options{Jobs: 1, KeepOrder: true, StorePath: tempFile(t, "")}
	equal(t, "error", newTrial(options, echo).run(t, "a\nb"), nil)
	first, second, _ := strings.Cut(strings.TrimSpace(contentOf(t, options.StorePath)), "\n")

	options.StorePath = tempFile(t, "\uFEFF"+first+"\r\n\uFEFF"+second)
	options.NoRun = true
	tr := newTrial(options, echo)
	equal(t, "error", tr.run(t, "a\nb"), nil)
	equal(t, "results", tr.printed(t), []string{"1=a", "2=b"})
}

func TestACopyOfResultsIsCountedOnce(t *testing.T) {
	options := batch.Options{Budget: 3.5, StorePath: t.TempDir()}
	forADollar := func() *trial {
		tr := newTrial(options, func(string) llmtest.Turn { return llmtest.Say("ok").WithUsage(llm.Usage{OutputTokens: 100}) })
		tr.config.Model.Price = &llm.Price{Output: 1e4}
		tr.config.Options.MaxTokens = 100
		return tr
	}
	equal(t, "error", forADollar().run(t, "a\nb"), nil)
	results := contentOf(t, filepath.Join(options.StorePath, "shard-0-of-1.ndjson"))
	if err := os.WriteFile(filepath.Join(options.StorePath, "copy.ndjson"), []byte(results), 0o600); err != nil {
		t.Fatal(err)
	}
	tr := forADollar()
	equal(t, "error", tr.run(t, "a\nb\nc"), nil)
	equal(t, "tally", tr.tally, batch.Tally{Total: 3, Completed: 1, Skipped: 2, Cost: 3})
}

// Whatever a results file and its journal hold, the batch does its task or refuses the files.
func FuzzStoredResults(f *testing.F) {
	sample := func(name string) string {
		content, err := os.ReadFile(filepath.Join("../../testdata/formats", name))
		if err != nil {
			f.Fatal(err)
		}
		return string(content)
	}
	f.Add(sample("batch-v1.results.ndjson")+`{"id":"`, "")
	f.Add(sample("batch-v2/shard-0-of-1.ndjson"), sample("batch-v2/shard-0-of-1.ndjson.running")+`{"runId":`)
	f.Fuzz(func(t *testing.T, results, journal string) {
		path := tempFile(t, results)
		if err := os.WriteFile(path+".running", []byte(journal), 0o600); err != nil {
			t.Fatal(err)
		}
		tr := newTrial(batch.Options{Jobs: 1, StorePath: path}, echo)
		if err := tr.run(t, `{"id":"new","task":"a"}`); err == nil && tr.calls() != 1 {
			t.Errorf("it completed with %d calls", tr.calls())
		}
	})
}
