package secret_test

import (
	"strings"
	"testing"

	"agentctl/pkg/secret"
)

func TestIsName(t *testing.T) {
	for want, names := range map[bool]string{
		true:  "GITHUB_TOKEN ADMIN_TOKENS MAX_API_KEY DB_PASS Authorization X-Goog-Api-Key Cookie sig X-Amz-Signature metadata.apiKey client_secret",
		false: "PWD PATH GIT_AUTHOR_NAME SSH_ASKPASS Content-Type api-version max_tokens thinking.budget_tokens generationConfig.maxOutputTokens",
	} {
		for name := range strings.FieldsSeq(names) {
			if secret.IsName(name) != want {
				t.Errorf("IsName(%q) = %t", name, !want)
			}
		}
	}
}

func TestAppears(t *testing.T) {
	for text, want := range map[string]bool{
		"postgres://app:hunter2@db/app":      true,
		"use ghp_0123456789abcdefABCDEF now": true,
		"ssh://git@example.com/app":          false,
		"sk-learn-is-not-a-key-at-all":       false,
	} {
		if secret.Appears(text) != want {
			t.Errorf("Appears(%q) = %t", text, !want)
		}
	}
}
