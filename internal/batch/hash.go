package batch

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"agentctl/internal/input"
	"agentctl/pkg/agent"
)

// A spelling writes the path of an attachment in one way. nil leaves it as it was given.
type spelling func(path string) string

// An inputHash covers the paths of attachments as they were given, so a stored
// one may have been made with any of these.
var spellings = []spelling{
	nil,
	relativePath,
	func(path string) string { return "./" + relativePath(path) },
	absolutePath,
}

func absolutePath(path string) string {
	absolute, _ := filepath.Abs(path) // on an error it matches no hash
	return absolute
}

func relativePath(path string) string {
	dir, _ := os.Getwd()
	relative, _ := filepath.Rel(dir, absolutePath(path)) // on an error it matches no hash
	return relative
}

// hasHash reports whether a stored hash is that of t, under any of spellings.
func (p parser) hasHash(t task, stored inputHash) bool {
	if stored == t.hash {
		return true
	}
	for _, common := range p.common {
		for _, spell := range spellings {
			if stored == hashOf(t, common(), spell) {
				return true
			}
		}
	}
	return false
}

// commonDigest sums up the input that all tasks share.
func commonDigest(options Options, config agent.Config, spell spelling) []byte {
	sum := sha256.New()
	schema, _ := compact(config.Schema)
	for _, part := range []string{options.Instruction, config.System, string(schema), config.Model.Vendor, config.Model.Name} {
		hashPart(sum, part)
	}
	hashAttached(sum, options.Attached, spell)
	for _, template := range []string{options.Template, options.Folder} {
		if template != "" {
			hashPart(sum, template)
		}
	}
	return sum.Sum(nil)
}

// hashOf returns the inputHash of t. common is a commonDigest.
func hashOf(t task, common []byte, spell spelling) inputHash {
	sum := sha256.New()
	sum.Write(common)
	sum.Write(t.canonical)
	hash := inputHash(sum.Sum(nil))
	if t.attached == nil {
		return hash
	}
	sum.Reset()
	sum.Write(hash[:])
	hashAttached(sum, *t.attached, spell)
	return inputHash(sum.Sum(nil))
}

func hashAttached(sum io.Writer, attached agent.Task, spell spelling) {
	if spell != nil {
		attached.Text = input.Respell(attached, spell)
	}
	hashPart(sum, attached.Text)
	for _, file := range attached.Files {
		hashPart(sum, file.Data)
	}
}

func hashPart[Text string | []byte](sum io.Writer, part Text) {
	fmt.Fprintf(sum, "%d:%s", len(part), part)
}
