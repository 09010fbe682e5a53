package batch

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"agentctl/pkg/agent"
	"agentctl/pkg/x/clip"
)

// A junitReport holds its cases to the end, since their counts come first.
type junitReport struct {
	cases                   []byte
	tests, failures, errors int
	seconds                 float64
}

func (*junitReport) expect(task) {}

func (r *junitReport) add(t task, result gjson.Result) []byte {
	var body string
	switch agent.Status(result.Get("status").Str) {
	case agent.StatusCompleted:
		body = "<system-out>" + xmlText(clip.String(textOf(result.Get("output")))) + "</system-out>"
	case agent.StatusCheckFailed, agent.StatusBlocked:
		r.failures++
		body = junitFault("failure", result.Get("code").Str, result.Get("error").Str, result.Get("lastText").Str)
	default:
		r.errors++
		body = junitFault("error", result.Get("code").Str, result.Get("error").Str, result.Get("lastText").Str)
	}
	r.addCase(t.plainID(), result.Get("duration").Num/1000, body)
	return nil
}

func (r *junitReport) addCase(name string, seconds float64, body string) {
	r.tests++
	r.seconds += seconds
	r.cases = fmt.Appendf(r.cases, `    <testcase classname="agentctl" name="%s" time="%.3f">%s</testcase>`+"\n",
		xmlText(name), seconds, body)
}

func (r *junitReport) end(stopped error) []byte {
	if stopped != nil { // or the tasks that did run could pass for all
		r.errors++
		r.addCase("the rest of the batch", 0, junitFault("error", "stopped", stopped.Error(), ""))
	}
	counts := fmt.Sprintf(`name="agentctl" tests="%d" failures="%d" errors="%d" time="%.3f"`, r.tests, r.failures, r.errors, r.seconds)
	return fmt.Appendf(nil, `<?xml version="1.0" encoding="UTF-8"?>
<testsuites %s>
  <testsuite %[1]s skipped="0">
%s  </testsuite>
</testsuites>
`, counts, r.cases)
}

// junitFault begins its text with the cause, since GitLab never shows the message.
func junitFault(element, code, message, lastText string) string {
	text := message
	if lastText != "" {
		text += "\n\nThe model's last words:\n" + clip.String(lastText)
	}
	return fmt.Sprintf(`<%s type="%s" message="%s">%s</%[1]s>`, element, xmlText(code), xmlText(message), xmlText(text))
}

// xmlText escapes more than XML needs: with no line break, control character or
// bracket left, neither a terminal nor a CI runner acts on the text.
func xmlText(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		switch {
		case strings.ContainsRune("<>&\"[\t\n\r", r):
			fmt.Fprintf(&escaped, "&#%d;", r)
		case unicode.IsControl(r), r == 0xFFFE, r == 0xFFFF: // XML has no way to write most of these
			escaped.WriteRune(unicode.ReplacementChar)
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}
