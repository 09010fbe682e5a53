package sandbox

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/tools/sandbox/internal/launcher"
)

const systemTemp = "/tmp"

// A layout is how a reach is put into effect in one mode.
type layout struct {
	*reach
	mode
	private string // holds the sandbox's own files

	plan launcher.Plan
	env  []string // points programs to those files
	// npmSettings do so too, from the copy of the user's .npmrc.
	npmSettings map[string]string
	layers      []layer
	drafts      []*configDraft
	// replaced are the paths at which commands do not see what the host has.
	replaced []string
	ownTemp  bool // /tmp is one of them
	// ownCacheHome is the path of the user's cache home, if that is one of them.
	ownCacheHome string
}

// arrange makes the private files, and fills in the plan.
func (l *layout) arrange() error {
	l.grantPaths()
	l.env = toolchainEnv(l.options)
	l.npmSettings = map[string]string{}
	if err := l.arrangeCaches(); err != nil {
		return err
	}
	if err := l.arrangeSettings(); err != nil {
		return err
	}
	if err := l.arrangeTemp(); err != nil {
		return err
	}
	if err := l.arrangeSharedMemory(); err != nil {
		return err
	}
	l.plan.Read = slices.Compact(slices.Sorted(slices.Values(l.plan.Read)))
	if l.namespaces {
		if err := l.arrangeMounts(); err != nil {
			return err
		}
	}
	if top := l.repository.above; top != "" { // these need no mounts, as all of top is in view
		l.plan.List = append(l.plan.List, top)
		l.plan.Read = append(l.plan.Read, l.repository.siblings...)
	}
	return nil
}

func (l *layout) grantPaths() {
	l.plan.Write = []string{"/dev/null", "/dev/zero", "/dev/full"}
	for _, dir := range l.writable {
		closed := l.stores
		if dir == l.place.Dir {
			closed = nil // all of it is the model's
		} else if slices.Contains(l.repository.write, dir) && !l.namespaces {
			closed = l.settings // with namespaces they get stand-ins
		}
		l.plan.Write = append(l.plan.Write, l.around(dir, closed)...)
		l.mount(launcher.Mount{Source: dir, Target: dir, Writable: true})
	}
	l.grantReading(l.named, l.stores)
	l.grantReading(l.repository.read, l.settings)
	l.grantReading(l.implied, l.hidden)
}

func (l *layout) grantReading(paths, closed []string) {
	for _, path := range paths {
		l.plan.Read = append(l.plan.Read, l.around(path, closed)...)
	}
}

// around returns paths that cover root but for what is closed below it, since
// Landlock can only grant. Folders on the way may be listed.
func (l *layout) around(root string, closed []string) (paths []string) {
	closed = slices.DeleteFunc(slices.Clone(closed), func(path string) bool { return path == root || !holds(root, path) })
	if len(closed) == 0 {
		return []string{root}
	}
	l.plan.List = append(l.plan.List, root)
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		if path := filepath.Join(root, entry.Name()); entry.Type()&os.ModeSymlink == 0 && !slices.Contains(closed, path) {
			paths = append(paths, l.around(path, closed)...)
		}
	}
	return paths
}

func (l *layout) mount(m launcher.Mount) {
	if l.namespaces {
		l.plan.Mounts = append(l.plan.Mounts, m)
	}
}

func (l *layout) isMounted(path string) bool {
	return slices.ContainsFunc(l.plan.Mounts, func(m launcher.Mount) bool { return m.Target == path })
}

// makeWritable makes a folder if it is missing, and gives it to the commands.
func (l *layout) makeWritable(dir string) error {
	l.plan.Write = append(l.plan.Write, dir)
	l.mount(launcher.Mount{Source: dir, Target: dir, Writable: true})
	return os.MkdirAll(dir, 0o700)
}

// addOptions adds to a variable that holds a program's options.
func (l *layout) addOptions(name, options string) {
	before := os.Getenv(name)
	for _, pair := range l.env {
		if value, ok := strings.CutPrefix(pair, name+"="); ok {
			before = value
		}
	}
	words := slices.DeleteFunc(strings.Split(before, " "), func(word string) bool { return withoutCredentials("", word) != word })
	l.env = append(l.env, name+"="+strings.TrimSpace(strings.Join(words, " ")+" "+options))
}

func (l *layout) arrangeTemp() error {
	temp := filepath.Join(l.private, "tmpdir")
	if l.place.Temp != "" {
		temp = realPath(l.place.Temp)
	}
	l.env = append(l.env, "TMPDIR="+temp, "TMP="+temp, "TEMP="+temp, "GOTMPDIR="+temp)
	if l.ownTemp = l.mayReplaceTemp(); !l.ownTemp {
		if !insideAny(systemTemp, l.plan.Write) {
			l.addOptions("JAVA_TOOL_OPTIONS", fmt.Sprintf(`-Djava.io.tmpdir="%s"`, temp)) // it ignores $TMPDIR
		}
		return l.makeWritable(temp)
	}
	own := filepath.Join(l.private, "tmp")
	l.mount(launcher.Mount{Source: own, Target: systemTemp, Writable: true})
	l.replaced = append(l.replaced, systemTemp)
	return errors.Join(os.Mkdir(own, 0o700), l.makeWritable(temp))
}

// arrangeSharedMemory gives commands a folder in place of /dev/shm, where none can
// be mounted and the user has not named the host's.
func (l *layout) arrangeSharedMemory() error {
	if l.namespaces || insideAny(realPath(launcher.SharedMemory), slices.Concat(l.writable, l.named)) {
		return nil
	}
	l.plan.SharedMemory = filepath.Join(l.private, "shm")
	return l.makeWritable(l.plan.SharedMemory)
}

func (l *layout) mayReplaceTemp() bool {
	// To git, the files beside a subfolder would seem deleted.
	if above := l.repository.above; above != "" && holdsAny(systemTemp, []string{above, l.shown(above)}) {
		return false
	}
	return l.namespaces && realPath(systemTemp) == systemTemp &&
		!insideAny(systemTemp, slices.Concat(l.writable, l.named, []string{l.place.Dir, l.shown(l.place.Dir)}))
}

// shown returns the path at which commands see a file of the workspace.
func (l *layout) shown(path string) string {
	if !l.place.Mounted {
		return path
	}
	return moved(path, l.place.Copy, l.place.Original)
}

// arrangeMounts brings back what was granted below a replaced path. Nothing else is
// there, which matters as a grant of /tmp holds for all that is mounted in it.
func (l *layout) arrangeMounts() error {
	p := &l.plan
	var writable []string
	for _, m := range p.Mounts {
		if m.Writable && m.Source == m.Target {
			writable = append(writable, m.Target)
		}
	}
	if !l.place.Mounted {
		if err := l.guardGit(writable); err != nil {
			return err
		}
	}
	for _, path := range l.stores {
		// Landlock cannot close these, and the grant of a folder above would open them.
		inWorkspace := holds(l.place.Dir, path) && slices.Contains(l.place.Closed, path)
		isNamed := slices.Contains(l.writable, path) || slices.Contains(l.named, path)
		if inWorkspace || l.inOwnFolder(path) && insideAny(path, writable) && !isNamed {
			l.cover(path)
		}
	}
	if l.place.Copy != "" {
		l.cover(l.place.Original)
		l.replaced = append(l.replaced, l.place.Copy) // so that all of it has a mount to repeat
		if l.repository.above == l.place.Copy {
			l.mount(launcher.Mount{Source: l.place.Copy, Target: l.place.Copy}) // for git to see, not to read
		}
	}
	for _, path := range p.Read {
		if insideAny(path, l.replaced) && !insideAny(path, writable) && !l.isMounted(path) {
			l.mount(launcher.Mount{Source: path, Target: path})
		}
	}
	for _, m := range p.Mounts {
		if shown := l.shown(m.Target); shown != m.Target {
			m.Target = shown
			l.mount(m)
		}
	}
	if l.ownTemp {
		// A write beside the workspace must fail, not vanish with the sandbox.
		for _, m := range p.Mounts {
			if rest, below := strings.CutPrefix(m.Target, systemTemp+"/"); below {
				if first, _, _ := strings.Cut(rest, "/"); !l.isMounted(systemTemp + "/" + first) {
					l.mount(launcher.Mount{Target: systemTemp + "/" + first})
				}
			}
		}
		p.Write = append(p.Write, systemTemp)
	}
	slices.SortStableFunc(p.Mounts, func(a, b launcher.Mount) int { return len(a.Target) - len(b.Target) })
	return nil
}

// inOwnFolder reports whether path lies where commands are granted a folder of
// their own in place of the host's.
func (l *layout) inOwnFolder(path string) bool {
	if l.ownTemp && holds(systemTemp, path) {
		return true
	}
	if l.ownCacheHome != "" && holds(l.ownCacheHome, path) {
		return true
	}
	return slices.ContainsFunc(l.layers, func(y layer) bool { return y.shown == y.users && holds(y.users, path) })
}

// cover puts an empty folder or file in the place of path.
func (l *layout) cover(path string) {
	if isFolder(path) {
		l.mount(launcher.Mount{Target: path})
	} else {
		l.mount(launcher.Mount{Source: os.DevNull, Target: path})
	}
	l.replaced = append(l.replaced, path)
}
