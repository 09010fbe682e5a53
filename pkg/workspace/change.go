package workspace

// A Change is a file or a link that a run added, modified or deleted, or a folder of
// installed dependencies that it replaced.
type Change struct {
	// Path leads from the top of the workspace.
	Path    string `json:"path"`
	Status  Status `json:"status"`
	Ignored bool   `json:"ignored,omitempty"` // by git
}

// Status says how a file changed.
type Status string

// A change of mode or of a link's target is Modified.
const (
	Added    Status = "added"
	Modified Status = "modified"
	Deleted  Status = "deleted"
)

// Keep makes what happens at and below a path part of the run's change, even if git
// ignores it. The file tools call it for all that they write or remove.
func (w *Workspace) Keep(file Path) {
	_, wasKept := w.kept.Swap(file.Real, true)
	if !wasKept && w.view.OnKeep != nil {
		w.view.OnKeep(file.Real)
	}
}

// Kept returns the paths that were given to Keep.
func (w *Workspace) Kept() (paths []string) {
	for path := range w.kept.Range {
		paths = append(paths, path.(string))
	}
	return paths
}
