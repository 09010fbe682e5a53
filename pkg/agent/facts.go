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

// runFacts writes what the model is told about its run: its folder, checks, rules and limits.
type runFacts struct {
	*runState
	maxSteps int
}

// text returns the facts as a list, or nothing for a run that works in no folder.
func (f runFacts) text() string {
	usesFiles := slices.ContainsFunc(f.config.Tools, func(tool tools.Tool) bool { return tool.UsesFiles })
	if !f.config.hasUntil() && f.change == nil && !usesFiles {
		return ""
	}
	facts := []string{f.place(), f.whatIsDelivered(), f.untilCommands(), f.whatCounts(), f.rules(), f.protection()}
	for _, fact := range f.config.Facts {
		facts = append(facts, fact(f.workspace))
	}
	facts = append(facts, f.limits(), "[secret:KIND:N] hides a real value; edit around it.",
		"Nobody can answer questions. Only your last message is passed on.")
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })

	text := "About this run:\n- " + strings.Join(facts, "\n- ")
	return f.workspace.Secrets().Mask(text) // a check's command may hold a secret
}

// place says where and when the run works.
func (f runFacts) place() string {
	now := fmt.Sprintf("System: %s/%s. Date: %s.", runtime.GOOS, runtime.GOARCH, time.Now().Format(time.DateOnly))
	dir := f.workspace.Dir()
	if dir == "" {
		return now
	}
	if private := f.workspace.View().Copy; private != nil && private.Mounted {
		dir = f.workspace.Original().Dir()
	}
	git := "no git repository"
	branch, found := f.workspace.Branch()
	branch = cmp.Or(f.result.Branch, branch)
	if branch != "" {
		git = fmt.Sprintf("git branch %.100s", branch)
	} else if found {
		git = "in a git repository"
	}
	return fmt.Sprintf("Workspace: %s (%s). Write paths relative to it. %s", dir, git, now)
}

func (f runFacts) whatIsDelivered() string {
	if f.change == nil {
		return ""
	}
	var said []string
	if f.change.Branch() != "" {
		said = append(said, "Stay on this branch. What you leave uncommitted is committed for you, "+
			"and your answer is its commit message. Files that git ignores are not delivered.")
	} else if !f.change.IsLive() {
		said = append(said, "This is a private copy. Your change is files and commits; "+
			"what git ignores stays here, but for dependencies and what file tools wrote.")
	}
	if paths := f.change.Uncommitted(f.ctx); len(paths) > 0 {
		said = append(said, fmt.Sprintf("Uncommitted before you began, and the user's: %.400s.", strings.Join(paths, ", ")))
	}
	return strings.Join(said, " ")
}

// whatCounts says what evidence the checks must give.
func (f runFacts) whatCounts() string {
	if f.change == nil || !f.config.hasUntil() {
		return ""
	}
	said := "It sees only your change: no build output, no server of yours."
	if !f.workspace.Unprotects("", workspace.KindTests) {
		said += " You may edit tests, but the original tests and settings must pass too."
	}
	if f.config.Prove {
		said += " Bring a test that fails without your change, in a file of tests."
	}
	return said + " Answer as soon as the work is done, without running it again."
}

func (f runFacts) untilCommands() string {
	var commands []string
	for _, condition := range f.config.named() {
		if condition.Option == "Until" && condition.Value != "" {
			commands = append(commands, fmt.Sprintf("`%.1000s`", f.workspace.Secrets().Mask(condition.Value)))
		}
	}
	if commands == nil {
		return ""
	}
	return "Once you answer, this check is run, and a failure comes back to you: " + strings.Join(commands, " and ")
}

func (f runFacts) rules() string {
	var said []string
	if allow := f.config.Policy.Allow; len(allow) > 0 {
		said = append(said, fmt.Sprintf("These tools may be called only so: %.1000s.", strings.Join(allow, ", ")))
	}
	if deny := f.config.Policy.Deny; len(deny) > 0 {
		said = append(said, fmt.Sprintf("Denied: %.1000s.", strings.Join(deny, ", ")))
	}
	return strings.Join(said, " ")
}

func (f runFacts) protection() string {
	if !f.isInCheckout() {
		return ""
	}
	return f.workspace.Protection()
}

func (f runFacts) limits() string {
	text := fmt.Sprintf("Limits: %d replies", f.maxSteps)
	if left, isLimited := timeout.Left(f.ctx); isLimited {
		text += ", " + cmp.Or(f.config.Timeout, roughly(left)).String()
	}
	limits := f.budget.RunLimits()
	if limits.Tokens > 0 {
		text += fmt.Sprintf(", %d tokens", limits.Tokens)
	}
	if limits.Cost > 0 {
		text += fmt.Sprintf(", $%g", limits.Cost)
	}
	if len(f.config.Tools) > 0 {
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
