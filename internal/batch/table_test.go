package batch_test

import (
	"bytes"
	"encoding/csv"
	"encoding/json"
	"encoding/xml"
	"io"
	"os"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"agentctl/internal/batch"
	"agentctl/internal/input"
	"agentctl/pkg/agent"
	"agentctl/pkg/llm/llmtest"
)

func TestTablesAsPeopleSaveThemReadAlike(t *testing.T) {
	const clean = "id,text\n7,\"a, b\nc\"\n8,\"5\"\" é\"\n"
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, "\n", "\r\n"))
	for name, in := range map[string]string{
		"clean":           clean,
		"UTF-16 and CRLF": utf16,
		"byte-order mark": "\uFEFF\"id\",text" + clean[len("id,text"):],
		"semicolons":      "id;text\n7;\"a, b\nc\"\n8;5\" é",
		"tabs":            "id\ttext\n7\t\"a, b\nc\"\n8\t5\" é\n",
		"Excel's note":    "sep=;\nid;text\n7;\"a, b\nc\"\n8;5\" é",
		"empty rows":      "\n,\nid,text\n,\n7,\"a, b\nc\"\n\n , \n8,5\" é\n,\n",
		"empty columns":   ",id,text,\n,7,\"a, b\nc\",,\n,8,5\" é\n",
		"case and space":  "ID, Text \n 7,\"a, b\nc\"\n8 ,5\" é\n",
		"CR alone":        "id,text\r7,\"a, b\nc\"\r8,5\" é\r",
		"spaces":          "id, text\n7, \"a, b\nc\"\n8, 5\" é\n",
		"aligned":         "id , text   , n\n7  , \"a, b\nc\" , 1\n8  , 5\" é   , 2\n",
		"joined":          "id,text\n7,\"a, b\nc\"\n\uFEFFid,text\n8,5\" é\n",
	} {
		tr := newTrial(batch.Options{InputFormat: batch.CSV, Template: "<{{text}}>", KeepOrder: true}, echo)
		equal(t, name, tr.runUntil(t.Context(), t, iotest.OneByteReader(strings.NewReader(in))), nil)
		equal(t, name, tr.printed(t), []string{"\"7\"=<a, b\nc>", `"8"=<5" é>`})
	}
}

func TestRecords(t *testing.T) {
	csvWith := func(o batch.Options) batch.Options { o.InputFormat = batch.CSV; return o }
	for _, test := range []struct {
		options batch.Options
		in      string
		want    []string
	}{
		{csvWith(batch.Options{}), "Task\n\nDo a; then b\nDo c; then d\n", []string{"1=Do a; then b", "2=Do c; then d"}},
		{csvWith(batch.Options{}), "id,task\n1,a\n,b\n1,c\n4, \n", []string{`"1"=a`, "2!usage", `"1"!usage`, `"4"!usage`}},
		{csvWith(batch.Options{Instruction: "Do"}), ",tag,tag\n0,x,y\n", []string{"1=Do\n\n" + `{"column 1":"0","tag":"x","tag 3":"y"}`}},
		{csvWith(batch.Options{Template: "{{b}}:{{d}}"}), "a,b,c,d\n1,2\n1,2\n1,2,3,4\n", []string{"1=2:", "2=2:", "3=2:4"}},
		{csvWith(batch.Options{Template: "<{{a}}|{{b}}>"}), "a   , b\nx   , y  \r\n\"x , \", z \n", []string{"1=<x|y>", "2=<x , |z>"}},
		{csvWith(batch.Options{Template: "<{{a}}|{{b}}>"}), "a,b\n x , y \n", []string{"1=< x | y >"}},
		{csvWith(batch.Options{IDColumn: "key"}), "id;key;task, or so;task\n1;k;x;a\n", []string{`"k"=a`}},
		{csvWith(batch.Options{Template: `{{ a }}{{{b}}} {{"c":1}} {{}}`}), "a,b\n{{b}},2\n", []string{`1={{b}}{2} {{"c":1}} {{}}`}},
		{batch.Options{InputFormat: batch.JSON}, "\n[{\n\"ID\": 5, \"Task\": \"a\"},\n \"{b\", 3]\n", []string{"5=a", "2={b", "3!usage"}},
		{batch.Options{InputFormat: batch.JSON}, `{"task":"a"}` + "\n" + `{"task":"b"}`, []string{"1=a", "2=b"}},
		{batch.Options{Template: "{{n}}:{{o}}"}, `{"n":1.50,"o":{"a":null}}` + "\n" + `{"n":null,"o":"x"}` + "\n" + `{"n":1}`, []string{`1=1.50:{"a":null}`, "2=:x", "3!usage"}},
		{batch.Options{Template: "Say {{task}}"}, "a", []string{"1=Say a"}},
	} {
		test.options.KeepOrder = true
		tr := newTrial(test.options, echo)
		_ = tr.run(t, test.in)
		equal(t, test.in, tr.printed(t), test.want)
	}
}

func TestFileThatCannotBeTasksCostsNothing(t *testing.T) {
	label := batch.Options{InputFormat: batch.CSV, Instruction: "Label"}
	fields := batch.Options{InputFormat: batch.CSV, Template: "{{text}}"}
	array := batch.Options{InputFormat: batch.JSON}
	for _, test := range []struct {
		options  batch.Options
		in, want string
	}{
		{label, "Tickets\nid;text\n1;a\n", "line 1 looks like a title, and line 2 like the header"},
		{label, "Tickets,,\nExported:,today,\n,,\nkey,text,team\n1,a,b\n", "line 1 looks like a title"},
		{fields, "Tickets, March\n\nid,text\n1,a\n", "line 3 like the header"},
		{label, "id,text\n1,a\n2,b, c\n", "line 3 has 3 cell(s), but the header has 2"},
		{label, "id,text\n1,half\nof a cell\n", "line 3 has 1 cell"},
		{label, "id,text,team\n1,half\nof a cell,ops\n", "line 3 has 2 cell"},
		{label, "id,text\n1,a\n2,\"open\n3,c\n", "line 3: its quotes do not pair up"},
		{label, "id,text\n1,\"a\" \"b\"\n", "line 2: its quotes do not pair up"},
		{label, "id,text\n1,a\n2,\"" + strings.Repeat(strings.Repeat("x", 1<<20)+"\n", input.Limit>>20+1), "the row after line 2 is over the limit"},
		{label, "id,text\n1,a\n2,caf\xe9\n", "line 3 has bytes that are not UTF-8"},
		{label, "Who,,What\nkey,name,text\n1,a,b\n", "line 2 like the header"},
		{label, "item,note,sum\na,b,1\nTotal,,1\n", "line 3 looks like the table's total"},
		{array, "// tasks\n[\"a\"]", "no JSON array"},
		{label, "id,text\n", "no tasks"},
		{label, "PK\x03\x04\x14\x00", "a workbook"},
		{batch.Options{InputFormat: batch.CSV}, "id,text\n1,a\n", `no column "task"`},
		{fields, "id,txt\n1,a\n", `no column "text"; did you mean`},
		{fields, "text,text\na,b\n", `2 columns named "text"`},
		{batch.Options{Template: "{{text}}"}, "id,text\n1,a\n", "give --input-format csv"},
		{batch.Options{Template: "text"}, "a", "names no field"},
		{array, `["a", "b"`, "ends at item 3 without its ]"},
		{array, `["a", oops]`, "item 2"},
		{array, `["a"] ["b"]`, "goes on after"},
		{array, `[]`, "no tasks"},
	} {
		file, err := os.Open(tempFile(t, test.in))
		if err != nil {
			t.Fatal(err)
		}
		tr := newTrial(test.options, echo)
		err = tr.runUntil(t.Context(), t, file)
		if file.Close(); codeOf(err) != agent.CodeUsage || !strings.Contains(err.Error(), test.want) || tr.calls() > 0 {
			t.Errorf("%.60q: %d calls, error %v", test.in, tr.calls(), err)
		}
	}
}

func TestFileThatChangesInMidBatch(t *testing.T) {
	tasks := strings.Repeat(strings.Repeat("x", 999)+"\n", 300)
	for next, want := range map[string]agent.Code{
		"": agent.CodeIO, tasks[:len(tasks)-5]: agent.CodeIO, strings.ToUpper(tasks): agent.CodeIO, tasks + "more\n": "",
	} {
		path := tempFile(t, tasks)
		change := sync.OnceValue(func() error { return os.WriteFile(path, []byte(next), 0o600) })
		tr := newTrial(batch.Options{Jobs: 1}, func(task string) llmtest.Turn {
			if err := change(); err != nil || len(task) != 999 && task != "more" {
				t.Errorf("got a task of %d bytes; %v", len(task), err)
			}
			return llmtest.Say("ok")
		})
		file, err := os.Open(path)
		if err != nil {
			t.Fatal(err)
		}
		equal(t, "code", codeOf(tr.runUntil(t.Context(), t, file)), want)
		file.Close()
	}
}

func TestCSVHoldsNoFormulaAndEscapesNoNumber(t *testing.T) {
	for cell, escaped := range map[string]bool{
		"=1+1": true, "@SUM(A1)": true, "-2+3": true, "+cmd|x": true, " \t=1": true, "- a list": true, "-e5": true, "+1-555-0100": true,
		"-5": false, "+1.5E-3": false, "-1.234,50": false, "-$5": false, "-12%": false, "-": false, "a=b": false,
	} {
		tr := newTrial(batch.Options{InputFormat: batch.JSON, Report: "csv"}, echo)
		in, _ := json.Marshal([]string{cell})
		equal(t, "error", tr.run(t, string(in)), nil)
		want := cell
		if escaped {
			want = "'" + cell
		}
		rows, _ := csv.NewReader(&tr.out).ReadAll()
		equal(t, cell, [][]string{rows[0], rows[1][:3]}, [][]string{{"task", "agent_status", "agent_output", "agent_cost"}, {want, "completed", want}})
	}
}

// FuzzFormats holds each format of input to a result for each task, in a report that can be read.
func FuzzFormats(f *testing.F) {
	f.Add("id;a\n1;\"x\ny\"\n2;5\" <\x1b\n", "{{a}}", uint8(0))
	f.Add("[{\"a\":\"\\ud800\"},{\"b\":1},\"c\"]", "{{{a}}", uint8(2))
	f.Add("task\ta\n\uffff\t\n", "", uint8(4))
	f.Fuzz(func(t *testing.T, in, template string, choice uint8) {
		formats := []batch.InputFormat{batch.CSV, batch.TSV, batch.JSON}
		tr := newTrial(batch.Options{InputFormat: formats[choice%3], Template: template, Report: batch.ReportFormats()[choice/3%2]}, echo)
		tr.config.Model.Provider = byTask(func(task string) llmtest.Turn { return llmtest.Say("said " + task) })
		err := tr.run(t, in)
		results, printed := tr.tally.Completed+tr.tally.Failed, tr.out.Bytes()
		if err == nil && results == 0 || !utf8.Valid(printed) {
			t.Errorf("%d results, error %v, printed %q", results, err, printed)
		}
		if tr.Report == "csv" {
			if rows, err := csv.NewReader(bytes.NewReader(printed)).ReadAll(); err != nil || max(len(rows)-1, 0) != results {
				t.Errorf("%d results, printed %q: %v", results, printed, err)
			}
		} else if err := xml.Unmarshal(printed, new(struct{})); err != nil && (results > 0 || err != io.EOF) { //nolint:errorlint // it is not wrapped
			t.Errorf("printed %q: %v", printed, err)
		}
	})
}
