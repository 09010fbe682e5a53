package session

import (
	"reflect"
	"slices"

	"agentctl/pkg/change"
)

// Change returns what the conversation has changed and not yet delivered.
func (s *Session) Change() change.Portable { return s.change }

// ChangeConditions returns the conditions of the Change: those of the task that began it,
// unless others were set since.
func (s *Session) ChangeConditions() []Condition { return s.changeConditions }

// SetChangeConditions stores other conditions for the Change. They cannot be set to none.
func (s *Session) SetChangeConditions(conditions []Condition) error {
	if len(conditions) == 0 || slices.Equal(conditions, s.changeConditions) {
		return nil
	}
	return s.store(record{Kind: recordChange, Change: s.withoutStoredParts(s.change), Conditions: conditions})
}

// Deliveries returns the files, without patches, of each delivered change, oldest first.
func (s *Session) Deliveries() [][]change.PortableFile { return s.deliveries }

// SetChange stores the undelivered change, if it is new.
func (s *Session) SetChange(now change.Portable) error {
	update := s.updateTo(&now)
	if update == nil {
		return nil
	}
	return s.store(record{Kind: recordChange, Change: update})
}

// MarkDelivered records that the change has reached the workspace. If output is not nil,
// the same record completes the task, so that a kill cannot store one without the other.
func (s *Session) MarkDelivered(outline []change.PortableFile, output *Output) error {
	return s.store(record{Kind: recordDelivered, Delivered: outline, Output: output})
}

// updateTo returns what to store for the change now. It is nil if nothing is new.
func (s *Session) updateTo(now *change.Portable) *change.Portable {
	if now == nil || reflect.DeepEqual(*now, s.change) {
		return nil
	}
	return s.withoutStoredParts(*now)
}

// withoutStoredParts leaves out the patches and git's pack that the session has already, so
// that a step adds to the journal only what it changed.
func (s *Session) withoutStoredParts(now change.Portable) *change.Portable {
	update := now
	update.Files = slices.Clone(now.Files)
	held := s.filesByPath()
	for i, file := range update.Files {
		if held[string(file.Path)] == file {
			update.Files[i].Patch = ""
		}
	}
	if now.Commits != nil && reflect.DeepEqual(now.Commits, s.change.Commits) {
		update.Commits = &change.PortableCommits{Change: now.Commits.Change}
	}
	return &update
}

// applyUpdate reverses withoutStoredParts.
func (s *Session) applyUpdate(update *change.Portable) {
	if update == nil {
		return
	}
	now := *update
	now.Files = slices.Clone(update.Files)
	held := s.filesByPath()
	for i, file := range now.Files {
		if file.Patch == "" {
			now.Files[i].Patch = held[string(file.Path)].Patch
		}
	}
	if now.Commits != nil && now.Commits.Pack == nil {
		now.Commits = s.change.Commits
	}
	s.change = now
}

func (s *Session) applyDelivery(outline []change.PortableFile, output *Output) {
	s.change = change.Portable{}
	s.deliveries = append(slices.Clip(s.deliveries), outline)
	if output != nil {
		s.output = output
	}
}

func (s *Session) filesByPath() map[string]change.PortableFile {
	files := make(map[string]change.PortableFile, len(s.change.Files))
	for _, file := range s.change.Files {
		files[string(file.Path)] = file
	}
	return files
}
