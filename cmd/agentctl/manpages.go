//go:build manpages

// With this tag the program writes its man pages into the folder that it is
// given. The tag keeps the Markdown library's start-up cost out of agentctl.
package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"

	"agentctl/internal/cli"
	"agentctl/internal/version"
)

func main() {
	root := cli.NewRootCommand(cli.Streams{In: os.Stdin, Out: os.Stdout, Err: os.Stderr})
	root.DisableAutoGenTag = true
	header := &doc.GenManHeader{Section: "1", Source: "agentctl " + version.Name(), Manual: "agentctl manual"}
	if err := doc.GenManTree(root, header, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
