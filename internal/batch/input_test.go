package batch_test

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"agentctl/internal/batch"
	"agentctl/internal/input"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm/llmtest"
)

func TestLines(t *testing.T) {
	for _, test := range []struct {
		name, instruction, in string
		want                  []string
	}{
		{"text", "", "a\n\n \t\n[urgent] b", []string{"1=a", "4=[urgent] b"}},
		{"objects", "", `{"id":"x","task":"a\nb"}` + "\n" + `{"task":"c","id":null,"more":1}`, []string{"\"x\"=a\nb", "2=c"}},
		{"big ids", "", `{"id":9007199254740993,"task":"a"}` + "\n" + `{"id":9007199254740992,"task":"b"}`, []string{"9007199254740993=a", "9007199254740992=b"}},
		{"inert id", "", "{\"id\":\"##[error]\u009b\",\"task\":\"a\"}", []string{`"##\u005berror]\u009b"=a`}},
		{"repeated id", "", `{"id":2,"task":"a"}` + "\nb\n" + `{"id":"2","task":"c"}`, []string{"2=a", "2!usage", `"2"!usage`}},
		{"a bad line takes no id", "", "{oops\n" + `{"id":1,"task":"a"}`, []string{"1!usage", "1=a"}},
		{"bad lines", "", `{"id":"x"}` + "\n" + `{"task":7}` + "\n" + `{"id":[],"task":"a"}` + "\n[1]\na\x00b\nok", []string{`"x"!usage`, "2!usage", "3!usage", "4!usage", "5!usage", "6=ok"}},
		{"joined files", "", "\uFEFFa\n\uFEFF" + `{"task":"b"}`, []string{"1=a", "2=b"}},
		{"instruction", "Do", `{"id":"x", "n":1}` + "\n{oops\n[1]", []string{`"x"=Do` + "\n\n" + `{"id":"x", "n":1}`, "2=Do\n\n{oops", "3=Do\n\n[1]"}},
	} {
		t.Run(test.name, func(t *testing.T) {
			tr := newTrial(batch.Options{Instruction: test.instruction, KeepOrder: true}, echo)
			err := tr.run(t, test.in)
			equal(t, "results", tr.printed(t), test.want)
			equal(t, "failed", err != nil, strings.Contains(strings.Join(test.want, ""), "!usage"))
		})
	}
}

func TestSavedFormsReadAlike(t *testing.T) {
	const clean = "{\"id\":\"é\",\"task\":\"naïve 😀\"}\n\nplain\n"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	options := batch.Options{StorePath: tempFile(t, ""), KeepOrder: true}

	for i, in := range []string{clean, crlf, "\uFEFF" + clean, little, big, strings.Replace(clean, ":", ": ", 2)} {
		tr := newTrial(options, echo)
		if err := tr.runUntil(t.Context(), t, iotest.OneByteReader(strings.NewReader(in))); err != nil || i > 0 && tr.calls() > 0 {
			t.Errorf("form %d: %d calls, error %v", i, tr.calls(), err)
		}
		equal(t, "results", tr.printed(t), []string{`"é"=naïve 😀`, "3=plain"})
	}
}

func TestInputThatIsRefusedWhole(t *testing.T) {
	for _, in := range []string{"", "\n \r\n", "\uFEFF", "a\rb\r", "caf\xe9", "a\x00\nb", "PK\x03\x04", "[{\n\"task\": \"a\"}]", "{\n  \"task\": \"a\"\n}\n", "[\n{\"task\":\"a\"}\n]"} {
		tr := newTrial(batch.Options{}, echo)
		if err := tr.run(t, in); codeOf(err) != agent.CodeUsage || tr.calls() > 0 {
			t.Errorf("%q: %d calls, error %v", in, tr.calls(), err)
		}
	}
}

func TestLongLineFailsAlone(t *testing.T) {
	tr := newTrial(batch.Options{KeepOrder: true}, echo)
	_ = tr.run(t, strings.Repeat("x", input.Limit+1)+"\nnext")
	equal(t, "results", tr.printed(t), []string{"1!usage", "2=next"})
}

func TestBrokenInputIsNoSuccess(t *testing.T) {
	tr := newTrial(batch.Options{}, echo)
	err := tr.runUntil(t.Context(), t, io.MultiReader(strings.NewReader("one\nhalf a li"), iotest.ErrReader(io.ErrUnexpectedEOF)))
	equal(t, "code", codeOf(err), agent.CodeIO)
	equal(t, "results", tr.printed(t), []string{"1=one"})
}

func TestTaskRunsBeforeTheInputEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		in, feed := io.Pipe()
		tr := newTrial(batch.Options{}, echo)
		go func() {
			time.Sleep(time.Minute)
			fmt.Fprintln(feed, "first")
			time.Sleep(time.Minute)
			equal(t, "results", tr.printed(t), []string{"1=first"})
			feed.Close()
		}()
		equal(t, "error", tr.runUntil(t.Context(), t, in), nil)
		equal(t, "notes on the wait", len(tr.complaints), 1)
	})
}

func TestShardsPartitionTheIDs(t *testing.T) {
	var lines, all []string
	for id := range 60 {
		lines = append(lines, fmt.Sprintf(`{"id":"t%d","task":"x"}`, id))
	}
	share := func(index uint64) []string {
		tr := newTrial(batch.Options{Shard: batch.Shard{Index: index, Count: 3}}, echo)
		equal(t, "error", tr.run(t, strings.Join(lines, "\n")), nil)
		return slices.Sorted(slices.Values(tr.printed(t)))
	}
	for index, size := range []int{20, 13, 27} { // fixed, since a later release may resume a shard
		first := share(uint64(index))
		slices.Reverse(lines)
		equal(t, "the share of reordered input", share(uint64(index)), first)
		equal(t, "size", len(first), size)
		all = append(all, first...)
	}
	slices.Sort(all)
	equal(t, "ids", len(slices.Compact(all)), len(lines))
}

func TestShardSyntax(t *testing.T) {
	for text, valid := range map[string]bool{"0/1": true, "3/4": true, "4/4": false, "0/0": false, "-1/2": false, "1": false, "": false, "1/2/3": false} {
		var shard batch.Shard
		if err := shard.Set(text); (err == nil) != valid || valid && shard.String() != text {
			t.Errorf("%q: got %v, %v", text, shard, err)
		}
	}
}

func FuzzInput(f *testing.F) {
	f.Add("a\n{\"id\":1e3,\"task\":\"b\"}\r\n{\"id\":\"\\ud800\"}\n[", "")
	f.Add("\xff\xfe{\x00}\x00", "Do")
	f.Fuzz(func(t *testing.T, in, instruction string) {
		tr := newTrial(batch.Options{Instruction: instruction}, echo)
		tr.config.Model.Provider = byTask(func(string) llmtest.Turn { return llmtest.Say("ok") })
		err := tr.run(t, in)
		if n := len(tr.printed(t)); n != tr.tally.Completed+tr.tally.Failed || err == nil && (n == 0 || tr.tally.Failed > 0) {
			t.Errorf("%d results, %+v, error %v", n, tr.tally, err)
		}
	})
}
