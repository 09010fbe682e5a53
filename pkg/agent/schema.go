package agent

import (
	"fmt"
	"strings"
)

const maxSchemaRepairs = 2

func (c *checker) parseAnswer(answer string) (string, error) {
	value, err := compactJSON(withoutFence(answer))
	if err != nil {
		return "", fmt.Errorf("it is not JSON: %w", err)
	}
	return string(value), c.schema.Validate(value)
}

// repair asks for an answer that fits the schema, if the model has a try left.
func (c *checker) repair(miss error) error {
	c.events.emit(&Check{Kind: CodeSchema, Detail: miss.Error()})
	if err := c.sendBack(schemaFeedback(miss)); err != nil {
		return err
	}
	c.schemaMisses++
	if c.schemaMisses > maxSchemaRepairs || c.stepLimit.isUsedUp() {
		return Errorf(CodeSchema, "the answer does not fit the schema: %v; loosen the schema or use another model", miss)
	}
	return nil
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

func schemaFeedback(miss error) string {
	return fmt.Sprintf("Your answer does not fit the JSON Schema: %v\nReply with only the corrected JSON.", miss)
}
