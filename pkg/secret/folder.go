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
	// The search for .env files goes level by level, and stops after this many names.
	maxNamesSearched = 20_000
	// Files past these limits are taken for data, and not for settings.
	maxSettingsSize  = 64 << 10
	maxSettingsFiles = 1000
)

// A folder is what the files in and above a workspace say of secrets.
type folder struct {
	settings []setting
	revealed map[string]bool // the secrets of the files that Options.Reveal names
	watched  map[string]fs.FileInfo

	untracked   []setting       // the secrets of the settings files that git does not track
	withSecrets map[string]bool // the names of those files
}

// readFolder collects the secrets of the files in and above dir. If dir is a copy, origin is
// the original, which is asked what git tracks.
func readFolder(dir, origin string, reveal []string) *folder {
	f := &folder{revealed: map[string]bool{}, watched: map[string]fs.FileInfo{}, withSecrets: map[string]bool{}}
	if dir == "" {
		return f
	}
	examples := map[string]bool{}
	tracked := newTrackedFiles()
	var settingsFiles []string
	for _, name := range slices.Concat(f.filesBelow(dir), f.filesAbove(dir)) {
		switch file := filepath.Join(dir, name); {
		case isRevealed(reveal, name):
			for _, secret := range formsIn(f.read(file)) {
				f.revealed[secret] = true
			}
		case isExample(name) && strings.Contains(path.Base(name), "env"):
			for _, s := range settingsIn(f.read(file)) {
				examples[s.value] = true
			}
		case isExample(name) && isSettings(withoutExample(name)):
			for _, a := range assignments(f.read(file)) {
				examples[a.value] = true
			}
		case IsDotenv(name), path.Base(name) == ".npmrc", path.Base(name) == ".pypirc":
			f.settings = append(f.settings, settingsIn(f.read(file))...)
		case isKeyFile(name) && !mayHoldFakeSecrets(name): // grep and tail print a key's lines without its header
			for _, key := range formsIn(f.read(file)) {
				f.settings = append(f.settings, setting{"private-key", key})
			}
		case isSettings(name) && !tracked.has(filepath.Join(origin, name)):
			settingsFiles = append(settingsFiles, name)
		}
	}
	for _, name := range settingsFiles[:min(len(settingsFiles), maxSettingsFiles)] {
		f.readSettings(dir, name, examples)
	}
	// What was copied from an example and left as it was is a placeholder.
	f.settings = slices.DeleteFunc(f.settings, func(s setting) bool { return examples[s.value] })
	return f
}

func (f *folder) readSettings(dir, name string, examples map[string]bool) {
	file := filepath.Join(dir, name)
	if info, err := os.Stat(file); err != nil || info.Size() > maxSettingsSize {
		return
	}
	for _, a := range assignments(f.read(file)) {
		if a.isSecretSetting() && !examples[a.value] {
			f.untracked = append(f.untracked, setting{a.name, a.value})
			f.withSecrets[name] = true
		}
	}
}

// skippedFolders hold dependencies and caches, which are not searched for secrets.
var skippedFolders = []string{".git", "node_modules", "vendor", "target", ".venv", "venv", "site-packages", "__pycache__", ".cache"}

// filesBelow returns the files in dir, level by level. It watches each folder that it lists,
// since a command may add a file to any.
func (f *folder) filesBelow(dir string) (files []string) {
	seen := 0
	for queue := []string{"."}; len(queue) > 0 && seen < maxNamesSearched; queue = queue[1:] {
		f.watch(filepath.Join(dir, queue[0]))
		found, _ := os.ReadDir(filepath.Join(dir, queue[0])) // what we cannot read, a tool cannot either
		seen += len(found)
		for _, file := range found {
			switch name := path.Join(queue[0], file.Name()); {
			case !file.IsDir():
				files = append(files, name)
			case !slices.Contains(skippedFolders, file.Name()):
				queue = append(queue, name)
			}
		}
	}
	return files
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
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return nil
	}
	f.watch(file)
	text, _ := os.ReadFile(file)
	text, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), text) // PowerShell writes UTF-16
	return text
}

func (f *folder) watch(file string) {
	if info, err := os.Stat(file); err == nil {
		f.watched[file] = info
	}
}

func (f *folder) changed() bool {
	for file, before := range f.watched {
		if now, err := os.Stat(file); err != nil || now.Size() != before.Size() || !now.ModTime().Equal(before.ModTime()) {
			return true
		}
	}
	return false
}
