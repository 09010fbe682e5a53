package config

import (
	"fmt"
	"strings"

	"github.com/spf13/pflag"
)

// Output says how a run is shown.
type Output struct {
	Stream         bool
	Format         string
	Labels         []string // KEY=VALUE
	Log            string
	Quiet, Verbose bool
}

func (o *Output) declare(f *pflag.FlagSet) {
	f.BoolVar(&o.Stream, "stream", false, "print events as they happen")
	f.StringVar(&o.Format, "format", "", "the `FORMAT` of run: text or json; with --stream ndjson, text, pretty or github; of batch also csv or junit")
	f.StringVar(&o.Log, "log", "", "also write the events to `FILE`")
	f.StringArrayVar(&o.Labels, "label", nil, "mark the run's events, result and spans with `KEY=VALUE` (repeatable)")
	f.BoolVarP(&o.Quiet, "quiet", "q", false, "show no progress on stderr")
	f.BoolVarP(&o.Verbose, "verbose", "v", false, "show progress on stderr even if it is not a terminal")
}

func (o *Output) validate() error {
	for _, label := range o.Labels {
		if key, _, found := strings.Cut(label, "="); !found || strings.TrimSpace(key) == "" {
			return fmt.Errorf("--label %.80q is malformed; write it as KEY=VALUE", label)
		}
	}
	return nil
}

// LabelsByKey gives each key its last value.
func (o Output) LabelsByKey() map[string]string {
	labels := map[string]string{}
	for _, label := range o.Labels {
		if key, value, found := strings.Cut(label, "="); found {
			labels[strings.TrimSpace(key)] = value
		}
	}
	return labels
}
