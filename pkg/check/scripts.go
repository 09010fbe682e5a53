package check

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
)

// Scripts are the scripts, Makefiles and package scripts that a line of shell runs, as
// they were at one time. They are for a line that runs outside the sandbox, so, unlike
// a check's, they include the programs that it tries out and those outside its folder.
type Scripts struct {
	line    string
	files   *disk
	digests map[string]string // by file; one that has nothing to run is left out
	isEmpty bool              // the line runs no file, and would not if one appeared
}

// FindScripts returns the scripts that line runs in dir.
func FindScripts(line, dir string) *Scripts {
	top, _ := filepath.Abs(dir)
	found := &Scripts{line: line, files: newDisk(top), digests: map[string]string{}}
	s := emptySurvey(top, found.files)
	s.unconfined = true
	s.start(line)

	keys, settings := s.taskRunnerInputs()
	for file := range s.scripts {
		found.addMatches(file)
	}
	for file := range s.consulted {
		if (manifestFiles + " project.json").MatchName(file) {
			found.addEntries(file, keysOf(file, keys))
		} else {
			found.addFile(file)
		}
		for pattern := range strings.FieldsSeq(string(settings)) {
			found.addMatches(path.Join(path.Dir(file), pattern))
		}
	}
	found.isEmpty = len(s.scripts)+len(s.consulted) == 0
	return found
}

// Changed returns the path of a file in which the line would now find something else
// to run, or "" if there is none.
func (s *Scripts) Changed() string {
	if s.isEmpty || s.files.isUnchanged() {
		return ""
	}
	now := FindScripts(s.line, s.files.top)
	// What is missing may only have lost its caller, so that is named last.
	for _, digests := range []map[string]string{now.digests, s.digests} {
		for _, file := range slices.Sorted(maps.Keys(digests)) {
			if now.digests[file] != s.digests[file] {
				return s.files.path(file)
			}
		}
	}
	return ""
}

// taskRunnerInputs returns the entries and the files that tell runners of recipes and scripts what to run.
func (s *survey) taskRunnerInputs() (keys []key, files globs) {
	keys = slices.Clone(s.keys)
	for p := range s.programs {
		if p.role == taskRunner {
			keys = append(keys, p.allKeys()...)
			files += " " + p.settings + " " + p.scripts
		}
	}
	return keys, files
}

// addMatches takes a name that may be a pattern, as in `include *.mk`.
func (s *Scripts) addMatches(pattern string) {
	s.addFile(pattern)
	folder, name := path.Split(pattern)
	if !strings.Contains(name, "*") {
		return
	}
	for _, entry := range s.files.list(folder) {
		if globs(name).Match(entry.Name()) {
			s.addFile(folder + entry.Name())
		}
	}
}

func (s *Scripts) addFile(file string) {
	if !s.files.Has(file) {
		return
	}
	s.digests[file] = "unreadable"
	hash := sha256.New()
	if err := s.files.copyFile(hash, file); err == nil {
		s.digests[file] = string(hash.Sum(nil))
	}
}

// addEntries takes only what keys pick, so that a run may add a dependency or another script.
func (s *Scripts) addEntries(manifest string, keys []key) {
	content, readErr := s.files.ReadFile(manifest)
	all, err := entries(manifest, string(content))
	if readErr != nil || err != nil || len(content) == maxScript { // its runner may still make sense of it
		s.addFile(manifest)
		return
	}
	for _, picked := range compare(keys, nil, all) {
		s.digests[manifest] += fmt.Sprintf("%q", picked.entry)
	}
}
