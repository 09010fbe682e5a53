package batch

import (
	"encoding/json"

	"github.com/tidwall/gjson"
)

// ReportFormats returns the values of Options.Report.
func ReportFormats() []string { return []string{"csv", "junit"} }

// A report is a form of the results for readers that take no JSON.
type report interface {
	// expect sees the tasks ahead of their results, if the input can be read twice.
	expect(t task)
	// add takes the results in the order of the input, and returns what to print now.
	add(t task, result gjson.Result) []byte
	// end returns the rest. stopped is why some tasks have no result, or nil.
	end(stopped error) []byte
}

func newReport(format string, schema json.RawMessage, complain func(string)) report {
	switch format {
	case "csv":
		return newCSVReport(schema, complain)
	case "junit":
		return new(junitReport)
	}
	return nil
}
