package config

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// A guard is a setting that restricts a run, such as --deny or --max-cost. This file keeps
// a repeated flag or a second source from dropping one silently.

// addsUp reports whether the values of all sources count, and not only the strongest's.
func addsUp(key string) bool {
	return slices.Contains([]string{"allow", "deny", "hook", "until", "assert", "protect", "fail-on", "label"}, key)
}

// addBeneath puts the values of a weaker source before those that a list has.
func addBeneath(flag *pflag.Flag, values []string) error {
	list := flag.Value.(pflag.SliceValue)
	stronger := slices.Clone(list.GetSlice())
	if err := list.Replace(nil); err != nil {
		return err
	}
	for _, value := range values {
		if err := flag.Value.Set(value); err != nil {
			return InvalidValue(flag, value)
		}
	}
	weaker := slices.DeleteFunc(list.GetSlice(), func(value string) bool {
		return slices.ContainsFunc(stronger, func(other string) bool {
			// Adding would widen what the stronger source allows a tool.
			return value == other || flag.Name == "allow" && toolOf(value) == toolOf(other)
		})
	})
	return list.Replace(slices.Concat(weaker, stronger))
}

func toolOf(rule string) string {
	tool, _, _ := strings.Cut(rule, "(")
	return strings.TrimSpace(tool)
}

// A singleValue wraps a guard that takes one value, and remembers every value that it was given.
type singleValue struct {
	pflag.Value
	given []string
}

func (v *singleValue) Set(text string) error {
	v.given = append(v.given, text)
	return v.Value.Set(text)
}

// watchRepeats lets refuseRepeats see the guards of group that take one value.
func watchRepeats(group *pflag.FlagSet) {
	for _, key := range []string{"schema", "sandbox", "apply", "mcp-config", "max-cost", "max-total-tokens", "budget"} {
		if flag := group.Lookup(key); flag != nil {
			flag.Value = &singleValue{Value: flag.Value}
		}
	}
}

// refuseRepeats returns an error if such a guard was given twice, with different values.
func refuseRepeats(flags *pflag.FlagSet) (err error) {
	flags.Visit(func(flag *pflag.Flag) {
		if v, ok := flag.Value.(*singleValue); ok && len(slices.Compact(slices.Clone(v.given))) > 1 {
			err = fmt.Errorf("--%s is given twice, and one would be dropped; keep one", flag.Name)
		}
	})
	return err
}
