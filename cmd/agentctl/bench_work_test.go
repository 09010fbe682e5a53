//go:build unix

package main

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
)

// BenchmarkWork is BenchmarkFeature for work on files and the guards around it.
func BenchmarkWork(b *testing.B) { benchmarkLoads(b, workLoads, "") }

func workLoads(scale int) map[string]load {
	project := map[string]string{"check.sh": "true"}
	for i := range 700 * scale {
		project[fmt.Sprintf("%s/p%d/f%d.txt", []string{"src", "src", "tests"}[i%3], i%37, i)] = strings.Repeat(fmt.Sprintln("line", i), 200)
	}
	with := func(l load, files map[string]string) load { l.files = files; return l }
	// Each of these changes one file in ten of the project.
	editing := func(args ...string) load {
		return with(steps(1, "shell", `{"command":"sed -i 1d src/*/f*0.txt"}`, append(args, "--tools=shell")...), project)
	}
	answer := chatReply("stop", []string{`{"content":"` + lastWord + `"}`})
	sums := func(args ...string) load {
		return steps(130*scale, "calculator", `{"expression":"3*STEP"}`, append(args, "--tools=calculator")...)
	}

	delegating := with(load{args: []string{"--stream", "--max-steps=100000", "--config=team.yaml"}},
		map[string]string{"team.yaml": "agents: [{name: helper, description: Helps}]"})
	for i := range 70 * scale {
		delegating.replies = append(delegating.replies, callReply(i, "helper", fmt.Sprintf(`{"task":"Part %d"}`, i)), answer)
	}
	reviewed := editing("--until=sh check.sh", "--reviewer=other")
	reviewed.replies = append(reviewed.replies, answer)
	reviewed.tokens = []string{`{"approve":true,"reason":"` + lastWord + `"}`}
	escalated := with(load{args: []string{"--tools=write", "--assert=grep -q " + lastWord, "--escalate=other"}}, project)
	escalated.replies = [][]byte{chatReply("stop", []string{`{"content":"wrong"}`})}
	traced := sums()
	traced.traced = true
	skills := map[string]string{"AGENTS.md": "Be brief."}
	for i := range 7 * scale {
		skills[fmt.Sprintf(".agents/skills/s%d/SKILL.md", i)] = fmt.Sprintf("---\nname: s%d\ndescription: Does %[1]d\n---\nSo.", i)
	}
	secrets := maps.Clone(project)
	secrets[".env"] = "API_TOKEN=0a1b2c3d4e5f6a7b8c9d0e1f"
	text := strings.Repeat("caf\xe9 old\n", 300_000*scale)

	return map[string]load{
		"unchanged":  with(load{args: []string{"--tools=write"}}, project),
		"edit":       editing(),
		"patch":      editing("--patch=../out.patch"),
		"until":      editing("--until=sh check.sh"),
		"only":       editing("--only-change=src"),
		"session":    editing("--session=out"),
		"reviewer":   reviewed,
		"escalate":   escalated,
		"attempts":   with(load{args: []string{"--tools=write", "--assert=true", "--attempts=3"}, replies: slices.Repeat([][]byte{answer}, 2)}, project),
		"masking":    with(steps(1, "shell", `{"command":"cat .env src/*/* src/*/* src/*/*"}`, "--tools=shell", "--sandbox=read-only"), secrets),
		"edit-all":   with(steps(1, "edit_file", `{"path":"big","old":"old","new":"new","all":true}`, "--tools=write"), map[string]string{"big": text}),
		"encoding":   {args: []string{"--encoding=latin1"}, stdin: text},
		"skills":     with(load{args: []string{"--tools=write"}}, skills),
		"steps":      sums(),
		"budget":     sums("--price=1,1", "--max-cost=1000"),
		"traces":     traced,
		"sub-agents": delegating,
	}
}
