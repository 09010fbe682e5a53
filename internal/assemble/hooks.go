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

func (u *Setup) addHooks(context.Context) error {
	for _, hook := range u.settings.Tools.Hooks {
		eventType, line, _ := strings.Cut(hook, "=")
		if strings.TrimSpace(line) == "" {
			return fmt.Errorf("--hook %q has no command; write it as EVENT=COMMAND", hook)
		}
		if err := config.OneOf("--hook event", eventType, eventTypes()); err != nil {
			return err
		}
		u.Config.Hooks = append(u.Config.Hooks, u.commandHook(eventType, line))
	}
	return nil
}

func (u *Setup) commandHook(eventType, line string) agent.Hook {
	args := process.ShellArgs(line)
	return func(ctx context.Context, event agent.Event) error {
		w := workspace.FromContext(ctx)
		switch event.(type) {
		case *agent.StepStart, *agent.Warning: // before the model acts, or a session's change comes in
			u.launcher.Pin(w, args)
		}
		if event.Type() != eventType {
			return nil
		}
		command := u.launcher.Pin(w, args)
		command.Stdin = bytes.NewReader(append(output.AppendEvent(nil, event), '\n'))
		printed, err := u.capture(ctx, w, command)
		if err == nil {
			return nil
		}
		printed = strings.TrimSpace(printed)
		reason := cmp.Or(printed, err.Error())
		switch event.(type) {
		case *agent.ToolStart:
			reason = cmp.Or(printed, "a hook refused the call: "+err.Error())
		case *agent.Failure, *agent.Done: // too late for a warning event
			u.complain(ctx, fmt.Sprintf("the hook on %s failed: %s", eventType, reason))
		}
		return errors.New(reason)
	}
}

var errToolTimeout = errors.New("not finished within --tool-timeout")

// capture runs a command of the user's and returns all that it printed, clipped.
func (u *Setup) capture(ctx context.Context, w *workspace.Workspace, command process.Command) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, u.settings.Limits.ToolTimeout, errToolTimeout)
	defer cancel()
	env, remove, err := taskinput.Expose(ctx, w)
	if err != nil {
		return "", err
	}
	defer remove()
	var printed clip.Buffer
	masked := w.Secrets().Printed(&printed)
	command.Stdout, command.Combined, command.Env = masked, true, env
	err = cmp.Or(u.launcher.Runner(w).Run(ctx, command), masked.Close())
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
