package cli

import (
	"os"

	"agentctl/internal/telemetry"
	"agentctl/internal/version"
	"agentctl/pkg/agent"
)

// addTracing exports the runs that d is told of, if the environment asks for
// that. Whatever goes wrong with it is only a warning.
func (d *display) addTracing() {
	var err error
	d.tracer, err = telemetry.Start(os.Getenv, version.Name())
	d.warnOfTracing(err)
}

// trace is safe for concurrent use. taskID is empty outside a batch.
func (d *display) trace(taskID string, event agent.Event) {
	if d.tracer != nil {
		d.tracer.Observe(taskID, event)
	}
}

func (d *display) endTracing() {
	if d.tracer != nil {
		d.warnOfTracing(d.tracer.Close())
	}
}

func (d *display) warnOfTracing(err error) {
	if err != nil {
		d.std.complain(d.ctx, "warning: telemetry: "+err.Error())
	}
}
