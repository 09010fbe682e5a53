package sandbox

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"agentctl/pkg/tools/sandbox/internal/launcher"
)

// arrangeSettings gives commands copies of settings without their credentials. They
// cannot write to them, or one could tell a check's toolchain to run no tests.
func (l *layout) arrangeSettings() error {
	dir := filepath.Join(l.private, "settings")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return err
	}
	l.plan.Read = append(l.plan.Read, dir)
	if err := l.pointToCleanSettings(dir); err != nil {
		return err
	}
	if err := l.mountCleanSettings(dir); err != nil {
		return err
	}
	if err := l.disablePyenvRehash(dir); err != nil {
		return err
	}
	return l.arrangeGitConfig()
}

// pointToCleanSettings copies into dir the settings files that a variable can name.
func (l *layout) pointToCleanSettings(dir string) error {
	for variable, usual := range userSettings(l.homes) {
		path := cmp.Or(realPaths(append(fromEnv(variable), usual...))...)
		if path != "" && (insideAny(path, l.writable) || slices.Contains(l.allowedRead, path)) {
			continue // commands may read the file itself
		}
		content := cleanSettings(path)
		if variable == npmrc {
			content = l.withNpmSettings(content)
		}
		if path == "" && content == "" {
			continue
		}
		cleaned := filepath.Join(dir, variable)
		if err := os.WriteFile(cleaned, []byte(content), 0o600); err != nil {
			return err
		}
		l.env = append(l.env, variable+"="+cleaned)
		if lower := strings.ToLower(variable); os.Getenv(lower) != "" {
			l.env = append(l.env, lower+"="+cleaned)
		}
	}
	return nil
}

// mountCleanSettings mounts a copy on each other settings file that holds a credential.
// Without namespaces such a file stays closed.
func (l *layout) mountCleanSettings(dir string) error {
	paths := slices.Clone(l.secretSettings)
	// No variable leads to these without hiding a project's own settings.
	for _, path := range realPaths(under(configFolders(l.homes), "uv/uv.toml", "pypoetry/config.toml")) {
		if content := readSettings(path); withoutCredentials(path, content) == content {
			l.plan.Read = append(l.plan.Read, path)
		} else {
			paths = append(paths, path)
		}
	}
	for i, path := range paths {
		if !l.namespaces || insideAny(path, l.allowedRead) {
			continue
		}
		cleaned := filepath.Join(dir, strconv.Itoa(i))
		if err := os.WriteFile(cleaned, []byte(cleanSettings(path)), 0o600); err != nil {
			return err
		}
		l.mount(launcher.Mount{Source: cleaned, Target: path})
		l.plan.Read = append(l.plan.Read, path)
	}
	return nil
}

// disablePyenvRehash keeps pyenv from rewriting its shims after an install. It could
// not, and would then fail pip.
func (l *layout) disablePyenvRehash(dir string) error {
	if !slices.ContainsFunc(l.system, func(path string) bool { return strings.Contains(path, "pyenv") }) {
		return nil
	}
	l.env = append(l.env, "PYENV_HOOK_PATH="+strings.Join(append(fromEnv("PYENV_HOOK_PATH"), dir), ":"))
	if err := os.Mkdir(dir+"/exec", 0o700); err != nil {
		return err
	}
	return os.WriteFile(dir+"/exec/rehash.bash", []byte("pyenv-rehash() { :; }; export -f pyenv-rehash\n"), 0o600)
}

// arrangeGitConfig gives git a global config with the user's harmless settings. It is
// writable, for `git config --global`.
func (l *layout) arrangeGitConfig() error {
	dir := filepath.Join(l.private, "git")
	// Maintenance would detach, be killed with its command, and leave its lock behind.
	config := append(l.git.file(), "[maintenance]\nauto = false\n[gc]\nauto = 0\n"...)
	if slices.Contains(l.secretSettings, filepath.Join(l.repository.folder, "config")) {
		config = append(config, "[branch]\nautoSetupMerge = false\n"...) // the cleaned copy is read-only
	}
	l.env = append(l.env, "GIT_CONFIG_GLOBAL="+dir+"/config", "GIT_CONFIG_NOSYSTEM=1")
	if l.namespaces && l.repository.top != "" {
		l.env = append(l.env, "GIT_DISCOVERY_ACROSS_FILESYSTEM=1") // the workspace is a mount
	}
	if err := l.makeWritable(dir); err != nil {
		return err
	}
	return os.WriteFile(dir+"/config", config, 0o600)
}

func cleanSettings(path string) string { return withoutCredentials(path, readSettings(path)) }

// withNpmSettings adds npmSettings to the content of an .npmrc, in which the last line wins.
func (l *layout) withNpmSettings(content string) string {
	if len(l.npmSettings) == 0 {
		return content
	}
	lines := []string{content}
	for key, value := range l.npmSettings {
		lines = append(lines, key+"="+value)
	}
	return strings.Join(lines, "\n") + "\n"
}
