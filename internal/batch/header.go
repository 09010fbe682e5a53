package batch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentctl/pkg/x/jsontext"
)

// A header is the first row of a table.
type header struct {
	names []string // as they were
	keys  []string // of the fields of a record: trimmed, and each of its own
}

func newHeader(names, wanted []string) (*header, error) {
	for _, name := range wanted {
		switch count := columnsNamed(names, name); {
		case count == 0 && name == taskField:
			return nil, badInput(`the table has no column "task"; say what to do with each row by --task or --template, or add the column`)
		case count == 0:
			return nil, badInput("the table has no column %q; %s", name, hintAt(name, names))
		case count > 1:
			return nil, badInput("the table has %d columns named %q; give each its own name", count, name)
		}
	}
	h := &header{names: names}
	uses := map[string]int{}
	for i, name := range names {
		key := strings.TrimSpace(name)
		uses[key]++
		if key == "" || uses[key] > 1 {
			key = fmt.Sprintf("%s %d", cmp.Or(key, "column"), i+1)
		}
		h.keys = append(h.keys, key)
	}
	return h, nil
}

// columnsNamed counts the columns of a name. Like record.field, it takes another letter case
// only if there is no exact match.
func columnsNamed(names []string, wanted string) int {
	exact, folded := 0, 0
	for _, name := range names {
		if name = strings.TrimSpace(name); name == wanted {
			exact++
		} else if strings.EqualFold(name, wanted) {
			folded++
		}
	}
	return cmp.Or(exact, folded)
}

// fit returns one cell for each column. A row may leave out its last cells, unless it looks like
// the rest of the row above after an unquoted line break. before is the number of cells in that row.
func (h *header) fit(cells []string, before, line int) ([]string, error) {
	shared, columns := min(len(cells), len(h.names)), width(h.names)
	isRest := len(cells) < columns && (len(cells) == 1 || before+len(cells) == columns+1)
	if isRest || width(cells) > shared {
		return nil, badInput("line %d has %d cell(s), but the header has %d; "+
			"put quotes around a cell with a separator or a line break, and leave nothing above the header or below the rows",
			line, len(cells), len(h.names))
	}
	return append(cells[:shared], make([]string, len(h.names)-shared)...), nil
}

// appendRecord appends a row as a JSON object.
func (h *header) appendRecord(dst []byte, cells []string) []byte {
	dst = append(dst, '{')
	for i, cell := range cells {
		if cell == "" && strings.TrimSpace(h.names[i]) == "" {
			continue
		}
		if dst[len(dst)-1] != '{' {
			dst = append(dst, ',')
		}
		dst = jsontext.AppendString(append(jsontext.AppendString(dst, h.keys[i]), ':'), cell)
	}
	return append(dst, '}')
}

// misplacedHeader refuses a table that seems to start with a title. Were that
// taken for the header, the real one would be run as a task.
func misplacedHeader(sample []byte, separators string, wanted []string) error {
	hasWanted := func(cells []string) bool {
		return len(wanted) > 0 && !slices.ContainsFunc(wanted, func(name string) bool { return columnsNamed(cells, name) == 0 })
	}
	own, _ := sampleRows(sample, separatorOf(sample, separators))
	if len(own) == 0 || hasWanted(own[0]) || columnsNamed(own[0], idField) > 0 {
		return nil
	}
	for _, separator := range separators {
		rows, lines := sampleRows(sample, separator)
		for i := 1; i < len(rows); i++ {
			widerFromHere := fillsUnnamed(rows[i], own[0]) && i+1 < len(rows) && len(rows[i+1]) == len(rows[i])
			if hasWanted(rows[i]) || widerFromHere {
				return badInput("line %d looks like a title, and line %d like the header; "+
					"remove what is above the header, or else name every column and put quotes around cells with a separator",
					lines[0], lines[i])
			}
		}
	}
	return nil
}

// fillsUnnamed reports whether a row has text below no name. The first column
// does not count: that is how pandas and R save their index.
func fillsUnnamed(cells, names []string) bool {
	for i := 1; i < len(cells); i++ {
		if strings.TrimSpace(cells[i]) != "" && (i >= len(names) || strings.TrimSpace(names[i]) == "") {
			return true
		}
	}
	return false
}

// width counts the cells up to the last that is not blank.
func width(cells []string) int {
	for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
		cells = cells[:len(cells)-1]
	}
	return len(cells)
}
