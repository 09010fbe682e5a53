package batch_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/tidwall/gjson"

	"agentctl/internal/batch"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
)

// sleeper takes as long as the task says.
func sleeper(task string) llmtest.Turn {
	delay, _ := time.ParseDuration(task)
	time.Sleep(delay)
	return echo(task)
}

func TestVerdict(t *testing.T) {
	for in, want := range map[string]struct {
		code  agent.Code
		calls int
	}{
		"a\nb":                      {"", 2},
		"!network\n!unavailable\nb": {"network", 3},
		"!network\n!bad_request\nb": {"failed", 3},
		"!bad_request\n!network":    {"failed", 2},
		"{oops\nb":                  {"failed", 1},
		"a\n!auth\nb\nc":            {"failed", 2},
		"!quota\nb":                 {"failed", 1},
	} {
		tr := newTrial(batch.Options{Jobs: 1}, echo)
		equal(t, in, codeOf(tr.run(t, in)), want.code)
		equal(t, in+": calls", tr.calls(), want.calls)
		equal(t, in+": complaints", len(tr.complaints), tr.tally.Failed)
	}
}

func TestJobsAndOrder(t *testing.T) {
	for keep, want := range map[bool][]string{false: {"2=1s", "3=2s", "1=4s"}, true: {"1=4s", "2=1s", "3=2s"}} {
		synctest.Test(t, func(t *testing.T) {
			tr, start := newTrial(batch.Options{Jobs: 2, KeepOrder: keep}, sleeper), time.Now()
			equal(t, "error", tr.run(t, "4s\n1s\n2s"), nil)
			equal(t, "results", tr.printed(t), want)
			equal(t, "time", time.Since(start), 4*time.Second)
		})
	}
}

func TestKeepOrderStoresAtOnceAndWaitsAtItsWindow(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr := newTrial(batch.Options{Jobs: 2, KeepOrder: true, StorePath: tempFile(t, "")}, sleeper)
		go func() {
			time.Sleep(time.Minute)
			equal(t, "printed", tr.printed(t), nil)
			equal(t, "stored", len(outcomes(t, contentOf(t, tr.StorePath))), 128)
		}()
		equal(t, "error", tr.run(t, "1h\n"+strings.Repeat("0s\n", 140)), nil)
		equal(t, "printed in the end", len(tr.printed(t)), 141)
	})
}

func TestKeepOrderWithAnyNumberOfJobs(t *testing.T) {
	tr := newTrial(batch.Options{Jobs: math.MaxInt, KeepOrder: true}, echo)
	equal(t, "error", tr.run(t, "a\nb"), nil)
	equal(t, "results", tr.printed(t), []string{"1=a", "2=b"})
}

func TestWarningOfEveryRunIsReportedOnce(t *testing.T) {
	tr := newTrial(batch.Options{Attached: agent.Task{Warnings: []agent.Warning{{Code: agent.CodeEncoding, Warning: "odd"}}}}, echo)
	equal(t, "error", tr.run(t, "a\nb\nc"), nil)
	equal(t, "complaints", tr.complaints, []string{"warning: odd"})
	equal(t, "results that count it", strings.Count(tr.out.String(), `"warnings":1`), 3)
}

func TestStream(t *testing.T) {
	tr := newTrial(batch.Options{Stream: true, Jobs: 1}, echo)
	_ = tr.run(t, `{"id":"x","task":"a"}`+"\n{oops")
	var got []string
	for line := range strings.Lines(tr.out.String()) {
		got = append(got, gjson.Get(line, "id").String()+" "+gjson.Get(line, "type").Str)
	}
	equal(t, "events", got, []string{"x run_start", "x step_start", "x llm_token", "x llm_stream", "x step_end", "x done", "2 run_start", "2 error", "2 done"})
	equal(t, "log", tr.log.String(), tr.out.String())

	tr = newTrial(batch.Options{Stream: true, KeepOrder: true}, echo)
	equal(t, "with KeepOrder", codeOf(tr.run(t, "a")), agent.CodeUsage)
}

func TestSignalEndsRunsAndABlockedRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		blocked, feed := io.Pipe()
		defer feed.Close()
		ctx, cancel := context.WithCancelCause(t.Context())
		time.AfterFunc(time.Second, func() { cancel(agent.Errorf(agent.CodeSignal, "cancelled by SIGINT")) })

		tr := newTrial(batch.Options{StorePath: tempFile(t, ""), KeepOrder: true}, echo)
		err := tr.runUntil(ctx, t, io.MultiReader(strings.NewReader("hang\nb\n"), blocked))
		equal(t, "code", codeOf(err), agent.CodeSignal)
		equal(t, "printed", tr.printed(t), []string{"1!signal", "2=b"})
		equal(t, "stored", outcomes(t, contentOf(t, tr.StorePath)), []string{"2=b"})
	})
}

func TestFailedWriteCancelsButLosesNothing(t *testing.T) {
	tr := newTrial(batch.Options{Jobs: 2, Stream: true, StorePath: tempFile(t, "")}, echo)
	tr.Print = func(line []byte) error {
		if gjson.GetBytes(line, "type").Str == "done" {
			return syscall.EPIPE
		}
		return nil
	}
	if err := tr.run(t, "hang\nb\nc"); !errors.Is(err, syscall.EPIPE) {
		t.Errorf("got %v", err)
	}
	equal(t, "stored", outcomes(t, contentOf(t, tr.StorePath)), []string{"2=b"})
}

func TestBudget(t *testing.T) {
	const perToken = 1e4 // a cent
	for name, turn := range map[string]llmtest.Turn{
		"reported":  llmtest.Say("ok").WithUsage(llm.Usage{OutputTokens: 1000}),
		"estimated": llmtest.Say(strings.Repeat("x", 4000)),
		"failed":    llmtest.Fail(llm.Errorf(llm.CodeProtocol, "it broke"), strings.Repeat("x", 4000)),
	} {
		t.Run(name, func(t *testing.T) {
			store := tempFile(t, "")
			for _, try := range []struct {
				budget float64
				calls  int
			}{{25, 3}, {25, 0}, {35, 1}} {
				tr := newTrial(batch.Options{Jobs: 1, Budget: try.budget, StorePath: store}, func(string) llmtest.Turn { return turn })
				tr.config.Model.Price = &llm.Price{Output: perToken}
				equal(t, "code", codeOf(tr.run(t, "a\nb\nc\nd\ne")), agent.CodeMaxCost)
				equal(t, "calls", tr.calls(), try.calls)
			}
		})
	}
	t.Run("stored without a price", func(t *testing.T) {
		options := batch.Options{StorePath: tempFile(t, "")}
		equal(t, "error", newTrial(options, echo).run(t, "a"), nil)
		options.Budget = 0.01
		tr := newTrial(options, echo)
		tr.config.Model.Price = &llm.Price{Output: perToken}
		equal(t, "with nothing left to run", tr.run(t, "a"), nil)
		equal(t, "code", codeOf(tr.run(t, "a\nb")), agent.CodeMaxCost)
	})
	t.Run("needs every price", func(t *testing.T) {
		tr := newTrial(batch.Options{Budget: 1}, echo)
		tr.config.Fallbacks = []llm.Model{tr.config.Model}
		tr.config.Model.Price = &llm.Price{Output: 1}
		if err := tr.run(t, "a"); codeOf(err) != agent.CodeUsage || strings.Contains(err.Error(), "--price") {
			t.Errorf("got %v, but --price is not for a fallback", err)
		}
	})
}

// timed notes when each call came, and plays the turns before it echoes.
func timed(options batch.Options, first ...llmtest.Turn) (*trial, *[]time.Duration) {
	var tr *trial
	start, times := time.Now(), new([]time.Duration)
	tr = newTrial(options, func(task string) llmtest.Turn {
		tr.mu.Lock()
		*times = append(*times, time.Since(start))
		n := len(*times)
		tr.mu.Unlock()
		if n <= len(first) {
			return first[n-1]
		}
		return sleeper(task)
	})
	return tr, times
}

func tooManyRequests(wait time.Duration) llmtest.Turn {
	return llmtest.Fail(&llm.Error{Code: llm.CodeRateLimit, Message: "slow down", RetryAfter: wait})
}

func TestRateCountsEveryCallAndSparesTheTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr, times := timed(batch.Options{Rate: 1})
		tr.config.Timeout = time.Second
		equal(t, "error", tr.run(t, "a\nb\nc"), nil)
		equal(t, "times", *times, []time.Duration{0, time.Minute, 2 * time.Minute})

		tr, times = timed(batch.Options{Rate: 1}, llmtest.Call("missing", "{}"))
		equal(t, "error", tr.run(t, "a"), nil)
		equal(t, "times of two steps", *times, []time.Duration{0, time.Minute})

		tr, times = timed(batch.Options{Rate: 1})
		tr.config.Attempts, tr.config.Schema = 3, []byte(`{"type":"null"}`)
		_ = tr.run(t, "a")
		equal(t, "times of attempts", (*times)[:3], []time.Duration{0, time.Minute, 2 * time.Minute})

		own := llmtest.Script(llmtest.Call("missing", "{}"), llmtest.Say("ok")).Model()
		tr, _ = timed(batch.Options{Rate: 1}, llmtest.Call("helper", `{"task":"a"}`))
		tr.config.SubAgents = []agent.SubAgent{{Name: "helper", Model: &own}, {Name: "idle"}}
		tr.config.Timeout = 30 * time.Second
		_ = tr.run(t, "a")
		equal(t, "a sub-agent's model was paced", strings.Contains(tr.out.String(), `"name":"helper","model":"`+own.Name+`","status":"timed_out"`), true)
	})
}

func TestOne429SlowsAllJobsForAWhile(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr, times := timed(batch.Options{Jobs: 4}, tooManyRequests(10*time.Second))
		tr.config.Retries = 1
		equal(t, "error", tr.run(t, strings.Repeat("1ms\n", 100)), nil)
		if early := slices.IndexFunc(*times, func(at time.Duration) bool { return at > 0 }); early > 4 || (*times)[early] != 10*time.Second {
			t.Errorf("calls went out during the pause: %v", (*times)[:8])
		}
		if gap := (*times)[6] - (*times)[5]; gap < 10*time.Millisecond {
			t.Errorf("after the pause, calls are only %s apart", gap)
		}
		if last := (*times)[100] - (*times)[80]; last > 10*time.Millisecond {
			t.Errorf("the last 20 calls still took %s", last)
		}
	})
}

func TestLongBanGoesToTheFallback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tr, times := timed(batch.Options{Jobs: 1}, tooManyRequests(time.Hour))
		tr.config.Fallbacks = []llm.Model{llmtest.Script(llmtest.Say("spare")).Model()}
		equal(t, "error", tr.run(t, "a\nb"), nil)
		equal(t, "results", tr.printed(t), []string{"1=spare", "2=spare"})
		equal(t, "calls of the banned model", *times, []time.Duration{0})
		equal(t, "warnings", len(tr.complaints), 2)
	})
}

func TestLasting429GoesToTheFallbackUntilItEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		tr := newTrial(batch.Options{KeepOrder: true}, func(task string) llmtest.Turn {
			if time.Since(start) < 5*time.Minute {
				return tooManyRequests(time.Minute)
			}
			return echo(task)
		})
		tr.config.Retries = 3
		tr.config.Fallbacks = []llm.Model{llmtest.Script(llmtest.Say("spare")).Model()}
		in, feed := io.Pipe()
		go func() {
			defer feed.Close()
			fmt.Fprint(feed, strings.Repeat("a\n", 50))
			time.Sleep(10 * time.Minute)
			fmt.Fprint(feed, "b\n")
		}()
		equal(t, "error", tr.runUntil(t.Context(), t, in), nil)
		if spared := strings.Count(tr.out.String(), `"output":"spare"`); spared < 49 {
			t.Errorf("the fallback took only %d tasks", spared)
		}
		equal(t, "afterwards", tr.printed(t)[50], "51=b")
	})
}

func TestTallyLine(t *testing.T) {
	tally := batch.Tally{Total: 200, Completed: 45, Failed: 5, Skipped: 50, Cost: 0.25}
	equal(t, "wide", tally.Line(10*time.Second, 80), "[##########----------] 100/200 done, 5 failed, 5.0/s, $0.250, 21s left")
	equal(t, "narrow", tally.Line(100*time.Second, 60), "100/200 done, 5 failed, 30.0/min, $0.250, 3m21s left")
	equal(t, "at the start of a pipe", batch.Tally{}.Line(0, 80), "0 done, 0 failed")
}

func TestBarMakesWayForOtherLines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var screen strings.Builder
		bar := batch.NewBar(&screen, func() int { return 7 })
		stop := bar.Show(func() batch.Tally { return batch.Tally{Skipped: 1} })
		time.Sleep(300 * time.Millisecond)
		fmt.Fprintln(bar.Above(&screen), "note")
		stop()
		equal(t, "screen", strings.Split(screen.String(), "\r\x1b[K"), []string{"", "1 done", "note\n", "1 done\n100% passed\n"})
	})
}
