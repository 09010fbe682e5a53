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

// A briefing tells the model the facts of its run.
type briefing struct {
	*runState
	maxSteps int
}

// text returns nothing for a run that works in no folder.
func (b briefing) text() string {
	if !b.config.hasUntil() && b.work == nil && !slices.ContainsFunc(b.config.Tools, worksInFolder) {
		return ""
	}
	facts := []string{b.place(), b.whatIsDelivered(), b.untilCommands(), b.whatCounts(), b.rules(), b.protection()}
	for _, fact := range b.config.Facts {
		facts = append(facts, fact(b.workspace))
	}
	facts = append(facts, b.limits(), "[secret:KIND:N] hides a real value; edit around it.",
		"Nobody can answer questions. Only your last message is delivered.")

	return b.workspace.Secrets().Mask("About this run:\n- " + strings.Join(slices.DeleteFunc(facts, isEmpty), "\n- ")) // a check's command may hold one
}

func isEmpty(text string) bool { return text == "" }

func worksInFolder(tool tools.Tool) bool { return tool.UsesFiles }

func (b briefing) place() string {
	now := fmt.Sprintf("System: %s/%s. Date: %s.", runtime.GOOS, runtime.GOARCH, time.Now().Format(time.DateOnly))
	dir := b.workspace.Dir()
	if dir == "" {
		return now
	}
	if private := b.workspace.View().Copy; private != nil && private.Mounted {
		dir = b.workspace.Original().Dir()
	}
	git := "no git repository"
	branch, found := b.workspace.Branch()
	if branch = cmp.Or(b.result.Branch, branch); branch != "" {
		git = fmt.Sprintf("git branch %.100s", branch)
	} else if found {
		git = "in a git repository"
	}
	return fmt.Sprintf("Workspace: %s (%s). Write paths relative to it. %s", dir, git, now)
}

func (b briefing) whatIsDelivered() string {
	if b.work == nil {
		return ""
	}
	var said []string
	if b.work.Branch() != "" {
		said = append(said, "Stay on this branch. What you leave uncommitted is committed for you, and your answer is its commit message. Files that git ignores are not delivered.")
	} else if !b.work.IsLive() {
		said = append(said, "This is a private copy. Your change is files and commits; what git ignores stays here, but for dependencies and what file tools wrote.")
	}
	if paths := b.work.Uncommitted(b.ctx); len(paths) > 0 {
		said = append(said, fmt.Sprintf("Uncommitted before you began, and the user's: %.400s.", strings.Join(paths, ", ")))
	}
	return strings.Join(said, " ")
}

// whatCounts says what evidence the checks must give.
func (b briefing) whatCounts() string {
	if b.work == nil || !b.config.hasUntil() {
		return ""
	}
	said := "It sees only your change: no build output, no server of yours."
	if !b.workspace.Unprotects("", workspace.KindTests) {
		said += " You may edit tests, but the original tests and settings must pass too."
	}
	if b.config.Prove {
		said += " Bring a test that fails without your change, in a file of tests."
	}
	return said + " Answer as soon as the work is done, without running it again."
}

func (b briefing) untilCommands() string {
	var commands []string
	for _, condition := range b.config.named() {
		if condition.Option == "Until" && condition.Value != "" {
			commands = append(commands, fmt.Sprintf("`%.1000s`", b.workspace.Secrets().Mask(condition.Value)))
		}
	}
	if commands == nil {
		return ""
	}
	return "Once you answer, this check is run, and a failure comes back to you: " + strings.Join(commands, " and ")
}

func (b briefing) rules() string {
	var said []string
	if allow := b.config.Policy.Allow; len(allow) > 0 {
		said = append(said, fmt.Sprintf("These tools may be called only so: %.1000s.", strings.Join(allow, ", ")))
	}
	if deny := b.config.Policy.Deny; len(deny) > 0 {
		said = append(said, fmt.Sprintf("Denied: %.1000s.", strings.Join(deny, ", ")))
	}
	return strings.Join(said, " ")
}

func (b briefing) protection() string {
	if !b.isInCheckout() {
		return ""
	}
	return b.workspace.Protection()
}

func (b briefing) limits() string {
	text := fmt.Sprintf("Limits: %d replies", b.maxSteps)
	if left, isLimited := timeout.Left(b.ctx); isLimited {
		text += ", " + cmp.Or(b.config.Timeout, roughly(left)).String()
	}
	budget := b.budget.RunLimits()
	if budget.Tokens > 0 {
		text += fmt.Sprintf(", %d tokens", budget.Tokens)
	}
	if budget.Cost > 0 {
		text += fmt.Sprintf(", $%g", budget.Cost)
	}
	if len(b.config.Tools) > 0 {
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
