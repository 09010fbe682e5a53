// Package option lets a message name the option that would mend a fault, in
// the words of whoever reads it. A Go caller reads "raise MaxSteps", and the
// user of a command reads the flag that sets it.
package option

import (
	"strconv"
	"sync/atomic"
)

// A Spelling writes the option that the Go API calls field. The value may be empty.
type Spelling func(field, value string) string

var spelling atomic.Pointer[Spelling]

// SetSpelling makes all later messages of this program use spell. Like a
// locale, it is for main to set, once.
func SetSpelling(spell Spelling) { spelling.Store(&spell) }

// Name returns the name of the option that the Go API calls field.
func Name(field string) string { return With(field, "") }

// With returns the option together with a value for it.
func With(field, value string) string {
	if spell := spelling.Load(); spell != nil {
		return (*spell)(field, value)
	}
	if value == "" {
		return field
	}
	return field + " " + strconv.Quote(value)
}
