package session

import (
	"reflect"
	"slices"

	"agentctl/pkg/change"
)

// Change returns what the conversation has changed, and has not reached the workspace.
func (s *Session) Change() change.Portable { return s.change }

// ChangeConditions returns those of the task that has last added to the Change.
func (s *Session) ChangeConditions() []Condition { return s.changeConditions }

// Deliveries returns the outlines of the changes that have, the oldest first.
func (s *Session) Deliveries() [][]change.PortableFile { return s.deliveries }

// SetChange stores the undelivered change, if it is new.
func (s *Session) SetChange(now change.Portable) error {
	update := s.updateTo(&now)
	if update == nil {
		return nil
	}
	return s.store(record{Kind: recordChange, Change: update})
}

// Deliver notes that the change has reached the workspace. With an output it completes the
// task in the same record, so that no kill can part the two.
func (s *Session) Deliver(outline []change.PortableFile, output *Output) error {
	return s.store(record{Kind: recordDelivered, Delivered: outline, Output: output})
}

// updateTo returns now without the patches and the pack that the session has already,
// so that a step adds to the journal only what it changed. It is nil if nothing is new.
func (s *Session) updateTo(now *change.Portable) *change.Portable {
	if now == nil || reflect.DeepEqual(*now, s.change) {
		return nil
	}
	update := *now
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

// applyUpdate reverses updateTo.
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
	s.changeConditions = s.conditions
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
