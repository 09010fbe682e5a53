package sandbox

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"agentctl/pkg/x/option"
)

// An access is what commands may read and write in one place, whatever the mode. Its
// paths are absolute and free of links.
type access struct {
	options    Options
	place      Place
	homes      []string
	repository repository
	git        gitSettings // the user's settings that commands get

	writable     []string // the workspace, its git folder, and the folders of AllowWrite
	allowedRead  []string // the folders of AllowRead
	system       []string // the system and toolchains, which need no AllowRead
	dependencies []string // the installed packages above the workspace, which need none either

	alwaysClosed   []string // credentials and the like, closed even inside a folder that the user allowed
	closedInSystem []string // closed inside the system and toolchains
	secretSettings []string // those of closedInSystem that are settings files with a credential
}

func (p *Policy) findAccess(place Place) (*access, error) {
	a := &access{options: p.options, place: place, homes: homeFolders()}
	workspace := realPath(place.Dir)
	if workspace == "" {
		return nil, fmt.Errorf("the workspace %s does not exist; name a folder", place.Dir)
	}
	a.place.Dir = workspace
	a.place.Closed = realPaths(place.Closed)
	a.alwaysClosed = append(realPaths(credentialStores(a.homes)), a.place.Closed...)
	untrusted := []string{workspace} // where a model, or the repository's author, may have put anything
	if place.Copy != "" {
		a.place.Copy = realPath(place.Copy)
		a.place.Original = realPath(place.Original)
		a.alwaysClosed = append(a.alwaysClosed, a.place.Original)
		untrusted = append(untrusted, a.place.Original)
	}
	for _, dir := range untrusted {
		if holdsAny(dir, a.homes) {
			return nil, unavailable(fmt.Errorf("the workspace %s holds the home folder and its credentials, so choose another", dir))
		}
	}

	read, readErr := existing(option.AllowRead, p.options.AllowRead)
	write, writeErr := existing(option.AllowWrite, p.options.AllowWrite)
	if err := errors.Join(readErr, writeErr); err != nil {
		return nil, err
	}
	a.allowedRead = a.inCopy(read)
	write = a.inCopy(write)
	untrusted = append(untrusted, write...)

	a.repository = findRepository(workspace, a.homes)
	if place.Copy != "" && a.repository.top != "" { // the copy's history is its own
		a.repository.write = []string{a.repository.folder}
	}
	a.dependencies = a.dependenciesAbove()
	if p.options.ReadOnly {
		a.repository.read = slices.Concat(a.repository.read, a.repository.write, []string{workspace})
	} else {
		a.writable = slices.Concat([]string{workspace}, a.repository.write, write)
	}

	if git := trustedProgram("git", untrusted); git != "" {
		a.git = p.harmlessGitSettings(git, moved(workspace, a.place.Copy, a.place.Original))
	}
	p.privateFilesOnce.Do(func() { p.privateFiles = privateFiles(systemSettings) })
	a.addSystem(untrusted, p.privateFiles)
	return a, nil
}

// trustedProgram returns the path of a program that is safe to run unconfined, or "".
func trustedProgram(name string, untrusted []string) string {
	path, err := exec.LookPath(name)
	if err != nil || insideAny(path, untrusted) || insideAny(realPath(path), untrusted) {
		return ""
	}
	return path
}

// addSystem opens the system and toolchains, but for the private files and credentials in them.
func (a *access) addSystem(untrusted, private []string) {
	system := slices.Concat(systemPaths(), toolchainPaths(a.homes, untrusted), a.git.rules(a.homes), certificateBundles(a.homes, a.git))
	// A path in an untrusted folder may be a link that the repository planted.
	system = slices.DeleteFunc(system, func(path string) bool { return insideAny(path, untrusted) })
	system = realPaths(system)

	outside := slices.Concat(system, a.repository.read, a.repository.write)
	outside = slices.DeleteFunc(outside, func(path string) bool { return path == a.place.Dir })
	a.secretSettings = slices.DeleteFunc(settingsWithCredentials(outside), func(path string) bool {
		return insideAny(path, private) || holds(a.place.Dir, path)
	})

	// Container images keep applications in /usr/src.
	a.closedInSystem = slices.Concat(a.alwaysClosed, a.homes, a.secretSettings, private, []string{"/usr/src"})
	a.system = slices.DeleteFunc(system, func(path string) bool {
		return slices.Contains(a.closedInSystem, path) || insideAny(path, a.alwaysClosed)
	})
}

// inCopy returns paths, with those in the original moved to the copy. For one that
// holds the original, it adds the copy.
func (a *access) inCopy(paths []string) (all []string) {
	for _, path := range paths {
		if a.place.Copy != "" && path != a.place.Original && holds(path, a.place.Original) {
			all = append(all, a.place.Copy)
		}
		all = append(all, moved(path, a.place.Original, a.place.Copy))
	}
	return all
}
