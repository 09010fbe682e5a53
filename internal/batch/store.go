package batch

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/x/linefile"
)

// A store is the file or folder of -o: the results of this batch and of earlier ones over the same tasks.
type store struct {
	layout
	file    *linefile.File // nil if the batch only reads
	journal *journal       // nil unless interrupted runs are to be known later

	shard       Shard
	fingerprint fingerprint
	price       *llm.Price // may be nil

	// These hold only the tasks of this shard.
	completed map[key]inputHash
	// needsRecheck holds the completed tasks that passed other checks than today's.
	needsRecheck map[key]struct{}
	// underOtherTools holds the tasks that were completed under other tools.
	underOtherTools map[key]struct{}
	unsolved        map[key]unsolvedTries
	scores          scoreboard // nil without --escalate

	// counted holds the runs that are in spent, while the files are read. Without
	// a budget it leaves out those of other shards, to save their memory.
	counted   keySet
	hasBudget bool

	spent      map[Shard]float64
	hasResults bool
}

// openStore reads all results, and locks the file that takes new ones. It changes nothing.
func openStore(options Options, config agent.Config) (_ *store, err error) {
	s := &store{
		shard:           options.Shard,
		fingerprint:     fingerprintOf(config),
		price:           config.Model.Price,
		completed:       map[key]inputHash{},
		needsRecheck:    map[key]struct{}{},
		underOtherTools: map[key]struct{}{},
		unsolved:        map[key]unsolvedTries{},
		scores:          newScoreboard(config),
		counted:         keySet{},
		hasBudget:       options.Budget > 0,
		spent:           map[Shard]float64{},
	}
	// Only --budget and --escalate need to know later what a killed run has paid for.
	needsJournal := s.hasBudget || len(config.Escalate) > 0
	if err := s.open(options, needsJournal); err != nil {
		s.close()
		return nil, agent.Errorf(agent.CodeUsage, "-o: %v", err)
	}
	s.counted = nil
	return s, nil
}

func (s *store) open(options Options, needsJournal bool) (err error) {
	if s.layout, err = findLayout(options); err != nil {
		return err
	}
	for _, path := range s.files {
		if path == s.own {
			err = s.openOwn(needsJournal)
		} else {
			err = s.readOther(path)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *store) openOwn(needsJournal bool) (err error) {
	underWay := runsUnderWay{}
	if needsJournal || exists(journalPath(s.own)) {
		if s.journal, err = openJournal(s.own, underWay); err != nil {
			return err
		}
	}
	if !exists(s.own) { // to remove the results is to start afresh
		clear(underWay)
	}
	if s.file, err = linefile.Open(s.own, s.loader(underWay), mayBeTorn); err != nil {
		return err
	}
	return s.loadAll(underWay)
}

// readOther reads a file that another shard may be writing, or may just have removed as empty.
func (s *store) readOther(path string) error {
	underWay := runsUnderWay{}
	if err := readJournal(path, underWay); err != nil {
		return err
	}
	err := linefile.Read(path, s.loader(underWay), mayBeTorn)
	if s.isFolder && errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return s.loadAll(underWay)
}

// loader returns the function that takes in a file's lines. It removes their runs from underWay.
func (s *store) loader(underWay runsUnderWay) func(line []byte) error {
	return func(line []byte) error {
		r, err := parseResult(line)
		if err != nil {
			return err
		}
		delete(underWay, r.RunID)
		return s.load(r)
	}
}

func (s *store) loadAll(underWay runsUnderWay) error {
	load := s.loader(nil)
	for _, line := range underWay {
		if err := load(line); err != nil {
			return err
		}
	}
	return nil
}

// load takes in one stored result.
func (s *store) load(r storedResult) error {
	s.hasResults = true
	if !s.isFolder && r.ToolsHash == "" { // the first version did not say
		r.Shard = s.shard
	}
	if !s.isFolder && r.Shard.count() != s.shard.count() {
		return fmt.Errorf("it was written with %s, and another number would pay for tasks again; "+
			"keep that number, or move the files of all shards into a folder and give -o FOLDER/", r.Shard.describeCount())
	}
	isCopy := s.isCopy(r)
	if !isCopy {
		s.spent[r.Shard] += r.cost(s.price)
	}
	if !s.shard.has(r.key) {
		return nil
	}
	if s.scores != nil && !isCopy {
		s.scores.add(r.Children)
		s.noteUnsolved(r)
	}
	if r.Status != agent.StatusCompleted {
		return nil
	}
	if !s.fingerprint.matchesTools(r.ToolsHash) {
		s.underOtherTools[r.key] = struct{}{}
		return nil
	}
	s.completed[r.key] = r.hash
	delete(s.needsRecheck, r.key)
	if s.fingerprint.checksHash != "" && s.fingerprint.checksHash != r.ChecksHash {
		s.needsRecheck[r.key] = struct{}{}
	}
	return nil
}

// isCopy reports whether this run's result has been read before, as from a copy of its file.
func (s *store) isCopy(r storedResult) bool {
	if r.RunID == "" || !s.hasBudget && !s.shard.has(r.key) {
		return false
	}
	// A journal's stand-in must not hide the run's own result, which may have cost more.
	return !s.counted.add(keyOfName(string(r.ID) + r.RunID + string(r.Status)))
}

// begin drops a torn line, stores the runs that a kill has left in the journal,
// and so finds a broken disk before any run is paid for.
func (s *store) begin() error {
	if s.journal == nil {
		return s.append(nil)
	}
	if err := s.append(s.journal.left.lines()); err != nil {
		return err
	}
	return storeError(s.journal.begin())
}

func (s *store) append(lines []byte) error {
	if s.file == nil {
		return nil
	}
	return storeError(s.file.Append(lines))
}

func storeError(err error) error {
	if err != nil {
		return agent.Errorf(agent.CodeIO, "cannot store a result: %v", err)
	}
	return nil
}

// pathTo returns dir relative to the results, so that the two can be moved together.
func (s *store) pathTo(dir string) string {
	relative, err := filepath.Rel(s.dir, realPath(dir))
	if err != nil { // it is on another drive
		return realPath(dir)
	}
	return filepath.ToSlash(relative)
}

func (s *store) close() {
	if s.journal != nil {
		s.journal.close()
	}
	if s.file != nil {
		s.file.Close() // each result was synced as it was stored
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// realPath resolves as much of a path as it can.
func realPath(path string) string {
	absolute, _ := filepath.Abs(path)
	resolved, _ := filepath.EvalSymlinks(absolute)
	return cmp.Or(resolved, absolute, path)
}
