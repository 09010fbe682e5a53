// Package option lets an error message name a setting as its reader knows it. A Go
// caller reads "raise MaxSteps", and the user of the command reads the flag that sets it.
//
//	fmt.Errorf("no answer; raise %s, or add %s", option.MaxSteps, option.Tools.With("read"))
//
// A new option is a line in names.go.
package option

import (
	"strconv"
	"sync/atomic"
)

// An Option is a setting of the Go API. It is a struct so that a mistyped string
// cannot be passed for one.
type Option struct{ name string }

// FromStored returns the option whose [Option.Name] was stored, as in a session.
func FromStored(name string) Option { return Option{name} }

// Name returns the option's name in the Go API, whatever the spelling. It is the form to store.
func (o Option) Name() string { return o.name }

// A Spelling writes the option that the Go API calls field. The value may be empty.
type Spelling func(field, value string) string

var spelling atomic.Pointer[Spelling]

// SetSpelling makes all later messages of this program use spell. Like a
// locale, it is for main to set, once.
func SetSpelling(spell Spelling) { spelling.Store(&spell) }

// String returns the option as the reader spells it.
func (o Option) String() string { return o.With("") }

// With returns the option together with a value for it.
func (o Option) With(value string) string {
	field := o.name
	if spell := spelling.Load(); spell != nil {
		return (*spell)(field, value)
	}
	if value == "" {
		return field
	}
	return field + " " + strconv.Quote(value)
}
