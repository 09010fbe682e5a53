package agent

import (
	"cmp"
	"fmt"
	"strings"

	"agentctl/internal/clip"
	"agentctl/pkg/llm"
)

const maxSchemaRepairs = 2

// check judges an answer. It stores either the run's output or feedback for
// the model, or returns the error that ends the run.
func (r *run) check(answer string) error {
	output := Output{Text: answer}
	if r.schema != nil {
		value, err := r.parseAnswer(answer)
		if err != nil {
			r.emit(&Check{Kind: CodeSchema, Detail: err.Error()})
			r.schemaMisses++
			return r.sendBack(r.schemaMisses <= maxSchemaRepairs, schemaFeedback(err),
				Errorf(CodeSchema, "the answer does not fit the schema: %v; loosen the schema or use another model", err))
		}
		r.emit(&Check{Kind: CodeSchema, Passed: true})
		r.schemaMisses, output = 0, Output{Text: value, IsJSON: true}
	}

	if r.config.Until != nil {
		// Looking first stops a change that would undo itself when it is run.
		if err := r.checkProtected(true); err != nil {
			return err
		}
		passed, detail, err := r.runUntil(output.Text)
		if err != nil {
			return err
		}
		r.emit(&Check{Kind: CodeUntil, Passed: passed, Detail: detail})
		if !passed {
			return r.sendBack(true, untilFeedback(detail),
				Errorf(CodeUntil, "--until still fails after %d steps (%s); mend that, or raise --max-steps", r.replies, ending(detail)))
		}
	}

	if err := cmp.Or(r.checkProtected(len(r.config.Protect.Patterns) == 0), interruption(r.ctx)); err != nil {
		return err
	}
	return r.session.store(record{Kind: recordOutput, Output: new(storedOutput(output))})
}

// sendBack gives the model feedback, and returns failure if it gets no other try.
func (r *run) sendBack(mayTryAgain bool, feedback string, failure error) error {
	if err := r.session.store(record{Kind: recordFeedback, Message: &llm.Message{Role: llm.RoleUser, Text: feedback}}); err != nil {
		return err
	}
	if !mayTryAgain || r.replies >= r.config.MaxSteps {
		return failure
	}
	return nil
}

func (r *run) parseAnswer(answer string) (string, error) {
	value, err := compactJSON(withoutFence(answer))
	if err != nil {
		return "", fmt.Errorf("it is not JSON: %w", err)
	}
	return string(value), r.schema.Validate(value)
}

// withoutFence drops a Markdown code fence around the whole of text.
func withoutFence(text string) string {
	text = strings.TrimSpace(text)
	if !strings.HasPrefix(text, "```") || !strings.HasSuffix(text, "```") {
		return text
	}
	text = strings.Trim(text, "`")
	if language, rest, ok := strings.Cut(text, "\n"); ok && !strings.ContainsAny(language, `{["`) {
		return rest
	}
	return strings.TrimPrefix(text, "json")
}

// runUntil holds the tools' lock, so that no other run writes meanwhile.
func (r *run) runUntil(answer string) (passed bool, detail string, err error) {
	lockErr := r.tools.Exclusive(r.ctx, func() { passed, detail, err = r.config.Until(r.ctx, answer) })
	return passed, clip.String(detail), cmp.Or(interruption(r.ctx), lockErr, err)
}

// ending returns the last of a command's output, where its verdict tends to be.
func ending(output string) string {
	const length = 300
	if len(output) > length {
		output = "…" + strings.ToValidUTF8(output[len(output)-length:], "")
	}
	return strings.TrimSpace(output)
}
