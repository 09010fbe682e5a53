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

// A stuckDetector notices a run that goes in circles.
type stuckDetector struct {
	seed    maphash.Seed
	step    uint64   // the sum of the digests of this step's calls, in whatever order they end
	waited  bool     // a call of this step slept or polled
	recent  []uint64 // the sums of the last few steps
	repeats int      // steps in a row that were repeats

	failedChecks int // with no call between
	failedAnswer string
}

func (d *stuckDetector) addCall(call llm.ToolCall, result tools.Result) {
	if d.seed == (maphash.Seed{}) {
		d.seed = maphash.MakeSeed()
	}
	var digest maphash.Hash
	digest.SetSeed(d.seed)
	digest.WriteString(call.Name)
	digest.Write(inputOf(call))
	writeWithoutTimings(&digest, result.Text)
	for _, file := range result.Files {
		digest.Write(file.Data)
	}
	d.step += digest.Sum64()
	d.waited = d.waited || waits(call, result.Duration)
	if call.Name != noChangeName { // no_change is an answer, and tries nothing new
		d.failedChecks = 0
	}
}

// endStep counts the step as a repeat or not, and returns what to tell the model.
func (d *stuckDetector) endStep() (note string) {
	if !d.waited && slices.Contains(d.recent, d.step) {
		d.repeats++
	} else {
		d.repeats = 0
	}
	d.recent = append(d.recent, d.step)
	if len(d.recent) > longestCycle {
		d.recent = d.recent[1:]
	}
	d.step = 0
	d.waited = false
	if d.repeats >= repeatsToTell {
		return stuckNote
	}
	return ""
}

// writeWithoutTimings hashes text without the numbers that differ each time a command runs:
// durations, times of day, and the number in the name of the file where shell saves a long output.
func writeWithoutTimings(digest *maphash.Hash, text string) {
	for {
		start := strings.IndexAny(text, "0123456789")
		if start < 0 {
			digest.WriteString(text)
			return
		}
		before := text[:start]
		rest := strings.TrimLeft(text[start:], "0123456789.,:")
		number := text[start : len(text)-len(rest)]
		digest.WriteString(before)

		rest, isDuration := cutTimeUnit(rest)
		isClock := len(number) >= len("15:04:05") && number[2] == ':' && number[5] == ':'
		isOutputFile := strings.HasSuffix(before, "output-")
		if !isDuration && !isClock && !isOutputFile {
			digest.WriteString(number)
		}
		text = rest
	}
}

// cutTimeUnit returns text without the unit of time that it starts with, if there is one.
func cutTimeUnit(text string) (rest string, found bool) {
	word := strings.TrimPrefix(text, " ")
	rest = strings.TrimLeft(word, "abcdefghijklmnopqrstuvwxyzµ")
	switch word[:len(word)-len(rest)] {
	case "ns", "µs", "us", "ms", "s", "m", "sec", "secs", "second", "seconds", "milliseconds":
		return rest, true
	}
	return text, false
}

// waits reports whether a call sleeps or polls, and so has a reason to be repeated.
func waits(call llm.ToolCall, took time.Duration) bool {
	if mentions(call.Name, "sleep", "wait") {
		return true
	}
	if mentions(call.Arguments, "sleep") && sleepCommand().MatchString(call.Arguments) {
		return true
	}
	return took >= time.Second && mentions(call.Name+call.Arguments, "sleep", "wait", "poll", "watch", "status")
}

func mentions(text string, words ...string) bool {
	text = strings.ToLower(text)
	return slices.ContainsFunc(words, func(word string) bool { return strings.Contains(text, word) })
}

var sleepCommand = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`(?i)sleep[ (]+[-\d.$\\]`) })

func (d *stuckDetector) checkStuck(calls []llm.ToolCall) error {
	if d.repeats < repeatsToEnd {
		return nil
	}
	return Errorf(CodeStuck, "the model kept making the same calls with the same results, last %s %.200s; "+
		"reword the task or use another model", calls[0].Name, inputOf(calls[0]))
}

// failedCheck counts a failed check, and ends a run whose model has stopped trying. A run that
// cannot write works only through its answer, so there a new answer counts as trying.
func (c *checker) failedCheck(answer string) error {
	d := c.stuck
	answer = strings.TrimSpace(answer)
	if !c.isInCheckout() && answer != d.failedAnswer {
		d.failedChecks = 0
	}
	d.failedChecks++
	d.failedAnswer = answer
	if d.failedChecks < maxFailedChecks {
		return nil
	}
	return Errorf(CodeUntil, "%s failed %d times, and the model tried nothing new (%s); mend that, or reword the task",
		option.Until, d.failedChecks, c.stepLimit.lastFailure)
}
