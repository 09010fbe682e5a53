package sandbox

import (
	"errors"
	"fmt"
	"os/exec"
	"slices"

	"agentctl/pkg/x/option"
)

// A reach is what commands may get at in one place, whatever the mode. Its paths
// are absolute and free of links.
type reach struct {
	options Options
	place   Place
	homes   []string

	named      []string // the folders of AllowRead
	writable   []string // the workspace, its git folder, and those of AllowWrite
	repository repository
	implied    []string // the system and toolchains
	stores     []string // closed even inside what the user named
	hidden     []string // closed inside what is implied
	settings   []string // those of hidden that are settings with a credential
	git        gitSettings
}

func (p *Policy) survey(place Place) (*reach, error) {
	r := &reach{options: p.options, place: place, homes: homeFolders()}
	workspace := realPath(place.Dir)
	if workspace == "" {
		return nil, fmt.Errorf("the workspace %s does not exist; name a folder", place.Dir)
	}
	r.place.Dir, r.place.Closed = workspace, realPaths(place.Closed)
	r.stores = append(realPaths(credentialStores(r.homes)), r.place.Closed...)
	own := []string{workspace} // where a model, or the repository's author, may have put anything
	if place.Copy != "" {
		r.place.Copy, r.place.Original = realPath(place.Copy), realPath(place.Original)
		r.stores, own = append(r.stores, r.place.Original), append(own, r.place.Original)
	}
	if i := slices.IndexFunc(own, func(dir string) bool { return holdsAny(dir, r.homes) }); i >= 0 {
		return nil, unavailable(fmt.Errorf("the workspace %s holds the home folder and its credentials, so choose another", own[i]))
	}
	read, readErr := existing(option.AllowRead, p.options.AllowRead)
	write, writeErr := existing(option.AllowWrite, p.options.AllowWrite)
	if err := errors.Join(readErr, writeErr); err != nil {
		return nil, err
	}
	read, write = r.inCopy(read), r.inCopy(write)
	r.named, r.repository, own = read, findRepository(workspace, r.homes), append(own, write...)
	if place.Copy != "" && r.repository.above != "" { // the copy's history is its own
		r.repository.write = []string{r.repository.folder}
	}
	if p.options.ReadOnly {
		r.repository.read = slices.Concat(r.repository.read, r.repository.write, []string{workspace})
	} else {
		r.writable = slices.Concat([]string{workspace}, r.repository.write, write)
	}

	// This runs unconfined, so it must not be a program that the workspace supplies.
	if git, err := exec.LookPath("git"); err == nil && !insideAny(git, own) && !insideAny(realPath(git), own) {
		r.git = p.harmlessGitSettings(git, moved(workspace, r.place.Copy, r.place.Original))
	}

	// What nobody named is granted more warily. A path in a writable folder may be
	// a link that the repository planted.
	implied := slices.Concat(systemPaths(), toolchainPaths(r.homes, own), r.git.rules(r.homes), certificateBundles(r.homes, r.git))
	r.implied = realPaths(slices.DeleteFunc(implied, func(path string) bool { return insideAny(path, own) }))
	p.privateFiles.Do(func() { p.system.privateFiles = privateFiles(systemSettings) })
	outside := slices.DeleteFunc(slices.Concat(r.implied, r.repository.read, r.repository.write), func(path string) bool { return path == workspace })
	r.settings = slices.DeleteFunc(settingsWithCredentials(outside), func(path string) bool {
		return insideAny(path, p.system.privateFiles) || holds(workspace, path)
	})
	// Container images keep applications in /usr/src.
	r.hidden = slices.Concat(r.stores, r.homes, r.settings, p.system.privateFiles, []string{"/usr/src"})
	r.implied = slices.DeleteFunc(r.implied, func(path string) bool { return slices.Contains(r.hidden, path) || insideAny(path, r.stores) })
	return r, nil
}

// inCopy returns paths, with those in the original moved to the copy. For one that
// holds the original, it adds the copy.
func (r *reach) inCopy(paths []string) (all []string) {
	for _, path := range paths {
		if r.place.Copy != "" && path != r.place.Original && holds(path, r.place.Original) {
			all = append(all, r.place.Copy)
		}
		all = append(all, moved(path, r.place.Original, r.place.Copy))
	}
	return all
}
