package gitdir

import (
	"slices"
	"strings"
)

type setting struct{ section, subsection, name, value string }

// key returns the full name of the setting, with * in place of any subsection.
func (s setting) key() string {
	if s.subsection != "" {
		return s.section + ".*." + s.name
	}
	return s.section + "." + s.name
}

// parse reads a config file of the plain form that git writes. It stops, and reports false,
// at a line that git might read differently.
func parse(config string) (settings []setting, plain bool) {
	var current setting
	for line := range strings.Lines(config) {
		line = strings.Trim(line, " \t\r\n")
		switch {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line[0] == '[':
			current, plain = parseHeader(line)
			if !plain {
				return settings, false
			}
		default:
			name, value, _ := strings.Cut(line, "=")
			current.name = strings.ToLower(strings.TrimRight(name, " \t"))
			current.value = strings.TrimLeft(value, " \t")
			if !isName(current.name) || strings.HasSuffix(line, `\`) {
				return settings, false
			}
			settings = append(settings, current)
		}
	}
	return settings, true
}

// parseHeader reads [section] or [section "subsection"].
func parseHeader(line string) (s setting, plain bool) {
	header, closed := strings.CutSuffix(line[1:], "]")
	section, quoted, _ := strings.Cut(header, " ")
	s = setting{section: strings.ToLower(section), subsection: strings.Trim(quoted, `"`)}
	if !closed || !isName(s.section) {
		return s, false
	}
	if quoted == "" {
		return s, true
	}
	return s, quoted == `"`+s.subsection+`"` && !strings.ContainsAny(s.subsection, `"\`)
}

func isName(text string) bool {
	return text != "" && strings.Trim(text, "abcdefghijklmnopqrstuvwxyz0123456789-") == ""
}

// harmlessKeys are the settings that everyday commands write, and that run no code and redirect no
// push.
const harmlessKeys = `user.name user.email pull.rebase pull.ff gc.auto rerere.enabled init.defaultbranch
	core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.ignorecase core.precomposeunicode
	core.symlinks core.autocrlf core.eol core.safecrlf core.quotepath core.sparsecheckout core.sparsecheckoutcone
	index.sparse extensions.worktreeconfig extensions.objectformat extensions.refstorage lfs.repositoryformatversion
	commit.gpgsign tag.gpgsign merge.conflictstyle remote.*.fetch submodule.active submodule.*.active submodule.*.url
	branch.*.merge branch.*.rebase branch.*.description branch.*.vscode-merge-base`

// splitHarmless splits settings into the harmless ones and the others. The keys in also count as
// harmless.
func splitHarmless(settings []setting, also ...string) (harmless, others []setting) {
	keys := append(strings.Fields(harmlessKeys), also...)
	remotes := map[string]bool{".": true}
	for _, s := range settings {
		if s.key() == "remote.*.url" {
			remotes[s.subsection] = true
		}
	}
	for _, s := range settings {
		tracks := s.key() == "branch.*.remote" && remotes[s.value]
		isCosmetic := s.section == "advice" || s.section == "color"
		if tracks || isCosmetic || slices.Contains(keys, s.key()) {
			harmless = append(harmless, s)
		} else {
			others = append(others, s)
		}
	}
	return harmless, others
}

// dangerousPart returns the part of a config file that could run code or redirect a push.
// If in doubt, that is all of it.
func dangerousPart(config string, ofSubmodule bool) string {
	settings, plain := parse(config)
	if !plain {
		return config
	}
	var also []string
	if ofSubmodule { // as its first checkout writes
		also = []string{"core.worktree", "remote.*.url"}
	}
	_, others := splitHarmless(settings, also...)
	return format(others)
}

// Harmless returns the config file of a new repository, less all that could run code.
func Harmless(config string) string {
	settings, _ := parse(config)
	harmless, _ := splitHarmless(settings, "remote.*.url")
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
