package judge

import (
	"path"

	"agentctl/pkg/workspace"
)

type ecosystem struct {
	folders  string
	declared string // the keys of the manifests that declare them
	// records are files that an installer writes, and caches the folders that tools do.
	records, caches string
	// takeovers are new files that would be run in place of what is installed.
	takeovers string
}

func dependencyFolder(file string) string {
	for _, e := range ecosystems {
		if folder := folderAmong(e.folders, file); folder != "" {
			return folder
		}
	}
	return ""
}

// dependencyObjections is for the edits inside the folders of one ecosystem.
func (r *ruling) dependencyObjections(e ecosystem, edits []workspace.Edit) (all []workspace.Objection) {
	keys := parseKeys(e.declared)
	var inside []workspace.Edit
	installed, locked := false, false
	for _, edit := range edits {
		name := path.Base(edit.Path)
		switch {
		case edit.IsFolder:
		case folderAmong(e.folders, edit.Path) != "":
			installed = installed || among(e.records, name) && edit.Status != workspace.Deleted
			inside = append(inside, edit)
		case edit.Bulk:
		case among(lockFiles, name):
			locked = true
		case edit.Read != nil && dependencyFolder(edit.Path) == "" && r.difference(edit, keysOf(edit.Path, keys)) != "":
			return nil
		}
	}
	if installed && locked { // an update within the declared ranges
		return nil
	}
	var added []workspace.Objection
	for _, edit := range inside {
		folder := folderAmong(e.folders, edit.Path)
		objection := workspace.Objection{
			Path: edit.Path, Why: "is part of an installed dependency; change which dependencies are declared, or change other files", Unprotect: folder,
		}
		_, takesOver := endsIn(e.takeovers, edit.Path)
		switch {
		case folderAmong(e.caches, edit.Path) != "":
		case edit.Status == workspace.Added && installed:
			added = append(added, objection)
		case edit.Status == workspace.Added && !takesOver:
		case installed && (edit.Resembles || edit.Status == workspace.Modified && among(e.records, path.Base(edit.Path))):
		default:
			all = append(all, objection)
		}
	}
	if all == nil {
		return nil
	}
	return append(all, added...) // half an upgrade would be worse than either version
}
