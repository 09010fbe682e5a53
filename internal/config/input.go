package config

import (
	"github.com/spf13/pflag"

	"agentctl/internal/input"
)

// Input says what is read besides the arguments.
type Input struct {
	Files    []string
	NoStdin  bool
	Encoding input.Encoding
}

func (i *Input) declare(f *pflag.FlagSet) {
	f.StringArrayVarP(&i.Files, "file", "f", nil, "attach a text, image or PDF `FILE`; - requires stdin (repeatable)")
	f.BoolVarP(&i.NoStdin, "no-stdin", "n", false, "leave stdin alone")
	f.StringVar((*string)(&i.Encoding), "encoding", "", "decode the input and attached files from the encoding `NAME`, such as latin1")
}
