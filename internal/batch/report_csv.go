package batch

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// A csvReport has the columns of the input, and then those of the result.
type csvReport struct {
	answerFields []string // of the schema; none means one column for the whole answer
	complain     func(string)

	// Of input that is not a table, each field has a column.
	fields  []string
	columns map[string]int

	started bool
	out     bytes.Buffer
	writer  *csv.Writer
}

func newCSVReport(schema json.RawMessage, complain func(string)) *csvReport {
	r := &csvReport{complain: complain, columns: map[string]int{}}
	r.answerFields = record(gjson.GetBytes(schema, "properties").Raw).names()
	r.writer = csv.NewWriter(&r.out)
	return r
}

func (r *csvReport) expect(t task) {
	if t.row != nil {
		return
	}
	for _, name := range t.record.names() {
		if _, known := r.columns[name]; !known {
			r.columns[name] = len(r.fields)
			r.fields = append(r.fields, name)
		}
	}
}

func (r *csvReport) add(t task, result gjson.Result) []byte {
	r.out.Reset()
	if !r.started {
		r.started = true
		r.expect(t)
		r.write(r.header(t))
	}
	cells := append(r.inputCells(t), result.Get("status").Str)
	answer := result.Get("output")
	if len(r.answerFields) == 0 {
		cells = append(cells, textOf(answer))
	}
	for _, name := range r.answerFields {
		cells = append(cells, textOf(answer.Get(gjson.Escape(name))))
	}
	r.write(append(cells, costCell(result)))
	return r.out.Bytes()
}

// costCell gives the cost without an exponent, or "" if it is unknown.
func costCell(result gjson.Result) string {
	cost := result.Get("cost")
	dollars := cmp.Or(result.Get("estimatedCost").Num, cost.Num)
	if dollars <= 0 && cost.Type != gjson.Number {
		return ""
	}
	digits := strconv.FormatFloat(dollars, 'f', 10, 64)
	return strings.TrimSuffix(strings.TrimRight(digits, "0"), ".")
}

func (*csvReport) end(error) []byte { return nil }

func (r *csvReport) header(first task) []string {
	names := r.fields
	if first.row != nil {
		names = first.row.header.names
	}
	names = append(slices.Clone(names), "agent_status")
	if len(r.answerFields) == 0 {
		names = append(names, "agent_output")
	}
	for _, field := range r.answerFields {
		if field == "status" || field == "cost" { // those columns are taken
			field = "output_" + field
		}
		names = append(names, "agent_"+field)
	}
	return append(names, "agent_cost")
}

func (r *csvReport) inputCells(t task) []string {
	if t.row != nil {
		return slices.Clone(t.row.cells)
	}
	cells := make([]string, len(r.fields))
	for key, value := range gjson.Parse(string(t.record)).ForEach {
		column, known := r.columns[key.Str]
		if !known {
			r.columns[key.Str] = -1
			r.complain(fmt.Sprintf("%s: warning: %.80q has no column, since the first task lacks it; name a file instead of a pipe",
				t.name(), key.Str))
		} else if column >= 0 {
			cells[column] = textOf(value)
		}
	}
	return cells
}

func (r *csvReport) write(cells []string) {
	for i, cell := range cells {
		if opensFormula(cell) {
			cells[i] = "'" + cell
		}
	}
	_ = r.writer.Write(cells) // to memory
	r.writer.Flush()
}

// opensFormula reports whether a spreadsheet might compute cell. A number with
// a sign is safe, however its country writes it.
func opensFormula(cell string) bool {
	text := strings.TrimLeftFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || unicode.IsControl(r) })
	if text == "" || !strings.ContainsAny(text[:1], "=@+-") {
		return false
	}
	if text[0] == '=' || text[0] == '@' {
		return true
	}
	digits := strings.Map(func(r rune) rune {
		if strings.ContainsRune(",.%", r) || unicode.Is(unicode.Sc, r) { // Sc holds the currency signs
			return -1
		}
		return r
	}, text[1:])
	mantissa, exponent, _ := strings.Cut(strings.ToLower(strings.TrimSpace(digits)), "e")
	hasNonDigit := strings.Trim(mantissa+strings.TrimLeft(exponent, "+-"), "0123456789") != ""
	lacksMantissa := mantissa == "" && digits != ""
	return hasNonDigit || lacksMantissa
}
