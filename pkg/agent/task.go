package agent

import (
	"crypto/sha256"
	"fmt"
	"io"
	"slices"
	"strings"

	"agentctl/pkg/llm"
	"agentctl/pkg/workspace"
)

// A Task is the input of one run.
type Task struct {
	Text  string
	Files []llm.File
	// Title says in the *RunStart what the run is for. Text does not, since it may
	// hold data that is not for a log.
	Title string
	// HasInput says that Text holds data to work on, besides the request. Such a task
	// may be done even if every tool call is denied.
	HasInput bool
	// Inputs are the parts of Text that hold data. With HasInput and none, all of Text is one.
	Inputs []Input
	// Shared, if set, is the start that many tasks have in common, to be cached.
	Shared *llm.Prefix

	// Workspace is where tools, checks and hooks work. If it is nil, a run that a
	// tool started has that tool's, and any other has no folder.
	Workspace *workspace.Workspace
	// Budget is one that the run shares with others. If it is nil, a run that a
	// tool started shares that of the tool's run.
	Budget *Budget

	// Session is the conversation that the run continues and adds to; nil
	// starts one that is not kept. With no Text and no Files, or those of its
	// unfinished task, the run resumes the session's last task. A change that a
	// run does not deliver stays in the session, and the next run goes on with it.
	Session *Session

	// Branch, if set, takes the place of Config.Branch.
	Branch string

	// Patch, if set, is given the changes of a writing run whatever its status, in
	// the form that `git apply` takes. It returns where it saved them. A run that fails
	// without a reply or a change does not call it.
	Patch func(patch []byte) (path string, err error)

	// UnsolvedBy names models that Config.Escalate is to pass over, as they have failed
	// at this task before. The last model always tries.
	UnsolvedBy []string

	attempt *attempt // set if a parent run decides whether this run's change is delivered

	// Warnings arose while the task was prepared. They count as the run's own.
	Warnings []Warning
}

// Plus returns t followed by the text, files and warnings of attached.
func (t Task) Plus(attached Task) Task {
	if attached.Text != "" {
		attached.HasInput = true
		t.Inputs = slices.Concat(t.inputs(), attached.inputs())
		t.Text += "\n\n" + attached.Text
		t.HasInput = true
	}
	t.Files = slices.Concat(t.Files, attached.Files)
	t.Warnings = slices.Concat(t.Warnings, attached.Warnings)
	return t
}

// After is Plus with attached first, where a vendor can cache it for other tasks.
func (t Task) After(attached Task) Task {
	text := t.Text
	files := slices.Concat(attached.Files, t.Files)
	if attached.Text != "" {
		text = attached.Text + "\n\n" + t.Text
	}
	t = t.Plus(attached)
	t.Text = text
	t.Files = files
	return t
}

func (t Task) isEmpty() bool { return strings.TrimSpace(t.Text) == "" && len(t.Files) == 0 }

// digest is the same for two tasks with the same text and files.
func (t Task) digest() string {
	hash := sha256.New()
	_, _ = io.WriteString(hash, t.Text) // writing to a hash never fails
	for _, file := range t.Files {
		fmt.Fprintf(hash, "\x00%d\x00", len(file.Data))
		hash.Write(file.Data)
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}

// longestTitle is how many characters of a task's title the *RunStart shows.
const longestTitle = 1000

func (t Task) shortTitle() string { return fmt.Sprintf("%.*s", longestTitle, t.Title) }
