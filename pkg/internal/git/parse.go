package git

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// This file reads what git prints. A model may have chosen any name or content in it.

// parseRefs reads lines of "REF OBJECT [TARGET]", and leaves out the symbolic refs.
func parseRefs(listed string) map[string]string {
	refs := map[string]string{}
	for line := range strings.Lines(listed) {
		words := strings.Split(strings.TrimRight(line, " \n"), " ") // a name may hold Unicode's other spaces
		// A replacement changes how all history reads, and so counts as a setting.
		if len(words) == 2 && !strings.HasPrefix(line, "refs/replace/") {
			refs[words[0]] = words[1]
		}
	}
	return refs
}

// parseStashes reads lines of "COMMIT SUBJECT", and returns the last first.
func parseStashes(listed string) (all []Stash) {
	for line := range strings.Lines(listed) {
		commit, subject, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		all = append(all, Stash{Commit: commit, Subject: subject})
	}
	slices.Reverse(all)
	return all
}

// parseIndex reads `ls-files -z --stage -t` as a [State.Index], and says whether it has an empty file.
func parseIndex(listed string) (index map[string]string, hasEmpty bool) {
	lines := fields(listed)
	index = make(map[string]string, len(lines))
	for _, line := range lines {
		tagged, path, _ := strings.Cut(line, "\t")
		tag, entry, _ := strings.Cut(tagged, " ")
		hasEmpty = hasEmpty || isEmptyBlob(entry)
		if tag == "S" {
			entry += skipWorktree
		}
		if earlier, unmerged := index[path]; unmerged {
			entry = earlier + "," + entry
		}
		index[path] = entry
	}
	return index, hasEmpty
}

// parseIntents returns the paths that `git add -N` made. Only `ls-files -z --debug` shows that flag,
// in lines that follow each path.
func parseIntents(listed string) (paths []string) {
	const flags = "flags: 20004000\n"
	parts := strings.Split(listed, "\x00")
	path := parts[0]
	for _, part := range parts[1:] {
		at := strings.Index(part, "flags: ")
		if at < 0 {
			break
		}
		if strings.HasPrefix(part[at:], flags) {
			paths = append(paths, path)
		}
		_, path, _ = strings.Cut(part[at:], "\n")
	}
	return paths
}

// parseTree reads `ls-tree -z` as entries by their paths.
func parseTree(listed string) map[string]entry {
	files := map[string]entry{}
	for _, line := range fields(listed) {
		text, path, _ := strings.Cut(line, "\t")
		mode, _, _ := strings.Cut(text, " ")
		files[path] = entry{mode: mode, object: text[strings.LastIndexByte(text, ' ')+1:]}
	}
	return files
}

// parseStatus returns the paths in `status --porcelain -z --no-renames`.
func parseStatus(listed string) (paths []string) {
	for _, line := range fields(listed) {
		paths = append(paths, strings.TrimSuffix(line[min(len("XY "), len(line)):], "/"))
	}
	return paths
}

// parseStaged is parseStatus for only the paths that are staged as they are.
func parseStaged(listed string) (paths []string) {
	for _, line := range fields(listed) {
		if name, isAsStaged := strings.CutPrefix(line[1:], "  "); isAsStaged { // after a letter for the index
			paths = append(paths, name)
		}
	}
	return paths
}

// A filtered is a path, and the filter that its attributes name.
type filtered struct{ path, filter string }

// parseFilters reads `check-attr -z filter`, and leaves out the paths that have none.
func parseFilters(listed string) (all []filtered) {
	none := []string{"unspecified", "unset", ""} // "filter=" switches one off, and prints an empty field
	for row := range slices.Chunk(strings.Split(listed, "\x00"), 3) {
		if len(row) == 3 && !slices.Contains(none, row[2]) {
			all = append(all, filtered{path: row[0], filter: row[2]})
		}
	}
	return all
}

// parseDiff reads the raw output of diff-tree -z as updates of an index. Of a merge it takes the first parent.
func parseDiff(listed string) (all []Update) {
	value := func(mode, object string) string {
		if strings.Trim(object, "0") == "" {
			return ""
		}
		return mode + " " + object + " 0"
	}
	for pair := range slices.Chunk(fields(listed), 2) {
		words := strings.Fields(strings.TrimLeft(pair[0], ":"))
		sides := len(words) / 2 // each has a mode and an object, and a status follows
		if len(pair) == 2 && sides >= 2 {
			all = append(all, Update{Name(pair[1]), value(words[0], words[sides]), value(words[sides-1], words[2*sides-1])})
		}
	}
	return all
}

// parseSizes reads lines of "OBJECT SIZE", and leaves out the objects that are missing.
func parseSizes(listed string) map[string]int64 {
	sizes := map[string]int64{}
	for line := range strings.Lines(listed) {
		object, text, _ := strings.Cut(strings.TrimSpace(line), " ")
		if size, err := strconv.ParseInt(text, 10, 64); err == nil {
			sizes[object] = size
		}
	}
	return sizes
}

// parseBatch reads the contents of objects from `cat-file --batch=%(objectsize)`.
func parseBatch(batch string, objects []string) (map[string][]byte, error) {
	contents := map[string][]byte{}
	for _, object := range objects {
		header, body, _ := strings.Cut(batch, "\n")
		size, err := strconv.Atoi(header)
		if err != nil || size < 0 || size >= len(body) {
			return nil, fmt.Errorf("git cannot read the object %s", object)
		}
		contents[object] = []byte(body[:size])
		batch = body[size+1:]
	}
	return contents, nil
}

// splitPatch returns a patch for each path in whole.
func splitPatch(whole []byte) (patches [][]byte) {
	var lastHeader []byte
	for line := range bytes.Lines(whole) {
		// A file that becomes a link has two parts under the same header.
		isNewHeader := bytes.HasPrefix(line, []byte("diff --git ")) && !bytes.Equal(line, lastHeader)
		if isNewHeader || patches == nil {
			patches = append(patches, nil)
			lastHeader = line
		}
		patches[len(patches)-1] = append(patches[len(patches)-1], line...)
	}
	return patches
}
