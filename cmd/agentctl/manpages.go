//go:build manpages

// With this tag the program writes its man pages into the folder that it is
// given. The tag keeps the Markdown library's start-up cost out of agentctl.
package main

import (
	"log"
	"os"

	"github.com/spf13/cobra/doc"
)

func main() {
	root := newRootCommand(streams{os.Stdin, os.Stdout, os.Stderr})
	root.DisableAutoGenTag = true
	header := &doc.GenManHeader{Section: "1", Source: "agentctl " + versionName(), Manual: "agentctl manual"}
	if err := doc.GenManTree(root, header, os.Args[1]); err != nil {
		log.Fatal(err)
	}
}
