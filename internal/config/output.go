package config

import "github.com/spf13/pflag"

// Output says how a run is shown.
type Output struct {
	Stream         bool
	Format         string
	Log            string
	Quiet, Verbose bool
}

func (o *Output) declare(f *pflag.FlagSet) {
	f.BoolVar(&o.Stream, "stream", false, "print events as they happen")
	f.StringVar(&o.Format, "format", "", "the `FORMAT` of run: text or json; with --stream ndjson, text, pretty or github")
	f.StringVar(&o.Log, "log", "", "also write the events to `FILE`")
	f.BoolVarP(&o.Quiet, "quiet", "q", false, "show no progress on stderr")
	f.BoolVarP(&o.Verbose, "verbose", "v", false, "show progress on stderr even if it is not a terminal")
}
