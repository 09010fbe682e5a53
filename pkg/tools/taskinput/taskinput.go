// Package taskinput hands the record that a task was made of to its checks and
// hooks, in the file that $TASK_INPUT names.
//
// The file exists only while such a command runs, so a model cannot look up the
// expected answer of an eval in it. The caller of a run sets the record by [NewContext],
// and whoever starts a command calls [Expose].
package taskinput

import (
	"cmp"
	"context"
	"fmt"
	"os"

	"agentctl/pkg/workspace"
)

type contextKey struct{}

// NewContext returns a context for the run of a task that has this record, which is JSON.
func NewContext(ctx context.Context, record string) context.Context {
	return context.WithValue(ctx, contextKey{}, record)
}

// Expose writes the record of ctx, if it has one, where a command in w can read
// it. It returns the variables for that command.
func Expose(ctx context.Context, w *workspace.Workspace) (env []string, remove func(), err error) {
	record, ok := ctx.Value(contextKey{}).(string)
	if !ok {
		return nil, func() {}, nil
	}
	folder, err := w.TempDir()
	if err != nil {
		return nil, nil, err
	}
	name, err := writeTemp(folder, record+"\n")
	if err != nil {
		return nil, nil, fmt.Errorf("cannot write the file of $TASK_INPUT: %w", err)
	}
	return []string{"TASK_INPUT=" + name}, func() { os.Remove(name) }, nil
}

func writeTemp(folder, content string) (name string, err error) {
	file, err := os.CreateTemp(folder, "task-*.json")
	if err != nil {
		return "", err
	}
	_, writeErr := file.WriteString(content)
	closeErr := file.Close()
	if err := cmp.Or(writeErr, closeErr); err != nil {
		os.Remove(file.Name())
		return "", err
	}
	return file.Name(), nil
}
