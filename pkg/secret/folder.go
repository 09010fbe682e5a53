package secret

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentctl/pkg/internal/gitdir"
	"agentctl/pkg/internal/glob"
)

const (
	maxFileSize = 1 << 20
	// Files past these limits are taken for data, and not for settings.
	maxSettingsSize  = 64 << 10
	maxSettingsFiles = 1000
)

// A folder is what the files in and above a workspace say of secrets.
type folder struct {
	settings []setting
	revealed map[string]bool // the secrets of the files that Options.Reveal names

	found   []candidate            // in the workspace
	watched map[string]fs.FileInfo // the files that were looked at; nil for one that was not there

	untracked   []setting       // the secrets of the settings files that git does not track
	withSecrets map[string]bool // the names of those files
}

// readFolder collects the secrets of the files in and above the folder of s. If that is a copy,
// origin is the original, which is asked what git tracks.
func readFolder(s *search, origin string) *folder {
	f := &folder{revealed: map[string]bool{}, watched: map[string]fs.FileInfo{}, withSecrets: map[string]bool{}}
	if s.dir == "" {
		return f
	}
	f.found = s.candidates()
	candidates := slices.Clone(f.found)
	for _, name := range f.filesAbove(s.dir) {
		candidates = append(candidates, candidate{name, kindOfFile(name, s.reveal)})
	}
	examples := map[string]bool{}
	tracked := newTrackedFiles()
	var settingsFiles []string
	for _, each := range candidates {
		switch file := filepath.Join(s.dir, each.name); each.kind {
		case revealedFile:
			for _, secret := range formsIn(f.read(file)) {
				f.revealed[secret] = true
			}
		case dotenvExample:
			for _, example := range settingsIn(f.read(file)) {
				examples[example.value] = true
			}
		case settingsExample:
			for _, a := range assignments(f.read(file)) {
				examples[a.value] = true
			}
		case dotenvFile:
			f.settings = append(f.settings, settingsIn(f.read(file))...)
		case keyFile: // grep and tail print a key's lines without its header
			for _, key := range formsIn(f.read(file)) {
				f.settings = append(f.settings, setting{"private-key", key})
			}
		case settingsFile:
			if !tracked.has(filepath.Join(origin, each.name)) {
				settingsFiles = append(settingsFiles, each.name)
			}
		}
	}
	for _, name := range settingsFiles[:min(len(settingsFiles), maxSettingsFiles)] {
		f.readSettings(s.dir, name, examples)
	}
	// What was copied from an example and left as it was is a placeholder.
	f.settings = slices.DeleteFunc(f.settings, func(s setting) bool { return examples[s.value] })
	return f
}

func (f *folder) readSettings(dir, name string, examples map[string]bool) {
	file := filepath.Join(dir, name)
	if info := f.watch(file); info == nil || info.Size() > maxSettingsSize {
		return
	}
	for _, a := range assignments(f.read(file)) {
		if a.isSecretSetting() && !examples[a.value] {
			f.untracked = append(f.untracked, setting{a.name, a.value})
			f.withSecrets[name] = true
		}
	}
}

// filesAbove reads git's settings, and returns the files between dir and the top
// of its repository.
func (f *folder) filesAbove(dir string) (files []string) {
	for up := "."; ; up = path.Join(up, "..") {
		at := filepath.Join(dir, up)
		if up != "." {
			for _, name := range []string{".env", ".env.local", ".env.example", ".npmrc"} {
				files = append(files, path.Join(up, name))
			}
		}
		if _, err := os.Lstat(filepath.Join(at, ".git")); err == nil {
			if _, common := gitdir.Locate(at); common != "" {
				f.readGitConfig(filepath.Join(common, "config"), true)
			}
			return files
		}
		if at == filepath.Dir(at) {
			return nil
		}
	}
}

func relativeTo(file, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(filepath.Dir(file), name)
}

// readGitConfig finds the token that a CI checkout leaves in a header, a URL or an included file.
func (f *folder) readGitConfig(file string, withIncludes bool) {
	for _, s := range settingsIn(f.read(file)) {
		switch name := strings.ToLower(s.name); {
		case name == "path" && withIncludes:
			f.readGitConfig(relativeTo(file, s.value), false)
		case name == "extraheader":
			_, value, _ := strings.Cut(s.value, ":")
			f.settings = append(f.settings, setting{"git-token", value})
		case name != "signingkey":
			f.settings = append(f.settings, s)
		}
	}
}

func settingsIn(text []byte) (settings []setting) {
	for e := range entries(text, 0) {
		value := string(text[e.start:e.end])
		if e.name != "" && len(value) >= minSecretLength && !strings.HasPrefix(value, "${") {
			settings = append(settings, setting{e.name, value})
		}
	}
	return settings
}

func isRevealed(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(pattern string) bool { return glob.SurelyCovers(pattern, name) })
}

func isKeyFile(name string) bool {
	return matchesAny(name, strings.HasSuffix, ".pem", ".key", ".p8", "id_rsa", "id_ecdsa", "id_ed25519")
}

// read returns the text of a small regular file, or nil. A pipe could block.
func (f *folder) read(file string) []byte {
	if info := f.watch(file); info == nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil
	}
	text, _ := os.ReadFile(file)
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // PowerShell writes UTF-16
	return text
}

// watch notes the state of a file, and returns it. That is nil if there is no such file.
func (f *folder) watch(file string) fs.FileInfo {
	f.watched[file], _ = os.Stat(file)
	return f.watched[file]
}

// changed reports whether a file that may tell of secrets was added, removed or written.
func (f *folder) changed(s *search) bool {
	for file, before := range f.watched {
		now, _ := os.Stat(file)
		if !isUnchanged(before, now) {
			return true
		}
	}
	return s.dir != "" && !slices.Equal(s.candidates(), f.found)
}
