//go:build unix

package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentctl/internal/providertest"
	"agentctl/pkg/x/clip"
)

// TestAKnownSecretGetsNowhere has a shell, a command and a check print one in two
// writes, with a colour between them, where their output is cut.
func TestAKnownSecretGetsNowhere(t *testing.T) {
	const secret, calls = "qZ7wXk2vJ9pLm4Rt", 18
	random := rand.New(rand.NewPCG(13, 0))
	var replies []string
	scripts := map[string]string{
		"a.yaml": `commands: [{name: own, description: d, run: [sh, -c, 'sh "$(tr -dc 0-9).sh" | tee /dev/stderr']}]`,
	}
	for i := range calls {
		const end = clip.Limit/2 - 512
		before, after := end-random.IntN(len(secret)), 2*end
		if random.IntN(2) == 0 {
			before, after = after, before
		}
		split := 1 + random.IntN(len(secret)-1)
		scripts[fmt.Sprint(i, ".sh")] = fmt.Sprintf(`yes | head -c %d; echo "$DEPLOY_TOKEN" | cut -c -%d | tr -d '\n'; printf '%s'; sleep 0.01
echo "$DEPLOY_TOKEN" | cut -c %d-; yes | head -c %d`, before, split, []string{"", `\033[1m`}[random.IntN(2)], split+1, after)
		replies = append(replies, []string{fmt.Sprintf(`call shell {"command":"sh %d.sh"}`, i), fmt.Sprintf(`call own {"n":%d}`, i), "say Done."}[i%3])
	}
	server := providertest.Start(strings.Join(replies, "\n"))
	defer server.Close()
	out := t.TempDir()
	c := newChild(t, append(server.Env(), "DEPLOY_TOKEN="+secret, "GITHUB_STEP_SUMMARY="+filepath.Join(out, "summary")),
		"run", "--stream", "--format=github", "--tools=shell", "--sandbox=off", "--pass-env=DEPLOY_TOKEN", "-c", "a.yaml", fmt.Sprint("--max-steps=", calls),
		"--until", `sh 2.sh; sh 5.sh; echo "$DEPLOY_TOKEN"; false`,
		"--log", filepath.Join(out, "log"), "--session", filepath.Join(out, "session"), "--record", filepath.Join(out, "recording"), "task")
	for name, script := range scripts {
		check(t, os.WriteFile(filepath.Join(c.Dir, name), []byte(script), 0o600))
	}

	places := map[string]string{"stdout": c.start().finish(4), "stderr": c.stderr.String(), "request": server.Requests()[calls-1].Body}
	for _, name := range []string{"summary", "log", "session", "recording"} {
		text, err := os.ReadFile(filepath.Join(out, name))
		check(t, err)
		places[name] = string(text)
	}
	for name, text := range places {
		if strings.Contains(text, secret[:6]) || strings.Contains(text, secret[len(secret)-6:]) {
			t.Errorf("part of the secret is in the %s", name)
		}
		if name != "recording" && !strings.Contains(text, "[secret:deploy-token:1]") {
			t.Errorf("no mask is in the %s", name)
		}
	}
}
