package batch

import (
	"context"
	"os"
	"slices"
	"sync"

	"agentctl/pkg/agent"
	"agentctl/pkg/workspace"
)

// A folder is open for as long as runs work in it. They share it, and so its lock.
type folder struct {
	info  os.FileInfo
	users int
	open  func() (openedFolder, error) // opens it on the first call
}

type openedFolder struct {
	workspace *workspace.Workspace
	warnings  []agent.Warning
}

// folders are the workspaces of the tasks under way, if each task names its own.
type folders struct {
	mu    sync.Mutex
	inUse []*folder
}

// workspaceOf returns where t works, and what its run should be warned of.
// Unless there is an error, release must be called.
func (b *Batch) workspaceOf(ctx context.Context, t task) (_ *workspace.Workspace, _ []agent.Warning, release func(), err error) {
	if t.folder == "" {
		return b.options.Workspace, nil, func() {}, nil
	}
	info, err := os.Stat(t.folder)
	if err != nil {
		return nil, nil, nil, err
	}
	f := b.folders.join(info, func() (opened openedFolder, err error) {
		opened.workspace, opened.warnings, err = b.options.OpenWorkspace(ctx, t.folder)
		return opened, err
	})
	opened, err := f.open()
	release = func() {
		if b.folders.leave(f) && err == nil {
			opened.workspace.Close()
		}
	}
	if err != nil {
		release()
		return nil, nil, nil, err
	}
	return opened.workspace, opened.warnings, release, nil
}

// folderOf returns the path of t's workspace.
func (b *Batch) folderOf(t task) string {
	if t.folder == "" && b.options.Workspace != nil {
		return b.options.Workspace.Dir()
	}
	return t.folder
}

func (fs *folders) join(info os.FileInfo, open func() (openedFolder, error)) *folder {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	for _, f := range fs.inUse {
		if os.SameFile(f.info, info) {
			f.users++
			return f
		}
	}
	f := &folder{info, 1, sync.OnceValues(open)}
	fs.inUse = append(fs.inUse, f)
	return f
}

func (fs *folders) leave(f *folder) (last bool) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	f.users--
	if f.users == 0 {
		fs.inUse = slices.DeleteFunc(fs.inUse, func(other *folder) bool { return other == f })
	}
	return f.users == 0
}
