// Package examples carries the demos into the program, so that they run
// wherever it is installed.
package examples

import "embed"

// Demos holds a script demo/NAME.sh for each demo, and the files that it needs.
//
//go:embed calculate.recording demo
var Demos embed.FS
