package sandbox

import (
	"cmp"
	"context"
	"io/fs"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"agentctl/pkg/llm"
	"agentctl/pkg/tools/sandbox/internal/launcher"
	"agentctl/pkg/x/option"
)

// maxGuesses is how many causes are guessed for one command.
const maxGuesses = 3

// Explain knows for sure of a refused host or a dropped setting. The kernel does not report
// what else it blocked, so that is guessed from the complaints in a command's output.
func (s *linuxSandbox) Explain(ctx context.Context, output string) string {
	var notes []string
	if s.proxy != nil {
		notes = s.proxy.TakeRefusals()
	}
	refusedHost := len(notes) > 0
	notes = append(notes, s.takeDropped()...)
	for _, refusal := range notes {
		llm.Warn(ctx, "sandbox", "the sandbox "+refusal)
	}

	guesses := s.guess(output, refusedHost)
	isMissing := func() bool {
		return containsAny(strings.ToLower(output), "cannot find", "not found", "no module named", "no such file")
	}
	if len(notes) == 0 && len(guesses) == 0 && isMissing() {
		guesses = s.explainLinks()
	}
	for _, guess := range guesses {
		llm.Warn(ctx, "sandbox", "the sandbox seems to have stopped a command: "+guess)
	}
	notes = append(notes, guesses...)
	if len(notes) == 0 {
		return ""
	}
	return "[sandbox: " + strings.Join(notes, "; ") + ". Only the user can change the sandbox.]"
}

func (s *linuxSandbox) takeDropped() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	dropped := s.dropped
	s.dropped = nil
	return dropped
}

// guess explains the first few lines of output that complain of something the sandbox
// blocks. If the proxy has refused a host, that explains the network's errors already.
func (s *linuxSandbox) guess(output string, refusedHost bool) (guesses []string) {
	const maxLine = 2000
	limits := s.limitsBehind(output)
	for line := range strings.Lines(output) {
		line = line[:min(len(line), maxLine)]
		note := explainLimit(limits, line)
		if note == "" {
			note = s.explainFile(line)
		}
		if note == "" && !refusedHost {
			note = s.explainNetwork(line)
		}
		if note != "" && !slices.Contains(guesses, note) {
			guesses = append(guesses, note)
		}
		if len(guesses) == maxGuesses {
			break
		}
	}
	return guesses
}

func containsAny(line string, phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(line, phrase) })
}

func isSocket(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode()&fs.ModeSocket != 0
}

func (s *linuxSandbox) explainFile(line string) string {
	lower := strings.ToLower(line)
	if s.guardsGit() && len(s.repository.controlFiles) > 0 && containsAny(lower, "could not write config file") {
		return "this repository's config is read-only, so give settings with git -c or git config --global"
	}
	if s.plan.SharedMemory != "" && containsAny(line, "_multiprocessing.SemLock(", launcher.SharedMemory+"/") {
		return "on this system such a use of shared memory needs " + option.AllowWrite.With(launcher.SharedMemory)
	}
	readOnly := containsAny(lower, "read-only file system", "erofs")
	denied := readOnly || containsAny(lower, "permission denied", "eacces", "accessdeniedexception", "normalize alternate object path")
	if !denied && !containsAny(lower, "no such file", "enoent", "directory nonexistent") {
		return ""
	}
	path := s.lastPath(line)
	if path == "" {
		return ""
	}
	return s.explainPath(path, denied, readOnly)
}

// explainLinks names the workspace's links to folders that cannot be read. A program
// that searches one, such as a linked package, complains of no path.
func (s *linuxSandbox) explainLinks() (notes []string) {
	dir := s.place.Dir
	if s.place.Copy != "" {
		dir = moved(dir, s.place.Copy, s.place.Original)
	}
	for _, name := range linksIn(dir) {
		target := realPath(filepath.Join(dir, name))
		if !isFolder(target) || holds(cmp.Or(s.place.Original, dir), target) || insideAny(target, s.plan.Read) {
			continue
		}
		if note := s.explainPath(target, true, false); note != "" {
			notes = append(notes, name+" is a link, and "+note)
		}
	}
	return notes[:min(len(notes), maxGuesses)]
}

// linksIn returns the links at the top of dir, and those where package managers link a local package.
func linksIn(dir string) (links []string) {
	files := os.DirFS(dir)
	patterns := []string{"*", "node_modules/*", "node_modules/@*/*", "*/node_modules/*", "*/node_modules/@*/*", "vendor/*/*"}
	for _, pattern := range patterns {
		names, _ := fs.Glob(files, pattern)
		for _, name := range names {
			if _, err := fs.ReadLink(files, name); err == nil {
				links = append(links, name)
			}
		}
	}
	return links
}

// guardsGit reports whether mounts keep commands from git's hooks and settings.
func (l *layout) guardsGit() bool { return l.namespaces && !l.place.Mounted }

// isKeptClosed reports whether path lies in a store of credentials that no option has opened.
func (l *layout) isKeptClosed(path string) bool {
	workspaces := []string{cmp.Or(l.place.Copy, l.place.Dir), cmp.Or(l.place.Original, l.place.Dir)}
	return insideAny(path, l.alwaysClosed) && !insideAny(path, l.plan.Read) && !insideAny(path, workspaces)
}

// closedBelow returns a closed path below folder, or "". Landlock can only grant, so such a
// folder is granted entry by entry, and can get no new one.
func (l *layout) closedBelow(folder string) string {
	for _, path := range l.alwaysClosed {
		if path != folder && holds(folder, path) {
			return path
		}
	}
	return ""
}

// explainPath tells why the sandbox kept a command from path, or returns "". The command
// was told that path is on a read-only mount, that access is denied, or else that it is missing.
func (s *linuxSandbox) explainPath(path string, denied, readOnly bool) string {
	// The nearest folder that exists decides, and tells where links lead.
	nearest := path
	for realPath(nearest) == "" && nearest != "/" {
		nearest = filepath.Dir(nearest)
	}
	exists := nearest == path
	nearest = realPath(nearest)
	folder := nearest
	if !isFolder(nearest) {
		folder = filepath.Dir(nearest)
	}
	granted := slices.DeleteFunc(slices.Clone(s.plan.Write), func(dir string) bool { return s.ownTemp && dir == systemTemp })
	readable := insideAny(nearest, granted) || insideAny(nearest, s.plan.Read)
	// What the host has in /tmp seems missing where commands have a /tmp of their own.
	hostHasIt := exists || folder != systemTemp && folder == filepath.Dir(path)
	inOwnTemp := s.ownTemp && holds(systemTemp, folder)
	vanished := inOwnTemp && hostHasIt && !readable
	isHomeOrRoot := folder == "/" || slices.Contains(s.homes, folder)
	switch {
	case exists && isSocket(nearest) && !insideAny(nearest, granted):
		return nearest + " is a Unix socket of the host, which only " + option.Sandbox.With("off") + " opens"
	case exists && s.isKeptClosed(nearest):
		return nearest + " is kept from commands, unless " + option.AllowRead.String() + " names it exactly"
	case exists && s.hidesInCacheHome(nearest):
		if folder == s.ownCacheHome { // which would open every program's files
			folder = nearest
		}
		return folder + " is no build cache, so reading it needs " + option.AllowRead.With(folder)
	case !denied && !vanished, insideAny(nearest, []string{"/proc", "/sys", "/dev"}):
		return ""
	case s.guardsGit() && insideAny(nearest, s.repository.controlFiles):
		return "git's hooks, and what says where its folder is, are read-only"
	case readOnly && s.isInstalledInCache(nearest):
		return "writing to " + folder + " needs " + option.AllowWrite.With(folder)
	case insideAny(nearest, granted), s.ownTemp && nearest == systemTemp:
		return ""
	case s.place.Copy != "" && holds(s.place.Original, nearest):
		return "this run works in a copy, " + s.place.Dir + ", and cannot reach the original"
	case s.place.Copy != "" && holds(s.place.Copy, nearest) && !holds(s.place.Dir, nearest):
		const note = "the rest of the repository lies outside the workspace, and cannot be changed"
		if readable || readOnly {
			return note
		}
		return note + "; reading there needs " + option.AllowRead.With(moved(folder, s.place.Copy, s.place.Original))
	case exists && !readable && !readOnly:
		if slices.Contains(s.homes, folder) || slices.Contains(s.closedInSystem, nearest) { // its folder would open other secrets
			folder = nearest
		}
		return "reading " + folder + " needs " + option.AllowRead.With(folder) + ", and changing it " + option.AllowWrite.String()
	case s.options.ReadOnly:
		return "it is read-only, and only $TMPDIR can be written"
	case !exists && isHomeOrRoot && holds(folder, path): // allowing all of that folder would be too much
		first, _, _ := strings.Cut(strings.TrimPrefix(path[len(folder):], "/"), "/")
		return "writing there needs " + option.AllowWrite.With(filepath.Join(folder, first)) + ", which must exist beforehand"
	case !exists && !s.inOwnFolder(folder) && s.closedBelow(folder) != "":
		return "no flag allows a new file directly in " + folder + ", since it holds " + s.closedBelow(folder) +
			", which is closed; use $TMPDIR, or another folder that " + option.AllowWrite.String() + " names"
	case folder == systemTemp:
		return "put temporary files in $TMPDIR, since /tmp needs " + option.AllowWrite.With(systemTemp)
	}
	return "writing to " + folder + " needs " + option.AllowWrite.With(folder)
}

// lastPath returns the file that a complaint is about, as the host knows it, or "".
func (s *linuxSandbox) lastPath(line string) string {
	line = withoutLocation(line)
	words := strings.FieldsFunc(line, func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune("'\"`‘’()[]:,;", r) })
	if len(words) > 0 && containsAny(words[0], "/bin/") {
		words = words[1:] // the program that complains
	}
	for _, word := range slices.Backward(words) {
		if !strings.Contains(word, "/") || strings.HasPrefix(word, "//") {
			continue
		}
		if !filepath.IsAbs(word) {
			word = filepath.Join(s.dir(), word)
		}
		word = filepath.Clean(word)
		if s.place.Mounted {
			return moved(word, s.place.Original, s.place.Copy)
		}
		return word
	}
	if s.options.ReadOnly { // a bare name lies in the workspace
		return s.place.Dir
	}
	return ""
}

// withoutLocation drops the "FILE:LINE:" at which a complaint was raised.
func withoutLocation(line string) string {
	fields := strings.SplitN(line, ":", 3)
	if len(fields) < 3 || strings.Contains(fields[0], " ") {
		return line
	}
	if _, err := strconv.Atoi(fields[1]); err != nil {
		return line
	}
	return fields[2]
}

func (s *linuxSandbox) explainNetwork(line string) string {
	if s.options.AllowNet {
		return ""
	}
	lower := strings.ToLower(line)
	unreachable := containsAny(line, "ENETUNREACH", "EAI_AGAIN", "ENOTFOUND", "UnknownHostException") ||
		containsAny(lower, "network is unreachable", "failure in name resolution", "could not resolve host", "couldn't resolve host",
			"unable to resolve host", "dial tcp: lookup ", "unknown host ", "network was disabled", "network connectivity is disabled")
	refused := containsAny(line, "ECONNREFUSED") ||
		containsAny(lower, "connection refused", "couldn't connect to server", "could not connect to server")
	switch {
	case !unreachable && !refused:
		return ""
	case s.plan.Network == launcher.Closed:
		return "on this system any connection, even to loopback, needs " + option.AllowNet.String()
	case unreachable && s.proxy != nil:
		return "an allowed host is reached only through $HTTPS_PROXY, and other connections need " + option.AllowNet.String()
	case unreachable:
		return "there is no network, so a host needs " + option.AllowHost.With("HOST") + ", or all of them " + option.AllowNet.String()
	}
	// A refusal is ours only if something outside does listen there.
	words := strings.FieldsFunc(strings.ReplaceAll(lower, "port ", ":"), func(r rune) bool { return r != ':' && !unicode.IsDigit(r) })
	for _, word := range words {
		word = strings.TrimRight(word, ":")
		if colon := strings.LastIndexByte(word, ':'); colon >= 0 {
			if port, err := strconv.ParseUint(word[colon+1:], 10, 16); err == nil && s.isClosedService(uint16(port)) {
				return "the service on this machine needs " + option.AllowHost.With("localhost"+word[colon:])
			}
		}
	}
	return ""
}

func (s *linuxSandbox) isClosedService(port uint16) bool {
	listeners, _ := launcher.ListenersOn(port)
	isAllowed := slices.ContainsFunc(s.plan.Services, func(service netip.AddrPort) bool { return service.Port() == port })
	return len(listeners) > 0 && !isAllowed
}
