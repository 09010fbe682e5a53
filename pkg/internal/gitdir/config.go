package gitdir

import (
	"slices"
	"strings"
)

type setting struct{ section, subsection, name, value string }

// key has * for a subsection.
func (s setting) key() string {
	if s.subsection != "" {
		return s.section + ".*." + s.name
	}
	return s.section + "." + s.name
}

// parse reads a config file of the plain form that git writes. It reports false
// if there is a line that git might read otherwise.
func parse(config string) (settings []setting, plain bool) {
	isName := func(text string) bool {
		return text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
	}
	var current setting
	for line := range strings.Lines(config) {
		line = strings.Trim(line, " \t\r\n")
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line[0] == '[':
			header, closed := strings.CutSuffix(line[1:], "]")
			section, quoted, _ := strings.Cut(header, " ")
			current = setting{section: strings.ToLower(section), subsection: strings.Trim(quoted, `"`)}
			if !closed || !isName(current.section) || quoted != "" && quoted != `"`+current.subsection+`"` || strings.ContainsAny(current.subsection, `"\`) {
				return settings, false
			}
		default:
			name, value, _ := strings.Cut(line, "=")
			current.name, current.value = strings.ToLower(strings.TrimRight(name, " \t")), strings.TrimLeft(value, " \t")
			if !isName(current.name) || strings.HasSuffix(line, `\`) {
				return settings, false
			}
			settings = append(settings, current)
		}
	}
	return settings, true
}

// harmlessKeys are those that everyday commands write, and that run no code and redirect no push.
const harmlessKeys = `user.name user.email pull.rebase pull.ff gc.auto rerere.enabled init.defaultbranch
	core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase core.precomposeunicode
	core.symlinks core.autocrlf core.eol core.safecrlf core.quotepath core.sparsecheckout core.sparsecheckoutcone
	index.sparse extensions.worktreeconfig extensions.objectformat extensions.refstorage lfs.repositoryformatversion
	commit.gpgsign tag.gpgsign merge.conflictstyle remote.*.fetch submodule.active submodule.*.active submodule.*.url
	branch.*.merge branch.*.rebase branch.*.description branch.*.vscode-merge-base`

// sift parts settings into the harmless ones, among which are those with the keys in also, and the rest.
func sift(settings []setting, also ...string) (harmless, others []setting) {
	keys := append(strings.Fields(harmlessKeys), also...)
	remotes := map[string]bool{".": true}
	for _, s := range settings {
		if s.key() == "remote.*.url" {
			remotes[s.subsection] = true
		}
	}
	for _, s := range settings {
		tracks := s.key() == "branch.*.remote" && remotes[s.value]
		if tracks || slices.Contains(keys, s.key()) || s.section == "advice" || s.section == "color" {
			harmless = append(harmless, s)
		} else {
			others = append(others, s)
		}
	}
	return harmless, others
}

// potent returns the part of a config file that could run code or redirect a push.
// If in doubt, that is all of it.
func potent(config string, ofSubmodule bool) string {
	settings, plain := parse(config)
	if !plain {
		return config
	}
	var also []string
	if ofSubmodule { // as its first checkout writes
		also = []string{"core.worktree", "remote.*.url"}
	}
	_, others := sift(settings, also...)
	return format(others)
}

// Harmless returns the config file of a new repository, less all that could run code.
func Harmless(config string) string {
	settings, _ := parse(config)
	harmless, _ := sift(settings, "remote.*.url")
	return format(harmless)
}

func format(settings []setting) string {
	var text strings.Builder
	last := ""
	for _, s := range settings {
		header := "[" + s.section + "]\n"
		if s.subsection != "" {
			header = "[" + s.section + ` "` + s.subsection + "\"]\n"
		}
		if header != last {
			text.WriteString(header)
		}
		last = header
		text.WriteString("\t" + s.name + " = " + s.value + "\n")
	}
	return text.String()
}
