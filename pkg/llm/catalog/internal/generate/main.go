// Command generate writes the catalog's table of models. Vendors' rows come
// from LiteLLM's list of prices. That list hardly covers the two gateways, whose
// rows come from Catwalk. Both are published under the MIT licence.
package main

import (
	"fmt"
	"log"
	"maps"
	"math"
	"os"
	"slices"
	"strconv"
	"strings"
)

const header = `# Code generated from LiteLLM and Catwalk; DO NOT EDIT. See LICENSE.models.
# vendor, model, context window, output limit, notes, factor for a regional address, then
# the standard, flex and priority prices. A price is dollars for a million tokens of input,
# output, cache reads and cache writes, then ">TOKENS:" and the same for a longer prompt.
# An empty field is unknown.
`

// A row is the fields of one model after its name.
type row struct {
	window, output float64
	notes          []string
	regional       float64
	prices         [3]string
}

// A table has rows by "vendor\tmodel".
type table map[string]row

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: generate LITELLM-FILE-OR-URL TABLE")
	}
	rows := table{}
	if err := rows.addCatwalk(); err != nil {
		log.Fatal(err)
	}
	if err := rows.addLiteLLM(os.Args[1]); err != nil {
		log.Fatal(err)
	}
	text := []byte(header)
	for _, key := range slices.Sorted(maps.Keys(rows)) {
		r := rows[key]
		fields := []string{key, number(r.window), number(r.output), strings.Join(r.notes, ","), number(r.regional)}
		fields = append(fields, r.prices[:]...)
		text = fmt.Appendln(text, strings.Join(fields, "\t"))
	}
	if err := os.WriteFile(os.Args[2], text, 0o644); err != nil {
		log.Fatal(err)
	}
}

func number(n float64) string {
	if n <= 0 {
		return ""
	}
	return strconv.FormatFloat(math.Round(n*1e6)/1e6, 'f', -1, 64)
}

// rates writes a price, or "" if the source has none: both write 0 for unknown.
func rates(input, output, read, write float64) string {
	if input <= 0 || output <= 0 {
		return ""
	}
	return strings.TrimRight(strings.Join([]string{number(input), number(output), number(read), number(write)}, ","), ",")
}
