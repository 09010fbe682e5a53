package agent

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/agent/session"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/option"
)

// A Condition is a check or a rule that a task must meet, such as the Until that runs a
// certain command. A task cannot be resumed without the conditions that it began with,
// and an undelivered change cannot be continued without its own.
type Condition = session.Condition

// Undisclosed returns the Condition for a value that is not to be stored.
func Undisclosed(option, value string) Condition {
	return Condition{Option: option, Digest: fmt.Sprintf("%.8x", sha256.Sum256([]byte(value)))}
}

// Digest is a hash of the checks' commands and Conditions, to tell whether they have changed.
// It is empty without Commands, Until or Assert.
func (c Checks) Digest() string {
	if !c.hasCommands() {
		return ""
	}
	return Undisclosed("", fmt.Sprintf("%t %t %q", c.hasUntil(), c.hasAssert(), c.named())).Digest
}

// named returns the conditions that the caller has named, and those of Commands.
func (c Checks) named() []Condition {
	all := slices.Clone(c.Conditions)
	for _, check := range c.Commands {
		if check.HeldOut {
			all = append(all, Undisclosed(option.Assert.Name(), check.Name))
		} else {
			all = append(all, Condition{Option: option.Until.Name(), Value: check.Name})
		}
	}
	return all
}

// conditions returns all that a task which begins now in w must meet.
func (c Checks) conditions(w *workspace.Workspace) []Condition {
	all := c.named()
	for i := range all {
		all[i].Value = w.Secrets().Mask(all[i].Value) // a command may hold a token
	}
	add := func(present bool, condition Condition) {
		if present && !slices.ContainsFunc(all, func(named Condition) bool { return named.Option == condition.Option }) {
			all = append(all, condition)
		}
	}
	add(c.Until != nil, Condition{Option: option.Until.Name()})
	add(c.Assert != nil, Condition{Option: option.Assert.Name()})
	add(c.Prove, Condition{Option: option.Prove.Name()})
	add(c.Reviewer != nil, Condition{Option: option.Reviewer.Name()})
	if c.Schema != nil {
		schema, _ := compactJSON(string(c.Schema)) // New refuses what is not JSON
		all = append(all, Undisclosed(option.Schema.Name(), string(schema)))
	}
	if slices.Contains(c.FailOn, CodeUnchanged) {
		all = append(all, Condition{Option: option.FailOn.Name(), Value: string(CodeUnchanged)})
	}
	all = append(all, globConditions(option.Protect.Name(), w.Protected())...)
	return append(all, globConditions(option.OnlyChange.Name(), w.Changeable())...)
}

func globConditions(option string, globs []string) (all []Condition) {
	for _, glob := range globs {
		all = append(all, Condition{Option: option, Value: glob})
	}
	return all
}

// conditions returns those of the run's checks and rules, and the branch that its change goes to.
func (r *run) conditions() []Condition {
	all := r.config.conditions(r.workspace)
	if r.result.Branch != "" {
		all = append(all, Condition{Option: option.Branch.Name(), Value: r.result.Branch})
	}
	return all
}

// checkConditions refuses to go on with a task, or with an undelivered change, without a
// check or a rule that it had. The run cannot bring those back by itself: a session may come
// from anywhere, so no command in it is ever run.
func (r *run) checkConditions() error {
	now := r.conditions()
	if _, completed := r.session.Output(); r.resuming && !completed {
		missing := without(r.session.Conditions(), now)
		if r.result.Branch != "" { // another will do, as the first may have moved
			missing = slices.DeleteFunc(missing, func(c Condition) bool { return c.Option == option.Branch.Name() })
		}
		if len(missing) > 0 {
			return Errorf(CodeUsage, "the task began with %s, which this run lacks or has changed; give the same again, or a new task",
				spell(missing))
		}
	}
	dropped := droppedFromChange(r.session.ChangeConditions(), now)
	if len(dropped) > 0 && r.carriesChange() {
		return Errorf(CodeUsage, "the undelivered change of this conversation is held to %s, which this run lacks; "+
			"give that again, or another in its place, or first deliver the change unchecked with `agentctl accept`", spell(dropped))
	}
	return nil
}

// droppedFromChange returns the conditions on a change that were there earlier, and are not
// now. A new value for the same option replaces the old, since a check may need correcting.
func droppedFromChange(earlier, now []Condition) []Condition {
	added := without(now, earlier)
	return slices.DeleteFunc(without(earlier, now), func(gone Condition) bool {
		isAboutAnswer := gone.Option == option.Schema.Name() || gone.Option == option.FailOn.Name()
		isReplaced := slices.ContainsFunc(added, func(other Condition) bool { return other.Option == gone.Option })
		return isAboutAnswer || isReplaced
	})
}

// without returns those of all that are not among others.
func without(all, others []Condition) []Condition {
	return slices.DeleteFunc(slices.Clone(all), func(c Condition) bool { return slices.Contains(others, c) })
}

// spell writes conditions as the reader would give them.
func spell(conditions []Condition) string {
	var options []string
	for _, c := range conditions {
		options = append(options, option.FromStored(c.Option).With(c.Value))
	}
	return strings.Join(options, " ")
}
