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
	pins := u.runner.Pin(args)
	return func(ctx context.Context, event agent.Event) error {
		if event.Type() != eventType {
			return nil
		}
		stdin := bytes.NewReader(append(output.AppendEvent(nil, event), '\n'))
		printed, err := u.capture(ctx, process.Command{Args: args, Stdin: stdin, Unconfined: true, Pins: pins})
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

func (u *Setup) runUntil(ctx context.Context, answer string) (passed bool, detail string, err error) {
	stdin := strings.NewReader(strings.TrimRight(answer, "\n") + "\n")
	printed, err := u.capture(ctx, process.Command{Args: process.ShellArgs(u.settings.Checks.Until), Stdin: stdin})
	if err == nil {
		return true, printed, nil
	}
	if !errors.As(err, new(*process.ExitError)) && !errors.Is(err, errToolTimeout) {
		return false, "", fmt.Errorf("cannot run --until: %w", err)
	}
	detail = fmt.Sprintf("$ %s\n%s\n[%v]\n%s", u.settings.Checks.Until, strings.TrimRight(printed, "\n"), err, u.runner.Sandbox.Explain(printed))
	return false, strings.TrimSpace(detail), nil
}

var errToolTimeout = errors.New("not finished within --tool-timeout")

// capture runs a command of the user's and returns all that it printed, clipped.
func (u *Setup) capture(ctx context.Context, command process.Command) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, u.settings.Limits.ToolTimeout, errToolTimeout)
	defer cancel()
	var printed clip.Buffer
	command.Stdout, command.Combined = &printed, true
	err := u.runner.Run(ctx, command)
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
