package check

import "strings"

// tapFailures remember the first failures in the output of tape, node --test and the like.
// These runners do not list them at the end, which is the part of a long output that is shown.
type tapFailures struct {
	lines []string
	since int // how many lines have followed the first
}

func (t *tapFailures) read(line string) {
	const most = 10
	if len(t.lines) > 0 {
		t.since++
	}
	line = strings.TrimSpace(line)
	isFailure := strings.HasPrefix(line, "not ok ") && !strings.Contains(line, "# TODO")
	if isFailure && len(t.lines) < most {
		t.lines = append(t.lines, line)
	}
}

// reminder returns the failures once more, unless they are still in sight.
func (t *tapFailures) reminder() string {
	const inSight = 50 // lines
	if t.since <= inSight {
		return ""
	}
	return "\n[The first failures above were]\n" + strings.Join(t.lines, "\n") + "\n"
}
