package sandbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/gitdir"
	"agentctl/pkg/tools/sandbox/internal/launcher"
)

// A configDraft is what commands change in place of a repository's config, which
// they see as a link to it. So the user's git never reads a setting that was not judged.
// The link lasts until another program replaces the real file.
type configDraft struct {
	path   string      // of the real file
	name   string      // that path, from the git folder
	file   fs.FileInfo // of the real file, since a command could put another at its path
	dir    string      // holds the draft
	agreed string      // what the draft and the real file held after the last command
}

const draftName = "config"

// guardGit keeps commands from changing the hooks and settings that lie in writable. A
// config gets a draft, and the rest is read-only. The drafts are mounted in the hooks
// folder, so that the link to one still works in a `cp -r` of the repository. Without
// a plain hooks folder the config is read-only too.
func (l *layout) guardGit(writable []string) error {
	hooks := filepath.Join(l.repository.folder, "hooks")
	needsGuard := func(path string) bool { return insideAny(path, writable) && !l.isMounted(path) }
	canDraft := slices.Contains(l.repository.controlFiles, hooks) && isFolder(hooks) && needsGuard(hooks)
	for _, path := range l.repository.controlFiles {
		if !needsGuard(path) {
			continue
		}
		info, err := os.Lstat(path)
		if err != nil {
			return err
		}
		isConfig := strings.HasPrefix(info.Name(), draftName) && info.Mode().IsRegular()
		switch {
		case canDraft && path == hooks:
			err = l.showHooks(hooks)
		case canDraft && isConfig && info.Size() <= maxSettingsSize:
			err = l.draftConfig(path, info, hooks)
		default:
			l.mount(launcher.Mount{Source: path, Target: path})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// showHooks puts the hooks, read-only, in a folder in which more can be mounted.
func (l *layout) showHooks(dir string) error {
	l.mount(launcher.Mount{Target: dir})
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name()); filepath.Ext(path) != ".sample" {
			l.mount(launcher.Mount{Source: path, Target: path, IsLink: entry.Type()&fs.ModeSymlink != 0})
		}
	}
	return err
}

func (l *layout) draftConfig(path string, info fs.FileInfo, hooks string) error {
	own := fmt.Sprint(".", filepath.Base(l.private), "-", len(l.drafts))
	d := &configDraft{
		path:   path,
		name:   strings.TrimPrefix(path, l.repository.folder+"/"),
		file:   info,
		dir:    filepath.Join(l.private, own),
		agreed: readSettings(path),
	}
	l.drafts = append(l.drafts, d)
	l.mount(launcher.Mount{Source: d.dir, Target: filepath.Join(hooks, own), Writable: true})
	l.mount(launcher.Mount{Source: d.dir + ".link", Target: path, IsLink: true})
	target, err := filepath.Rel(filepath.Dir(path), filepath.Join(hooks, own, draftName))
	if err != nil {
		return err
	}
	if err := os.Mkdir(d.dir, 0o700); err != nil {
		return err
	}
	if err := d.reset(); err != nil {
		return err
	}
	return os.Symlink(target, d.dir+".link")
}

// reset gives the draft the agreed content again.
func (d *configDraft) reset() error {
	path := filepath.Join(d.dir, draftName)
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return create(path, strings.NewReader(d.agreed), 0o600)
}

// settle saves a harmless change to the draft, and drops any other with an error.
func (d *configDraft) settle() error {
	draft, isPlain := readPlain(d.dir, draftName, maxSettingsSize)
	actual := readSettings(d.path)
	contents := func() (string, string, bool) { return actual, draft, true }
	var err error
	switch {
	case draft == d.agreed && actual == d.agreed:
		return nil
	case draft == d.agreed || draft == actual: // there is nothing to save
	case actual != d.agreed:
		err = errors.New("another program changed it meanwhile")
	case !isPlain || len(draft) > maxSettingsSize || gitdir.Tampers(d.name, contents):
		err = errors.New("a setting that could run code or redirect a push goes in git -c or git config --global")
	default:
		err = d.save(draft)
		if err == nil {
			d.agreed = draft
			return nil
		}
	}
	d.agreed = actual
	return errors.Join(err, d.reset())
}

// readPlain reads a plain file in dir, where commands may have put anything. It
// stops just past limit.
func readPlain(dir, name string, limit int) (content string, ok bool) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", false
	}
	defer root.Close()
	file, _, err := fsutil.OpenRegular(root, name)
	if err != nil {
		return "", false
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, int64(limit)+1))
	return string(data), err == nil
}

// save writes in place, since a new file would shed the link that is mounted on it.
func (d *configDraft) save(content string) error {
	file, err := os.OpenFile(d.path, os.O_WRONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !os.SameFile(info, d.file) {
		return errors.New("it has been replaced")
	}
	if _, err := file.WriteString(content); err != nil {
		return err
	}
	return file.Truncate(int64(len(content)))
}

// settleConfigs settles every draft, and notes for Explain the changes that it dropped.
func (s *linuxSandbox) settleConfigs() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, d := range s.drafts {
		if err := d.settle(); err != nil {
			s.dropped = append(s.dropped, fmt.Sprintf("dropped all changes to git's %s: %v", d.name, err))
		}
	}
}
