package change

import (
	"errors"
	"path"
	"slices"

	"agentctl/pkg/internal/tree"
)

// An unreadableError names the changed files of a copy that could not be read.
type unreadableError []string

func (e unreadableError) Error() string {
	return someOf(e) + " cannot be read; let the owner read each, or remove it"
}

// withoutUnreadable takes the files whose content was not stored out of changes, and names them in
// the error.
func withoutUnreadable(changes []tree.Change) (readable []tree.Change, err error) {
	var unreadable unreadableError
	for _, change := range changes {
		if change.New.IsRestorable() {
			readable = append(readable, change)
		} else {
			unreadable = append(unreadable, change.Path)
		}
	}
	if len(unreadable) > 0 {
		return readable, unreadable
	}
	return readable, nil
}

// noteUnreadable makes a fault of an unreadableError, so that the rest of the change can be kept. It
// returns any other error.
func (s *scan) noteUnreadable(err error) error {
	unreadable, isUnreadable := errors.AsType[unreadableError](err)
	if !isUnreadable {
		return err
	}
	s.faults = append(s.faults, unreadable.Error())
	for _, name := range unreadable {
		s.left[name] = true
	}
	return nil
}

// spareClosed takes out of files all that was done to the user's unreadable folders. The copy has an
// empty folder for each, so the work has not seen what it would change.
//
// To remove one or set its mode is no fault, since `git stash -u` and `chmod -R` do that in passing.
func (p *privateCopy) spareClosed(files []tree.Change, found *scan) (rest []tree.Change) {
	if len(p.source.Closed) == 0 {
		return files
	}
	isInUse := foldersAbove(files)
	isNewAndEmpty := func(change tree.Change) bool {
		return !change.Old.Exists() && change.New.Mode.IsDir() && !isInUse[change.Path]
	}
	mayHaveMoved := slices.ContainsFunc(files, isNewAndEmpty)
	for _, change := range files {
		closed := p.closedAround(change.Path)
		if closed == "" {
			rest = append(rest, change)
			continue
		}
		found.left[closed] = true
		isWritten := change.Path != closed || change.New.IsFile()
		isMoved := !change.New.Exists() && mayHaveMoved
		if isWritten || isMoved {
			const why = " is the user's and cannot be read, so it only looks empty; leave it empty and in its place"
			found.faults = append(found.faults, "the folder "+closed+why)
		}
	}
	return rest
}

// closedAround returns the unreadable folder of the workspace that a path is or lies in, or "".
func (p *privateCopy) closedAround(name string) string {
	for ; name != "."; name = path.Dir(name) {
		if p.source.Closed[name] {
			return name
		}
	}
	return ""
}
