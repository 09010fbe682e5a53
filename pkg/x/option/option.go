// Package option lets a message name the option that would mend a fault, in
// the words of whoever reads it. A Go caller reads "raise MaxSteps", and the
// user of a command reads the flag that sets it.
package option

import (
	"strconv"
	"sync/atomic"
)

// An Option is a setting, under the name that the Go API has for it. It prints as
// the reader spells it.
type Option string

// A Spelling writes the option that the Go API calls field. The value may be empty.
type Spelling func(field, value string) string

var spelling atomic.Pointer[Spelling]

// SetSpelling makes all later messages of this program use spell. Like a
// locale, it is for main to set, once.
func SetSpelling(spell Spelling) { spelling.Store(&spell) }

// String returns the option's name.
func (o Option) String() string { return o.With("") }

// With returns the option together with a value for it.
func (o Option) With(value string) string {
	field := string(o)
	if spell := spelling.Load(); spell != nil {
		return (*spell)(field, value)
	}
	if value == "" {
		return field
	}
	return field + " " + strconv.Quote(value)
}
