package output

import (
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/agent"
)

// innermost unwraps the event of a child, or of a child's child.
func innermost(child *agent.Child) (name string, event agent.Event) {
	if inner, ok := child.Event.(*agent.Child); ok {
		name, event = innermost(inner)
		return child.Name + "/" + name, event
	}
	return child.Name, child.Event
}

// addChild shows what a child does, a line at a time. Its text is left out, since
// that of several would mingle.
func (t *transcript) addChild(child *agent.Child) {
	name, event := innermost(child)
	label := span{dim, "  " + name + " "}
	switch e := event.(type) {
	case *agent.ToolStart:
		t.row(label, span{cyan, "→ "}, span{plain, describeCall(e)})
	case *agent.ToolEnd:
		if e.IsError {
			t.row(label, verdict(false), span{dim, e.ToolName + " " + string(e.Code)})
		}
	case *agent.Retry:
		t.row(label, span{yellow, "↻ " + describeRetry(e)})
	case *agent.Warning:
		t.row(label, span{yellow, "! " + e.Warning})
	case *agent.Check:
		t.row(label, verdict(e.Passed), span{plain, describeCheck(e)})
	case *agent.Done:
		t.row(label, verdict(e.Result.Status == agent.StatusCompleted), span{plain, describeResult(e.Result)})
	}
}

// childStatuses say how far each running child has come.
type childStatuses []childStatus

type childStatus struct {
	runID, name, activity string
	steps                 int
}

// update takes in an event, and reports whether that changed anything.
func (s *childStatuses) update(child *agent.Child) bool {
	if child.Event == nil {
		return false
	}
	runID := child.Event.Head().RunID
	i := slices.IndexFunc(*s, func(one childStatus) bool { return one.runID == runID })
	if i < 0 {
		i = len(*s)
		*s = append(*s, childStatus{runID: runID, name: child.Name})
	}
	one := &(*s)[i]
	switch e := child.Event.(type) {
	case *agent.StepStart:
		one.steps++
		one.activity = ""
	case *agent.ToolStart:
		one.activity = e.ToolName
	case *agent.Check:
		one.activity = describeCheck(e)
	case *agent.Done:
		*s = slices.Delete(*s, i, i+1)
	default:
		return false
	}
	return true
}

// String puts the child that is furthest first, where a narrow line still has room.
func (s childStatuses) String() string {
	var parts []string
	furthestFirst := func(a, b childStatus) int { return b.steps - a.steps }
	for _, one := range slices.SortedStableFunc(slices.Values(s), furthestFirst) {
		parts = append(parts, strings.TrimSpace(fmt.Sprintf("%s step %d %s", one.name, one.steps, one.activity)))
	}
	return strings.Join(parts, " · ")
}
