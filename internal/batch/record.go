package batch

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"agentctl/pkg/x/jsontext"
	"agentctl/pkg/x/suggest"
)

// A record is a task's input as a JSON object, whatever its format was. A row
// has the names of its columns, and any other text is the field "task".
type record string

func recordOfText(text string) record { return record(`{"task":` + quote(text) + "}") }

// field finds name as it is written, or else in another letter case.
func (r record) field(name string) (found gjson.Result) {
	for key, value := range gjson.Parse(string(r)).ForEach {
		if key.Str == name {
			return value
		}
		if !found.Exists() && strings.EqualFold(key.Str, name) {
			found = value
		}
	}
	return found
}

func (r record) names() (names []string) {
	for key := range gjson.Parse(string(r)).ForEach {
		names = append(names, key.Str)
	}
	return names
}

func (r record) lacks(name string) error {
	return fmt.Errorf("there is no field %q; %s", name, hintAt(name, r.names()))
}

func hintAt(name string, known []string) string {
	return suggest.Hint(name, known, fmt.Sprintf("use one of %.200q", strings.Join(known, ", ")))
}

// textOf gives a string as it is, null as nothing, and other values as JSON.
func textOf(value gjson.Result) string {
	if value.Type == gjson.String || value.Type == gjson.Null {
		return value.Str
	}
	return value.Raw
}

// quote escapes text as events do, so that no terminal or CI runner acts on it.
func quote(text string) string { return string(jsontext.AppendInertString(nil, text)) }

// formatHint is for a plain line, which may well be the header of a table.
func (r record) formatHint() string {
	if slices.Equal(r.names(), []string{taskField}) {
		return ", or if the input is a table, give --input-format csv"
	}
	return ""
}
