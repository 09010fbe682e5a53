//go:build !manpages

// Agentctl runs a tool-using LLM agent and streams what it does.
package main

import "os"

func main() {
	os.Exit(execute(os.Args[1:], streams{os.Stdin, os.Stdout, os.Stderr}))
}
