package assemble

import (
	"path/filepath"
	"slices"
	"strings"
)

// DenyWriting keeps the file tools from replacing files that the caller writes.
func (u *Setup) DenyWriting(paths ...string) {
	if u.settings.Tools.Grants("write") {
		u.Config.Policy.Deny = slices.Concat(u.Config.Policy.Deny, rulesAgainstWriting(u.Workspace.Dir(), paths...))
	}
}

// rulesAgainstWriting keep the file tools from replacing files that the run writes.
func rulesAgainstWriting(workspace string, paths ...string) (deny []string) {
	literal := strings.NewReplacer(`*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`, `{`, `\{`, `}`, `\}`, `\`, `\\`)
	for _, path := range paths {
		absolute, _ := filepath.Abs(path) // what cannot be placed is not in the workspace
		folder, _ := filepath.EvalSymlinks(filepath.Dir(absolute))
		inside, err := filepath.Rel(workspace, filepath.Join(folder, filepath.Base(absolute)))
		if path != "" && err == nil && filepath.IsLocal(inside) {
			deny = append(deny, "write_file(./"+literal.Replace(filepath.ToSlash(inside))+")")
		}
	}
	return deny
}
