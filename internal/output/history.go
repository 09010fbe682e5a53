package output

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/tidwall/gjson"
)

// HistoryTable shows the results of kept runs to a person.
func HistoryTable(results [][]byte, withWorkspace bool) []byte {
	var text bytes.Buffer
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	addRow := func(workspace, task string, cells ...string) {
		if withWorkspace {
			cells = append(cells, workspace)
		}
		fmt.Fprintln(table, strings.Join(append(cells, task), "\t"))
	}
	addRow("WORKSPACE", "TASK", "RUN", "STARTED", "STATUS", "FILES", "COST")
	for _, line := range results {
		result := gjson.ParseBytes(line)
		cell := func(key string) string { return Inert(strings.Join(strings.Fields(result.Get(key).Str), " ")) }
		started := time.UnixMilli(result.Get("startedAt").Int()).Format("Jan _2 15:04")
		task := fmt.Sprintf("%.50s", cell("task"))
		addRow(cell("workspace"), task, cell("runId"), started, statusCell(result), filesCell(result), costCell(result))
	}
	_ = table.Flush() // a buffer takes all
	return text.Bytes()
}

func statusCell(result gjson.Result) string {
	if code := result.Get("code").Str; code != "" {
		return Inert(result.Get("status").Str + " (" + code + ")")
	}
	return Inert(result.Get("status").Str)
}

func filesCell(result gjson.Result) string {
	count := result.Get("changes.#")
	switch {
	case !count.Exists():
		return "-"
	case count.Int() > 0 && result.Get("delivered").Type == gjson.False:
		return count.String() + " kept"
	}
	return count.String()
}

func costCell(result gjson.Result) string {
	if cost := result.Get("cost"); cost.Type == gjson.Number {
		return fmt.Sprintf("$%.4f", cost.Num)
	}
	return "-"
}

// Visible spells out the characters of text that a terminal would obey, but for tabs and newlines.
func Visible(text string) string {
	var shown strings.Builder
	for _, r := range text {
		if r != '\t' && r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			shown.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}
