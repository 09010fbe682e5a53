package assemble

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"agentctl/internal/config"
	"agentctl/internal/output"
	"agentctl/pkg/agent"
	"agentctl/pkg/tools/process"
	"agentctl/pkg/tools/taskinput"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/clip"
)

func (s *Setup) addHooks(context.Context) error {
	for _, hook := range s.settings.Tools.Hooks {
		eventType, line, _ := strings.Cut(hook, "=")
		if strings.TrimSpace(line) == "" {
			return fmt.Errorf("--hook %q has no command; write it as EVENT=COMMAND", hook)
		}
		if err := config.OneOf("--hook event", eventType, eventTypes()); err != nil {
			return err
		}
		s.Config.Hooks = append(s.Config.Hooks, s.commandHook(eventType, line))
	}
	return nil
}

// commandHook returns the hook that runs a line of shell for each event of one type.
func (s *Setup) commandHook(eventType, line string) agent.Hook {
	args := process.ShellArgs(line)
	return func(ctx context.Context, event agent.Event) error {
		w := workspace.FromContext(ctx)
		switch event.(type) {
		case *agent.StepStart, *agent.Warning:
			// Pin the hook's files before the model, or a session's saved change, can edit them.
			s.launcher.Pin(w, args)
		}
		if event.Type() != eventType {
			return nil
		}
		command := s.launcher.Pin(w, args)
		command.Stdin = bytes.NewReader(append(output.AppendEvent(nil, event), '\n'))
		printed, err := s.capture(ctx, w, command)
		if err == nil {
			return nil
		}
		printed = strings.TrimSpace(printed)
		reason := cmp.Or(printed, err.Error())
		switch event.(type) {
		case *agent.ToolStart:
			reason = cmp.Or(printed, "a hook refused the call: "+err.Error())
		case *agent.Failure, *agent.Done: // too late for a warning event
			s.complain(ctx, fmt.Sprintf("the hook on %s failed: %s", eventType, reason))
		}
		return errors.New(reason)
	}
}

var errToolTimeout = errors.New("not finished within --tool-timeout")

// capture runs a command of the user's and returns all that it printed, clipped.
func (s *Setup) capture(ctx context.Context, w *workspace.Workspace, command process.Command) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.settings.Limits.ToolTimeout, errToolTimeout)
	defer cancel()
	env, remove, err := taskinput.Expose(ctx, w)
	if err != nil {
		return "", err
	}
	defer remove()
	var printed clip.Buffer
	masked := w.Secrets().Printed(&printed)
	command.Stdout = masked
	command.Combined = true
	command.Env = env
	runErr := s.launcher.Runner(w).Run(ctx, command)
	closeErr := masked.Close()
	err = cmp.Or(runErr, closeErr)
	if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return printed.String(), err
}

func eventTypes() (names []string) {
	for _, event := range agent.BlankEvents() {
		names = append(names, event.Type())
	}
	return names
}
