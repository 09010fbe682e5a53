// Package agent runs a tool-using language model in a loop, and reports what
// happens as a stream of events.
//
// An [Agent] is a model, its tools and its limits. It is built once, and carries
// out any number of tasks:
//
//	a, err := agent.New(agent.Config{Model: model, Tools: []tools.Tool{tools.Calculator()}})
//	if err != nil {
//		return err
//	}
//	result, err := a.Run(ctx, agent.Task{Text: "Calculate (3 + 4) * 5"})
//
// A nil error means a whole answer that passed every one of the [Checks]. Any other
// is an [*Error] that wraps its cause, for [errors.Is] and [errors.As].
// [Agent.Stream] is the same run, event by event.
//
// What belongs to one run comes with its [Task]: the folder that its tools and
// checks work in, the [Budget] that it shares with others, and the [Session] that
// it goes on from.
//
// # Terms
//
// A run is one task, from its start to its [Result]. It takes steps: in each, the model
// replies and the tool calls of the reply are carried out. A reply without calls is an
// answer, which must pass the checks. A writing run (see [Config.Writes]) works in a private
// copy of the workspace, and what it does there is its change. If the evidence of the
// checks holds, the change is delivered, which always means that it reaches the workspace
// or its branch. Otherwise it is kept.
//
// # One run, file by file
//
//  1. agent.go: [Agent.Stream] starts the run.
//  2. run.go sends the first and last events, and calls the rest in between.
//  3. change.go begins the change of a writing run, and moves the run into its copy.
//  4. start.go masks the input (input.go), runs the checks once before any change, and
//     adds the task to the session, or resumes the session's task (sessionchange.go).
//  5. loop.go takes steps until an answer passes, or steplimit.go or stuck.go ends the run.
//  6. conversation.go builds a step's request (prompt.go, facts.go, compact.go). retry.go
//     sends it until there is a reply, modelcall.go keeps each call within the budget, and
//     replystream.go turns the reply into events.
//  7. toolrunner.go runs the reply's tool calls. The agent's own tools are in owntools.go.
//  8. checkanswer.go checks an answer, and checkchange.go and review.go the change that
//     comes with it. What falls short goes back to the model, and the loop goes on.
//  9. deliver.go delivers the change or keeps it. Package change does the work on files.
//
// A run can have children, each a run of its own whose events it wraps (child.go). Attempts
// (attempts.go) and the tries of stronger models (escalate.go) take the place of 5 to 8.
// A sub-agent (subagent.go) is a tool.
//
// Every event goes through emitter.go, on the goroutine that reads the stream. That gives
// order and backpressure without a queue. A new event goes in event.go, and a new code
// of an error or a warning in error.go.
package agent
