package change

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"agentctl/pkg/internal/tree"
)

// someOf lists the first few of paths, for a message.
func someOf(paths []string) string {
	const most = 5
	paths = sortedSet(paths)
	if len(paths) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:most], ", "), len(paths)-most)
	}
	return strings.Join(paths, ", ")
}

// sortedSet returns a sorted copy of items without duplicates.
func sortedSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }

func setOf(names []string) map[string]bool {
	set := make(map[string]bool, len(names))
	for _, name := range names {
		set[name] = true
	}
	return set
}

// hasSelfOrParent reports whether set has name, or a folder above it.
func hasSelfOrParent(set map[string]bool, name string) bool {
	if len(set) == 0 {
		return false
	}
	for !set[name] {
		if name == "." || name == "/" {
			return false
		}
		name = path.Dir(name)
	}
	return true
}

func foldersAbove(changes []tree.Change) map[string]bool {
	folders := map[string]bool{}
	for _, change := range changes {
		for folder := path.Dir(change.Path); !folders[folder]; folder = path.Dir(folder) {
			folders[folder] = true
		}
	}
	return folders
}
