package sandbox

import (
	"cmp"
	"errors"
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
	err := os.Mkdir(dir, 0o700)
	l.plan.Read = append(l.plan.Read, dir)
	write := func(name, content string) string {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return filepath.Join(dir, name)
	}
	for variable, usual := range userSettings(l.homes) {
		path := cmp.Or(realPaths(append(fromEnv(variable), usual...))...)
		if path != "" && (insideAny(path, l.writable) || slices.Contains(l.named, path)) {
			continue
		}
		content := cleanSettings(path)
		if variable == npmrc {
			content = l.withNpmSettings(content)
		}
		if path == "" && content == "" {
			continue
		}
		cleaned := write(variable, content)
		l.env = append(l.env, variable+"="+cleaned)
		if lower := strings.ToLower(variable); os.Getenv(lower) != "" {
			l.env = append(l.env, lower+"="+cleaned)
		}
	}
	// No variable leads to these without hiding a project's own settings.
	inPlace := slices.Clone(l.settings)
	for _, path := range realPaths(under(configFolders(l.homes), "uv/uv.toml", "pypoetry/config.toml")) {
		if content := readSettings(path); withoutCredentials(path, content) == content {
			l.plan.Read = append(l.plan.Read, path)
		} else {
			inPlace = append(inPlace, path)
		}
	}
	for i, path := range inPlace {
		if l.namespaces && !insideAny(path, l.named) {
			l.mount(launcher.Mount{Source: write(strconv.Itoa(i), cleanSettings(path)), Target: path})
			l.plan.Read = append(l.plan.Read, path)
		}
	}

	if slices.ContainsFunc(l.implied, func(path string) bool { return strings.Contains(path, "pyenv") }) {
		// After an install pyenv would rewrite its shims, and fail pip since it cannot.
		err = errors.Join(err, os.Mkdir(dir+"/exec", 0o700),
			os.WriteFile(dir+"/exec/rehash.bash", []byte("pyenv-rehash() { :; }; export -f pyenv-rehash\n"), 0o600))
		l.env = append(l.env, "PYENV_HOOK_PATH="+strings.Join(append(fromEnv("PYENV_HOOK_PATH"), dir), ":"))
	}

	git := filepath.Join(l.private, "git") // writable, for `git config --global`
	// Maintenance would detach, be killed with its command, and leave its lock behind.
	config := append(l.git.file(), "[maintenance]\nauto = false\n[gc]\nauto = 0\n"...)
	if slices.Contains(l.settings, filepath.Join(l.repository.folder, "config")) {
		config = append(config, "[branch]\nautoSetupMerge = false\n"...) // a stand-in could not save it
	}
	l.env = append(l.env, "GIT_CONFIG_GLOBAL="+git+"/config", "GIT_CONFIG_NOSYSTEM=1")
	if l.namespaces && l.repository.above != "" {
		l.env = append(l.env, "GIT_DISCOVERY_ACROSS_FILESYSTEM=1") // the workspace is a mount
	}
	return errors.Join(err, l.makeWritable(git), os.WriteFile(git+"/config", config, 0o600))
}

func cleanSettings(path string) string { return withoutCredentials(path, readSettings(path)) }

// withNpmSettings adds them to the content of an .npmrc, in which the last line wins.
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
