package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"agentctl/pkg/agent"
)

type stopSignal struct {
	name   string
	number syscall.Signal
}

func stopSignals() []stopSignal {
	return []stopSignal{{"SIGINT", syscall.SIGINT}, {"SIGTERM", syscall.SIGTERM}, {"SIGHUP", syscall.SIGHUP}}
}

// cancelOnSignal turns the first stop signal into a cancellation. Later ones
// do nothing: timeout(1) sends two, and the run must still end its children.
func cancelOnSignal(cancel context.CancelCauseFunc) {
	// Caught, so that a write to a closed stdout fails instead of killing us.
	// Not ignored, because children would inherit that.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	caught := make(chan os.Signal, 1)
	for _, sig := range stopSignals() {
		if sig.number != syscall.SIGHUP || !signal.Ignored(sig.number) { // as under nohup
			signal.Notify(caught, sig.number)
		}
	}
	go func() {
		number := <-caught
		for _, sig := range stopSignals() {
			if sig.number == number {
				cancel(agent.Errorf(agent.CodeSignal, "cancelled by %s", sig.name))
			}
		}
	}()
}
