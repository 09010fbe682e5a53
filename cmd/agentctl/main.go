//go:build !manpages

// Agentctl runs a tool-using LLM agent and streams what it does.
package main

import (
	"os"

	"agentctl/internal/cli"
)

func main() {
	os.Exit(cli.Execute(os.Args[1:], cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr}))
}
