package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/workspace"
	"agentctl/pkg/x/option"
)

const maxPathsNamed = 10

// reportRecovery tells what was put back after killed runs, before this one could take it for the original.
func (r *run) reportRecovery() {
	if r.work.owner != r {
		return
	}
	for _, recovery := range r.work.recovered {
		r.events.warn(CodeProtect, "an earlier run was killed; "+putBackNote(recovery.Breaches, recovery.SavedID))
	}
}

// breaches returns the changes to what is protected. It costs nothing in a run that has written nothing.
func (r *run) breaches(ctx context.Context) ([]workspace.Breach, error) {
	if !r.work.written.Load() {
		return nil, nil
	}
	return r.work.checkpoint.Breaches(ctx)
}

// putBack undoes the model's breaches. It returns what the model must be told if
// there were any, and an error if they end the run.
func (r *run) putBack(ctx context.Context, breaches []workspace.Breach) (told string, err error) {
	breaches = slices.DeleteFunc(slices.Clone(breaches), func(b workspace.Breach) bool { return b.ByCheck || b.Product })
	if len(breaches) == 0 {
		return "", nil
	}
	savedID, failure := r.work.checkpoint.PutBack(ctx, breaches)
	note := putBackNote(breaches, savedID)
	r.refuseWrite(note)
	told = putBackFeedback(breaches)
	if failure == nil {
		r.events.warn(CodeProtect, note)
		if breaches = slices.DeleteFunc(breaches, func(b workspace.Breach) bool { return !b.Strict }); len(breaches) == 0 {
			return told, nil
		}
	}
	detail := "protected files changed: " + pathsOf(breaches)
	r.events.emit(&Check{Kind: CodeProtect, Detail: detail})
	if failure != nil {
		return told, Errorf(CodeProtect, "%s; %w; restore them, and do not trust this run's work. %s", detail, failure, breaches[0])
	}
	return told, Errorf(CodeProtect, "%s; they were put back, but do not trust this run's work", detail)
}

// discard silently undoes the breaches that wanted picks, which are nobody's fault.
// It reports whether there were any.
func (r *run) discard(breaches []workspace.Breach, wanted func(workspace.Breach) bool) (bool, error) {
	breaches = slices.DeleteFunc(slices.Clone(breaches), func(b workspace.Breach) bool { return !wanted(b) })
	if len(breaches) == 0 {
		return false, nil
	}
	_, err := r.work.checkpoint.PutBack(r.ctx, breaches)
	if errors.Is(err, workspace.ErrNotKept) { // as when the check itself installs dependencies
		return false, nil
	}
	return err == nil, err
}

// restoreJudge comes between an answer and its checks. If it puts anything back, the answer does not count.
func (r *run) restoreJudge() (counts bool, err error) {
	if r.work.owner != r && !r.config.hasCommands() {
		return true, nil
	}
	breaches, err := r.breaches(r.ctx)
	if err != nil {
		return false, err
	}
	told, err := r.putBack(r.ctx, breaches)
	if told == "" {
		r.justLooked = r.writes() && r.work.owner == r && r.work.written.Load() && len(breaches) == 0
		_, err := r.discard(breaches, func(b workspace.Breach) bool { return b.Product })
		return true, err
	}
	if err = cmp.Or(r.sendBack(told), err); err == nil && r.replies >= r.config.MaxSteps {
		err = Errorf(CodeProtect, "protected files were put back, and no step is left for another answer; raise %s", option.MaxSteps)
	}
	return false, cmp.Or(err, r.mayContinue())
}

// runGuarded runs a check, and sees to what it writes to protected files. That is its
// own doing only if the run's code does not name them, and it does so again from the
// originals. Something that the model left running would not.
func (r *run) runGuarded(ctx context.Context, check CheckFunc, answer string) (passed bool, detail string, err error) {
	watched, justLooked := r.work.checkpoint, r.justLooked
	r.justLooked = false
	if watched == nil {
		return check(ctx, answer)
	}
	if !r.writes() && !r.work.written.Load() { // spares each task of a batch a walk of the workspace
		if passed, detail, err = check(ctx, answer); err != nil || watched.Intact() {
			return passed, detail, err
		}
		r.work.written.Store(true)
		return passed, detail, nil
	}
	for first := true; ; first = false {
		if failed := watched.Aside(ctx, justLooked && first, func() { passed, detail, err = check(ctx, answer) }); failed != nil || err != nil {
			return false, "", cmp.Or(err, failed)
		}
		breaches, failed := watched.LastBreaches(ctx)
		if failed != nil {
			return false, "", failed
		}
		if told, err := r.putBack(ctx, breaches); told != "" {
			return false, told, err
		}
		if passed && !first {
			return true, detail, nil
		}
		if found, err := r.discard(breaches, func(b workspace.Breach) bool { return b.ByCheck }); !found || !passed {
			return passed, detail, err
		}
	}
}

// lastLook puts back what the run changed since its last check, however it has ended.
// A strict breach matters more than the outcome so far.
func (r *run) lastLook(outcome error) error {
	if r.work.owner != r {
		return outcome
	}
	ctx := context.WithoutCancel(r.ctx)
	var breaches []workspace.Breach
	if outcome != nil || !r.writes() { // else the answer's checks have only just looked
		var err error
		if breaches, err = r.breaches(ctx); err != nil {
			return cmp.Or(outcome, err)
		}
	}
	switch _, err := r.putBack(ctx, breaches); {
	case err != nil || outcome != nil:
		return cmp.Or(err, outcome)
	case len(r.workspace.Protected())+len(r.workspace.Changeable()) > 0:
		r.events.emit(&Check{Kind: CodeProtect, Passed: true})
	}
	return nil
}

func putBackNote(breaches []workspace.Breach, savedID string) string {
	note := "put back " + pathsOf(breaches)
	if savedID != "" {
		note += " (`agentctl undo " + savedID + "` brings back what was replaced)"
	}
	return note + ": " + breaches[0].String()
}

func putBackFeedback(breaches []workspace.Breach) string {
	var text strings.Builder
	text.WriteString("Your answer does not count: these files are protected, and were put back as they were.\n")
	for _, breach := range breaches[:min(len(breaches), maxPathsNamed)] {
		fmt.Fprintf(&text, "- %s %s\n", breach.Path, breach.Why)
	}
	return text.String() + "Do the task without changing them, then answer again."
}

func pathsOf(breaches []workspace.Breach) string {
	var paths []string
	for _, breach := range breaches[:min(len(breaches), maxPathsNamed)] {
		paths = append(paths, breach.Path)
	}
	if len(breaches) > maxPathsNamed {
		return fmt.Sprintf("%s and %d more", strings.Join(paths, ", "), len(breaches)-maxPathsNamed)
	}
	return strings.Join(paths, ", ")
}
