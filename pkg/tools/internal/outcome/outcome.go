// Package outcome tells a model how a program ended.
package outcome

import (
	"context"
	"errors"
	"strings"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/process"
)

// Failure returns what a program printed and why it failed.
func Failure(output string, err error) error {
	switch {
	case errors.Is(err, process.ErrChanged):
		return tools.Errorf(tools.CodeDenied, "%w", err)
	case output == "":
		return err
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return errors.New(output) // the Set says which
	}
	return errors.New(JoinLines(output, err.Error()))
}

// JoinLines starts second on a line of its own.
func JoinLines(first, second string) string {
	if first == "" || second == "" || strings.HasSuffix(first, "\n") {
		return first + second
	}
	return first + "\n" + second
}
