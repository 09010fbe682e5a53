package agent

import (
	"hash/maphash"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"agentctl/pkg/llm"
	"agentctl/pkg/tools"
	"agentctl/pkg/x/option"
)

const (
	// A step is a repeat if one of the last few made the same calls with the same results.
	longestCycle    = 3
	repeatsToTell   = 3
	repeatsToEnd    = 7
	maxFailedChecks = 3

	stuckNote = "\n\n[You keep making the same calls and getting the same results, and the run will soon be stopped for it. " +
		"Do something else. To wait for something, sleep between tries.]"
)

// progress tells a run that goes in circles.
type progress struct {
	seed    maphash.Seed
	step    uint64 // the sum of its calls' digests, whatever order they end in
	waited  bool   // in this step
	recent  []uint64
	repeats int // steps in a row

	failedChecks int // with no call between
	failedAnswer string
}

func (p *progress) addCall(call llm.ToolCall, result tools.Result) {
	if p.seed == (maphash.Seed{}) {
		p.seed = maphash.MakeSeed()
	}
	var digest maphash.Hash
	digest.SetSeed(p.seed)
	digest.WriteString(call.Name)
	digest.Write(inputOf(call))
	writeWithoutTimings(&digest, result.Text)
	for _, file := range result.Files {
		digest.Write(file.Data)
	}
	p.step += digest.Sum64()
	p.waited = p.waited || waits(call, result.Duration)
	if call.Name != noChangeName { // which is an answer, and tries nothing
		p.failedChecks = 0
	}
}

// endStep returns what to tell the model.
func (p *progress) endStep() (note string) {
	if p.repeats++; p.waited || !slices.Contains(p.recent, p.step) {
		p.repeats = 0
	}
	p.recent = append(p.recent[max(0, len(p.recent)-longestCycle+1):], p.step)
	if p.step, p.waited = 0, false; p.repeats >= repeatsToTell {
		return stuckNote
	}
	return ""
}

// writeWithoutTimings leaves out the numbers that are times of day or durations, and
// that in the name of the file where shell keeps a long output.
func writeWithoutTimings(digest *maphash.Hash, text string) {
	for {
		start := strings.IndexAny(text, "0123456789")
		if start < 0 {
			digest.WriteString(text)
			return
		}
		rest := strings.TrimLeft(text[start:], "0123456789.,:")
		number, after := text[start:len(text)-len(rest)], strings.TrimPrefix(rest, " ")
		unit := after[:len(after)-len(strings.TrimLeft(after, "abcdefghijklmnopqrstuvwxyzµ"))]
		switch digest.WriteString(text[:start]); unit {
		case "ns", "µs", "us", "ms", "s", "m", "sec", "secs", "second", "seconds", "milliseconds":
			rest = after[len(unit):]
		default:
			if isClock := len(number) >= 8 && number[2] == ':' && number[5] == ':'; !isClock && !strings.HasSuffix(text[:start], "output-") {
				digest.WriteString(number)
			}
		}
		text = rest
	}
}

var sleepCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)sleep[ (]+[-\d.$\\]`) })

// waits tells a poll from a slow call that is merely made again.
func waits(call llm.ToolCall, took time.Duration) bool {
	says := func(text string, words ...string) bool {
		text = strings.ToLower(text)
		return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
	}
	return says(call.Name, "sleep", "wait") ||
		says(call.Arguments, "sleep") && sleepCommand().MatchString(call.Arguments) ||
		took >= time.Second && says(call.Name+call.Arguments, "sleep", "wait", "poll", "watch", "status")
}

func (p *progress) checkStuck(calls []llm.ToolCall) error {
	if p.repeats < repeatsToEnd {
		return nil
	}
	return Errorf(CodeStuck, "the model kept making the same calls with the same results, last %s %.200s; reword the task or use another model",
		calls[0].Name, inputOf(calls[0]))
}

// failedCheck ends a run whose model has stopped trying. One that cannot write works
// only through its answer, so it tries for as long as that changes.
func (j *judge) failedCheck(answer string) error {
	p := j.progress
	if answer = strings.TrimSpace(answer); !j.isInCheckout() && answer != p.failedAnswer {
		p.failedChecks = 0
	}
	if p.failedChecks, p.failedAnswer = p.failedChecks+1, answer; p.failedChecks < maxFailedChecks {
		return nil
	}
	return Errorf(CodeUntil, "%s failed %d times, and the model tried nothing new (%s); mend that, or reword the task",
		option.Until, p.failedChecks, j.allowance.untilSaid)
}
