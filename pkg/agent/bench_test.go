package agent_test

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
)

func BenchmarkTokens(b *testing.B) {
	for _, count := range []int{50_000, 500_000} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			a := newAgent(b, agent.Config{Model: llm.Model{Provider: llmtest.Say(slices.Repeat([]string{" word"}, count)...)}})
			for b.Loop() {
				if _, err := a.Run(b.Context(), hello); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkSteps(b *testing.B) {
	for _, journaled := range []bool{false, true} {
		for _, steps := range []int{100, 1000, 10_000} {
			b.Run(fmt.Sprintf("journal=%t/%d", journaled, steps), func(b *testing.B) {
				a := newAgent(b, agent.Config{Model: llm.Model{Provider: endlessCalls()}, Tools: echo(), Limits: agent.Limits{MaxSteps: steps}})
				for b.Loop() {
					session := new(agent.Session)
					if journaled {
						session, _ = agent.OpenSession(journalPath(b))
					}
					if result, _ := a.Run(context.Background(), agent.Task{Text: "go", Session: session}); len(result.Steps) != steps {
						b.Fatal(result.Error)
					}
					session.Close()
				}
			})
		}
	}
}

func BenchmarkOpen100MBJournal(b *testing.B) {
	for _, resultBytes := range []int{100, 30_000} {
		b.Run(fmt.Sprintf("results=%dB", resultBytes), func(b *testing.B) {
			journal := bytes.NewBufferString(`{"format":"agentctl-session","version":1}` + "\n" + `{"type":"task","message":{"role":"user","text":"go"}}` + "\n")
			text := strings.Repeat("\tif a == \"naïve\" {\n", resultBytes/20)
			for i := 0; journal.Len() < 100e6; i++ {
				fmt.Fprintf(journal, `{"type":"reply","message":{"role":"assistant","calls":[{"id":"c%d","name":"read","arguments":"{}"}]}}
{"type":"call","callId":"c%[1]d"}
{"type":"result","result":{"callId":"c%[1]d","name":"read","text":%q}}
`, i, text)
			}
			path := writeFile(b, journalPath(b), journal.Bytes())
			b.SetBytes(int64(journal.Len()))
			for b.Loop() {
				session, err := agent.OpenSession(path)
				if err != nil {
					b.Fatal(err)
				}
				session.Close()
			}
		})
	}
}
