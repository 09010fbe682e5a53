package output

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"agentctl/pkg/agent"
	"agentctl/pkg/change"
)

// describeRun names a run's model and tools, after its id if it is of a batch.
func describeRun(start *agent.RunStart, id string) string {
	var facts []string
	if id != "" {
		facts = append(facts, "task "+id)
	}
	if model := strings.Trim(start.Provider+"/"+start.Model, "/"); model != "" {
		facts = append(facts, model)
	}
	if n := len(start.Tools); n > 4 {
		facts = append(facts, count(n, "tool"))
	} else if n > 0 {
		facts = append(facts, strings.Join(start.Tools, ", "))
	}
	return strings.Join(facts, " · ")
}

// describeInput gives a lone argument without its name, and others as JSON.
func describeInput(input []byte) string {
	parsed := gjson.ParseBytes(input)
	if fields := parsed.Map(); parsed.IsObject() && len(fields) <= 1 {
		for _, only := range fields {
			return only.String()
		}
		return ""
	}
	return parsed.String()
}

func describeCall(call *agent.ToolStart) string {
	return strings.TrimSpace(call.ToolName + " " + describeInput(call.Input))
}

func describeRetry(retry *agent.Retry) string {
	return fmt.Sprintf("retry %d with %s in %s: %s", retry.Attempt, retry.Model, duration(retry.Delay), retry.Error)
}

func describeCheck(check *agent.Check) string {
	where := map[change.Stage]string{
		change.Before:        " before the change",
		change.OriginalTests: " with the original tests",
		change.OldCode:       " on the old code",
	}
	finding := change.Finding{Passed: check.Passed, Tests: check.Tests}
	return fmt.Sprintf("%s check %s", check.Kind, describeFinding(finding, where[check.Stage]))
}

func describeFinding(finding change.Finding, where string) string {
	text := "failed" + where
	if finding.Passed {
		text = "passed" + where
	}
	if tests := finding.Tests; tests != nil {
		text += fmt.Sprintf(" (%d of %s)", tests.Passed, count(tests.Passed+tests.Failed, "test"))
	}
	return text
}

// describeEvidence gives a line for the stages, and one for the changed files that the checks depend on.
func describeEvidence(evidence *change.Evidence) (lines []string) {
	if evidence == nil {
		return nil
	}
	var stages []string
	add := func(finding *change.Finding, where string) {
		if finding != nil {
			stages = append(stages, describeFinding(*finding, where))
		}
	}
	add(evidence.Before, " before")
	add(evidence.After, " after")
	add(evidence.OriginalTests, " with the original tests")
	add(evidence.OldCode, " on the old code")
	if len(stages) > 0 {
		lines = append(lines, "evidence: "+strings.Join(stages, ", "))
	}
	if len(evidence.JudgeChanged) > 0 {
		lines = append(lines, fmt.Sprintf("the checks depend on: %.300s", strings.Join(evidence.JudgeChanged, ", ")))
	}
	return lines
}

func describeCompaction(compaction *agent.Compaction) string {
	return fmt.Sprintf("history shortened from %d to %d tokens", compaction.TokensBefore, compaction.TokensAfter)
}

// describeResult gives the status, and what is known of the run's size and cost.
func describeResult(result *agent.Result) string {
	facts := []string{string(result.Status)}
	if len(result.Steps) > 0 {
		facts = append(facts, count(len(result.Steps), "step"), duration(result.Duration))
	}
	if usage := result.Usage; usage != nil {
		facts = append(facts, fmt.Sprintf("%s in, %s out", thousands(usage.InputTokens), thousands(usage.OutputTokens)))
	}
	if result.Cost != nil {
		facts = append(facts, Dollars(*result.Cost))
	}
	return strings.Join(facts, " · ")
}

// describeWork names the attempt that won or the models that tried, and lists the changed files as git does.
func describeWork(result *agent.Result) (lines []string) {
	const mostFiles = 50
	for _, child := range result.Children {
		if strings.HasPrefix(child.Name, "attempt-") && child.Status == agent.StatusCompleted {
			lines = append(lines, child.Name+" won")
		}
		if agent.IsTry(child.Name) {
			lines = append(lines, describeTry(child))
		}
	}
	for _, file := range result.Changes[:min(len(result.Changes), mostFiles)] {
		lines = append(lines, fmt.Sprintf("%.1s %s", strings.ToUpper(string(file.Status)), file.Path))
	}
	if more := len(result.Changes) - mostFiles; more > 0 {
		lines = append(lines, "… "+count(more, "more file"))
	}
	lines = append(lines, describeEvidence(result.Evidence)...)
	if len(result.Changes) > 0 && result.Delivered != nil && !*result.Delivered {
		lines = append(lines, "not delivered")
	}
	if result.Commit != "" {
		lines = append(lines, fmt.Sprintf("committed to %s as %.12s", result.Branch, result.Commit))
	}
	return lines
}

func describeTry(try agent.ChildResult) string {
	text := fmt.Sprintf("%s by %s: %s", try.Name, try.Model, try.Status)
	if try.Cost != nil {
		text += " · " + Dollars(*try.Cost)
	}
	return text
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func thousands(n int) string {
	if n < 1000 {
		return fmt.Sprint(n)
	}
	return fmt.Sprintf("%.1fk", float64(n)/1000)
}

// Dollars writes a cost with its cents, and a small one with three digits.
func Dollars(cost float64) string {
	decimals := 2
	if cost > 0 {
		decimals = max(2, 2-int(math.Floor(math.Log10(cost))))
	}
	return fmt.Sprintf("$%.*f", decimals, cost)
}

func duration(milliseconds int64) string {
	switch d := time.Duration(milliseconds) * time.Millisecond; {
	case d < time.Second:
		return fmt.Sprint(milliseconds, "ms")
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	default:
		return d.Round(time.Second).String()
	}
}

// describeStep counts from 1, as people do.
func describeStep(start *agent.StepStart) string {
	if start.StepIndex == nil {
		return "step"
	}
	return fmt.Sprint("step ", *start.StepIndex+1)
}
