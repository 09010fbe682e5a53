package sandbox

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/tools/sandbox/internal/launcher"
)

const systemTemp = "/tmp"

// A layout puts an [access] into effect in one mode, with grants, mounts, variables and
// files of its own.
type layout struct {
	*access
	mode
	private string // holds the sandbox's own files

	plan launcher.Plan
	env  []string // the variables that commands get
	// npmSettings are added to the copy of the user's .npmrc.
	npmSettings map[string]string
	layers      []layer
	drafts      []*configDraft
	// replaced are the paths at which commands do not see what the host has.
	replaced []string
	ownTemp  bool // /tmp is replaced
	// ownCacheHome is the path of the user's cache home, if that is replaced.
	ownCacheHome string
}

// arrange makes the private files, and fills in the plan.
func (l *layout) arrange() error {
	l.grantPaths()
	l.env = toolchainEnv(l.options)
	if l.isRootWithoutChown() {
		l.addOptions("TAR_OPTIONS", "--no-same-owner") // for root, tar would restore owners and fail
	}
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
	if top := l.repository.top; top != "" { // these need no mounts, as all of top is in view
		l.plan.List = append(l.plan.List, top)
		l.plan.Read = append(l.plan.Read, l.repository.siblings...)
	}
	return nil
}

// isRootWithoutChown reports whether commands run as root, yet cannot give a file to another user.
func (l *layout) isRootWithoutChown() bool { return l.plan.UID == 0 && (!l.namespaces || l.mapUser) }

func (l *layout) grantPaths() {
	l.plan.Write = []string{"/dev/null", "/dev/zero", "/dev/full"}
	for _, dir := range l.writable {
		closed := l.alwaysClosed
		if dir == l.place.Dir {
			closed = nil // all of it is the model's
		} else if slices.Contains(l.repository.write, dir) && !l.namespaces {
			closed = l.secretSettings // with namespaces they get stand-ins
		}
		l.plan.Write = append(l.plan.Write, l.pathsExcept(dir, closed)...)
		l.mount(launcher.Mount{Source: dir, Target: dir, Writable: true})
	}
	l.grantReading(l.allowedRead, l.alwaysClosed)
	l.grantReading(l.repository.read, l.secretSettings)
	l.grantReading(l.dependencies, nil)
	l.grantReading(l.system, l.closedInSystem)
}

func (l *layout) grantReading(paths, closed []string) {
	for _, path := range paths {
		l.plan.Read = append(l.plan.Read, l.pathsExcept(path, closed)...)
	}
}

// pathsExcept returns paths that cover root but for what is closed below it, since
// Landlock can only grant. Folders on the way may be listed.
func (l *layout) pathsExcept(root string, closed []string) (paths []string) {
	closed = slices.DeleteFunc(slices.Clone(closed), func(path string) bool { return path == root || !holds(root, path) })
	if len(closed) == 0 {
		return []string{root}
	}
	l.plan.List = append(l.plan.List, root)
	entries, _ := os.ReadDir(root)
	for _, entry := range entries {
		path := filepath.Join(root, entry.Name())
		if entry.Type()&os.ModeSymlink == 0 && !slices.Contains(closed, path) {
			paths = append(paths, l.pathsExcept(path, closed)...)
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
	isCredential := func(word string) bool { return withoutCredentials("", word) != word }
	words := slices.DeleteFunc(strings.Split(before, " "), isCredential)
	l.env = append(l.env, name+"="+strings.TrimSpace(strings.Join(words, " ")+" "+options))
}

func (l *layout) arrangeTemp() error {
	temp := filepath.Join(l.private, "tmpdir")
	if l.place.Temp != "" {
		temp = realPath(l.place.Temp)
	}
	l.env = append(l.env, "TMPDIR="+temp, "TMP="+temp, "TEMP="+temp, "GOTMPDIR="+temp)
	l.ownTemp = l.mayReplaceTemp()
	if !l.ownTemp {
		if !insideAny(systemTemp, l.plan.Write) {
			l.addOptions("JAVA_TOOL_OPTIONS", fmt.Sprintf(`-Djava.io.tmpdir="%s"`, temp)) // it ignores $TMPDIR
		}
		return l.makeWritable(temp)
	}
	own := filepath.Join(l.private, "tmp")
	l.mount(launcher.Mount{Source: own, Target: systemTemp, Writable: true})
	l.replaced = append(l.replaced, systemTemp)
	if err := os.Mkdir(own, 0o700); err != nil {
		return err
	}
	return l.makeWritable(temp)
}

// arrangeSharedMemory gives commands a folder in place of /dev/shm, where none can
// be mounted and the user has not named the host's.
func (l *layout) arrangeSharedMemory() error {
	if l.namespaces || insideAny(realPath(launcher.SharedMemory), slices.Concat(l.writable, l.allowedRead)) {
		return nil
	}
	l.plan.SharedMemory = filepath.Join(l.private, "shm")
	return l.makeWritable(l.plan.SharedMemory)
}

func (l *layout) mayReplaceTemp() bool {
	// To git, the files beside a subfolder would seem deleted.
	if above := l.repository.top; above != "" && holdsAny(systemTemp, []string{above, l.shown(above)}) {
		return false
	}
	granted := slices.Concat(l.writable, l.allowedRead, []string{l.place.Dir, l.shown(l.place.Dir)})
	return l.namespaces && realPath(systemTemp) == systemTemp && !insideAny(systemTemp, granted)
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
	if l.guardsGit() {
		if err := l.guardGit(writable); err != nil {
			return err
		}
	}
	l.coverClosed(writable)
	if l.place.Copy != "" {
		l.cover(l.place.Original)
		l.replaced = append(l.replaced, l.place.Copy) // so that all of it has a mount to repeat
		if l.repository.top == l.place.Copy {
			l.mount(launcher.Mount{Source: l.place.Copy, Target: l.place.Copy}) // for git to see, not to read
		}
	}
	for _, path := range p.Read {
		if insideAny(path, l.replaced) && !insideAny(path, writable) && !l.isMounted(path) {
			l.mount(launcher.Mount{Source: path, Target: path})
		}
	}
	for _, m := range p.Mounts { // a mounted copy repeats its mounts at the original's path
		if shown := l.shown(m.Target); shown != m.Target {
			m.Target = shown
			l.mount(m)
		}
	}
	if l.ownTemp {
		l.protectFoldersInTemp()
		p.Write = append(p.Write, systemTemp)
	}
	slices.SortStableFunc(p.Mounts, func(a, b launcher.Mount) int { return len(a.Target) - len(b.Target) })
	return nil
}

// coverClosed hides the closed paths that Landlock cannot close, because the grant of a
// folder above opens them.
func (l *layout) coverClosed(writable []string) {
	for _, path := range l.alwaysClosed {
		inWorkspace := holds(l.place.Dir, path) && slices.Contains(l.place.Closed, path)
		isExposed := l.inOwnFolder(path) && insideAny(path, writable)
		isNamed := slices.Contains(l.writable, path) || slices.Contains(l.allowedRead, path)
		if inWorkspace || isExposed && !isNamed {
			l.cover(path)
		}
	}
}

// protectFoldersInTemp makes the folders above each mount in /tmp read-only. A write
// beside the workspace must fail, not vanish with the sandbox.
func (l *layout) protectFoldersInTemp() {
	for _, m := range l.plan.Mounts {
		rest, inTemp := strings.CutPrefix(m.Target, systemTemp+"/")
		if !inTemp {
			continue
		}
		first, _, _ := strings.Cut(rest, "/")
		if top := systemTemp + "/" + first; !l.isMounted(top) {
			l.mount(launcher.Mount{Target: top})
		}
	}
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
	return l.isOverlaid(path)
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
