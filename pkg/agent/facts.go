package agent

import (
	"cmp"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"time"

	"agentctl/pkg/tools"
	"agentctl/pkg/workspace"
	"agentctl/pkg/x/timeout"
)

// A Fact tells the model one thing about its situation, in a sentence or two, or
// nothing. It is asked once in a run, when the tools are prepared.
type Fact func(*workspace.Workspace) string

// brief ends the run's system prompt with its facts. They come last so that runs
// in different folders share the start of a request, which providers cache.
func (r *run) brief() {
	if !r.config.hasUntil() && r.work == nil && !slices.ContainsFunc(r.config.Tools, worksInFolder) {
		return
	}
	facts := []string{r.place(), r.whatIsDelivered(), r.untilCommands(), r.whatCounts(), r.rules(), r.protection()}
	for _, fact := range r.config.Facts {
		facts = append(facts, fact(r.workspace))
	}
	facts = append(facts, r.limits(), "[secret:KIND:N] hides a real value; edit around it.",
		"Nobody can answer questions. Only your last message is delivered.")

	r.facts = r.workspace.Secrets().Mask("About this run:\n- " + strings.Join(slices.DeleteFunc(facts, isEmpty), "\n- ")) // a check's command may hold one
	if r.request.System != "" {
		r.facts = "\n\n" + r.facts
	}
}

func isEmpty(text string) bool { return text == "" }

func worksInFolder(tool tools.Tool) bool { return tool.UsesFiles }

func (r *run) place() string {
	now := fmt.Sprintf("System: %s/%s. Date: %s.", runtime.GOOS, runtime.GOARCH, time.Now().Format(time.DateOnly))
	dir := r.workspace.Dir()
	if dir == "" {
		return now
	}
	if private := r.workspace.View().Copy; private != nil && private.Mounted {
		dir = r.workspace.Original().Dir()
	}
	git := "no git repository"
	branch, found := r.workspace.Branch()
	if branch = cmp.Or(r.result.Branch, branch); branch != "" {
		git = fmt.Sprintf("git branch %.100s", branch)
	} else if found {
		git = "in a git repository"
	}
	return fmt.Sprintf("Workspace: %s (%s). Write paths relative to it. %s", dir, git, now)
}

func (r *run) whatIsDelivered() string {
	if r.work == nil {
		return ""
	}
	var said []string
	if r.work.Branch() != "" {
		said = append(said, "Stay on this branch. What you leave uncommitted is committed for you, and your answer is its commit message. Files that git ignores are not delivered.")
	} else if !r.work.IsLive() {
		said = append(said, "This is a private copy. Your change is files and commits; what git ignores stays here, but for dependencies and what file tools wrote.")
	}
	if paths := r.work.Uncommitted(r.ctx); len(paths) > 0 {
		said = append(said, fmt.Sprintf("Uncommitted before you began, and the user's: %.400s.", strings.Join(paths, ", ")))
	}
	return strings.Join(said, " ")
}

// whatCounts says what evidence the checks must give.
func (r *run) whatCounts() string {
	if r.work == nil || !r.config.hasUntil() {
		return ""
	}
	said := "It sees only your change: no build output, no server of yours."
	if !r.workspace.Unprotects("", workspace.KindTests) {
		said += " You may edit tests, but the original tests and settings must pass too."
	}
	if r.config.Prove {
		said += " Bring a test that fails without your change, in a file of tests."
	}
	return said + " Answer as soon as the work is done, without running it again."
}

func (r *run) untilCommands() string {
	var commands []string
	for _, condition := range r.config.named() {
		if condition.Option == "Until" && condition.Value != "" {
			commands = append(commands, fmt.Sprintf("`%.1000s`", r.workspace.Secrets().Mask(condition.Value)))
		}
	}
	if commands == nil {
		return ""
	}
	return "Once you answer, this check is run, and a failure comes back to you: " + strings.Join(commands, " and ")
}

func (r *run) rules() string {
	var said []string
	if allow := r.config.Policy.Allow; len(allow) > 0 {
		said = append(said, fmt.Sprintf("These tools may be called only so: %.1000s.", strings.Join(allow, ", ")))
	}
	if deny := r.config.Policy.Deny; len(deny) > 0 {
		said = append(said, fmt.Sprintf("Denied: %.1000s.", strings.Join(deny, ", ")))
	}
	return strings.Join(said, " ")
}

func (r *run) protection() string {
	if !r.isInCheckout() {
		return ""
	}
	return r.workspace.Protection()
}

func (r *run) limits() string {
	text := fmt.Sprintf("Limits: %d replies", r.maxSteps)
	if left, isLimited := timeout.Left(r.ctx); isLimited {
		text += ", " + cmp.Or(r.config.Timeout, roughly(left)).String()
	}
	budget := r.budget.RunLimits()
	if budget.Tokens > 0 {
		text += fmt.Sprintf(", %d tokens", budget.Tokens)
	}
	if budget.Cost > 0 {
		text += fmt.Sprintf(", $%g", budget.Cost)
	}
	if len(r.config.Tools) > 0 {
		text += ". Make your look-ups together: a reply's tool calls run in order"
	}
	return text + "."
}

// roughly rounds the time left, so that attempts and sub-agents which start seconds
// apart have one system prompt, and share its place in the provider's cache.
func roughly(left time.Duration) time.Duration {
	switch {
	case left > 30*time.Minute:
		return left.Round(5 * time.Minute)
	case left > 4*time.Minute:
		return left.Round(time.Minute)
	case left > time.Minute:
		return left.Round(10 * time.Second)
	}
	return left.Round(time.Second)
}
