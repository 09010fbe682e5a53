// Package taskinput hands the record that a task was made of to its checks and
// hooks, in the file that $TASK_INPUT names.
//
// The file exists only while such a command runs, so a model cannot look up the
// expected answer of an eval in it.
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
	file, err := os.CreateTemp(folder, "task-*.json")
	if err == nil {
		remove = func() { os.Remove(file.Name()) }
		_, err = file.WriteString(record + "\n")
		if err = cmp.Or(err, file.Close()); err != nil {
			remove()
		}
	}
	if err != nil {
		return nil, nil, fmt.Errorf("cannot write the file of $TASK_INPUT: %w", err)
	}
	return []string{"TASK_INPUT=" + file.Name()}, remove, nil
}
