package change

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"agentctl/pkg/internal/git"
	"agentctl/pkg/internal/history"
	"agentctl/pkg/internal/tree"
)

// basesOf returns the packages that the installs among files found, and left in place. A change
// holds only what differs, so without them it is half an install.
func (p *privateCopy) basesOf(files []tree.Change) (bases []history.Base) {
	installed := map[string]bool{}
	isReplaced := map[string]bool{}
	for _, change := range files {
		if change.Class() == tree.Bulk {
			folder, _ := dependencyFolder(change.Path)
			installed[folder] = true
			isReplaced[change.Path] = !change.New.Mode.IsDir() // an overlay shows a folder as new once the original is gone
		}
	}
	if len(installed) == 0 {
		return nil
	}
	found := slices.Collect(p.began.Paths)
	for name := range p.Originals {
		found = append(found, name)
	}
	byHome := map[string][]git.Name{}
	for _, name := range found {
		if folder, e := dependencyFolder(name); installed[folder] && !isReplaced[name] && e.isPackage(folder, name) {
			home := path.Dir(name)
			byHome[home] = append(byHome[home], git.Name(path.Base(name)))
		}
	}
	for home, packages := range byHome {
		slices.Sort(packages)
		bases = append(bases, history.Base{Home: git.Name(home), Packages: packages})
	}
	slices.SortFunc(bases, func(a, b history.Base) int { return strings.Compare(string(a.Home), string(b.Home)) })
	return bases
}

// isPackage reports whether a path in a folder of dependencies shows that packages are installed
// there. What an empty environment has too, or a tool writes as it runs, does not.
func (e *ecosystem) isPackage(folder, name string) bool {
	inside := strings.TrimPrefix(path.Dir(name), folder)
	if name == folder || inside != "" && !e.innerHomes.Match(inside[len("/"):]) {
		return false
	}
	name = path.Base(name)
	isHidden := strings.HasPrefix(name, ".")
	return !isHidden && !isCache(name) && !e.records.Match(name) && !e.supportFiles.Match(name) && !e.seeds.Match(name)
}

// checkBases returns an ErrConflict if a base has none of its packages left. To remove some is an
// uninstall, which merges with the change.
func (c *Change) checkBases(bases []history.Base) error {
	if len(bases) == 0 {
		return nil
	}
	folder, err := openFolder(c.top)
	if err != nil {
		return err
	}
	defer folder.Root.Close()
	for _, base := range bases {
		present := folder.Items(string(base.Home))
		var gone []string
		for _, name := range base.Packages {
			if _, found := tree.FindItem(present, string(name)); !found {
				gone = append(gone, string(name))
			}
		}
		if len(gone) == len(base.Packages) {
			const why = "%w, and what the run installed needs what %s had (%s); the change fits once that is installed again"
			return fmt.Errorf(why, ErrConflict, c.inWorkspace(string(base.Home)), someOf(gone))
		}
	}
	return nil
}
