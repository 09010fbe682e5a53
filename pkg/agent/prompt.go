package agent

import (
	"fmt"
	"strings"

	"agentctl/pkg/tools"
)

const narrationPrompt = "Before each tool call, say in one short sentence what you are about to do."

func systemPrompt(config Config, set *tools.Set) string {
	var parts []string
	if config.System != "" {
		parts = append(parts, config.System)
	}
	if instructions := set.Instructions(); instructions != "" {
		parts = append(parts, instructions)
	}
	if len(set.Specs()) > 0 && !config.NoNarration {
		parts = append(parts, narrationPrompt)
	}
	if config.Schema != nil {
		schema, _ := compactJSON(string(config.Schema)) // New refuses what is not JSON
		parts = append(parts, "Your final answer must be only a JSON value that fits this JSON Schema:\n"+string(schema))
	}
	return strings.Join(parts, "\n\n")
}

func untilFeedback(detail string) string {
	return "The task is not done: its check failed. Fix the cause, then answer again. The check said:\n\n" + detail
}

// summaryPrompt asks to fold one more part of a transcript into the notes.
func summaryPrompt(task, notes, transcript string) string {
	return fmt.Sprintf(`An assistant is working on the task below and has run out of room. Write a summary that lets it go on without the transcript: what was asked, done, learned and decided, with exact names, paths and figures, and what is left to do. Be brief, and reply with only the summary.

<task>
%.2000s
</task>
<summary-so-far>
%s
</summary-so-far>
<transcript>
%s
</transcript>`, task, notes, transcript)
}

func summaryMessage(summary, latest string) string {
	text := "Earlier messages were replaced by this summary, to save room:\n\n" + summary
	if latest != "" {
		text += "\n\nThe latest step, in full:\n\n" + latest
	}
	return text
}
