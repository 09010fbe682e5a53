package sandbox

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agentctl/pkg/secret"
	"agentctl/pkg/tools/sandbox/internal/warden"
)

// userSettings maps a variable that names a tool's settings to where the tool
// looks otherwise. Those that lie beside a cache are in the table of caches.
func userSettings(homes []string) map[string][]string {
	configs := configFolders(homes)
	return map[string][]string{
		"GOENV":                 under(configs, "go/env"),
		"NPM_CONFIG_USERCONFIG": append(fromEnv("npm_config_userconfig"), under(homes, ".npmrc")...),
		"PIP_CONFIG_FILE":       append(under(configs, "pip/pip.conf"), under(homes, ".pip/pip.conf")...),
	}
}

// arrangeSettings gives commands copies of settings without their credentials. They
// cannot write to them, or one could tell a check's toolchain to run no tests.
func (l *layout) arrangeSettings() error {
	dir := filepath.Join(l.private, "settings")
	err := os.Mkdir(dir, 0o700)
	l.plan.Read = append(l.plan.Read, dir)
	copyOf := func(path, name string) string {
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(withoutCredentials(path, readSettings(path))), 0o600))
		return filepath.Join(dir, name)
	}
	for variable, usual := range userSettings(l.homes) {
		found := realPaths(append(fromEnv(variable), usual...))
		if len(found) > 0 && !insideAny(found[0], l.writable) && !slices.Contains(l.named, found[0]) {
			cleaned := copyOf(found[0], variable)
			l.env = append(l.env, variable+"="+cleaned)
			if lower := strings.ToLower(variable); os.Getenv(lower) != "" {
				l.env = append(l.env, lower+"="+cleaned)
			}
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
			l.mount(warden.Mount{Source: copyOf(path, strconv.Itoa(i)), Target: path})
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
	config := l.git.file()
	if slices.Contains(l.settings, filepath.Join(l.repository.folder, "config")) {
		config = append(config, "[branch]\nautoSetupMerge = false\n"...) // a stand-in could not save it
	}
	l.env = append(l.env, "GIT_CONFIG_GLOBAL="+git+"/config", "GIT_CONFIG_NOSYSTEM=1")
	if l.namespaces && l.repository.above != "" {
		l.env = append(l.env, "GIT_DISCOVERY_ACROSS_FILESYSTEM=1") // the workspace is a mount
	}
	return errors.Join(err, l.makeWritable(git), os.WriteFile(git+"/config", config, 0o600))
}

// registriesWithoutCredentials returns the variables that name a registry and were
// withheld from env for the password in their URL.
func registriesWithoutCredentials(env []string) (pairs []string) {
	for _, name := range []string{"GOPROXY", "PIP_INDEX_URL", "PIP_EXTRA_INDEX_URL", "UV_INDEX", "UV_DEFAULT_INDEX", "UV_INDEX_URL", "NPM_CONFIG_REGISTRY", "npm_config_registry"} {
		if value := os.Getenv(name); strings.Contains(value, "@") && !slices.Contains(env, name+"="+value) {
			if value = withoutUsers(value); !secret.Appears(value) {
				pairs = append(pairs, name+"="+value)
			}
		}
	}
	return pairs
}

const maxSettingsSize = 128 << 10 // which leaves out a system's certificates

// readSettings returns "" for what is not a small file.
func readSettings(path string) string {
	content, _ := tryReadSettings(path)
	return content
}

func tryReadSettings(path string) (string, error) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSettingsSize {
		return "", err
	}
	content, err := os.ReadFile(path)
	return string(content), err
}

func withoutComments(path, content string) string {
	if filepath.Ext(path) == ".xml" {
		return removeSpans(content, "<!--", "-->")
	}
	var kept strings.Builder
	for line := range strings.Lines(content) {
		if text := strings.TrimSpace(line); !strings.HasPrefix(text, "#") && !strings.HasPrefix(text, ";") {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// withoutCredentials cleans Maven's XML, or any file of NAME = VALUE lines.
func withoutCredentials(path, content string) string {
	content = withoutUsers(content)
	if filepath.Ext(path) == ".xml" {
		return cleanXML(content)
	}
	var kept strings.Builder
	dropping := false // a value may go on for lines
	for line := range strings.Lines(content) {
		text := strings.TrimSpace(line)
		name, _, isSetting := strings.Cut(strings.TrimRight(text, `=\`), "=") // base64 ends in =
		if !isSetting && filepath.Ext(path) == ".properties" {
			name, _, isSetting = strings.Cut(text, ":")
		}
		name = strings.TrimSpace(name)
		if isSetting || strings.HasPrefix(text, "[") {
			dropping = false
		}
		// A registry may be named anything, as in "my-private = { index = ... }".
		isPlace := strings.HasSuffix(name, "registry") || strings.Contains(text, "index") && strings.Contains(text, "://")
		if secret.Appears(text) || isSetting && secret.IsName(name) && !isPlace && !strings.EqualFold(name, "signingkey") {
			dropping = true
		} else if isSetting && strings.EqualFold(name, "signingkey") && filepath.Ext(path) == ".properties" {
			dropping = true // to git it is a key's name, and to Gradle the key
		}
		if !dropping {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// cleanXML empties each element whose name or text tells of a secret, and each
// server's own configuration, which holds headers.
func cleanXML(content string) string {
	var kept strings.Builder
	content = removeSpans(content, "<httpHeaders>", "</httpHeaders>")
	for piece := range strings.SplitSeq(removeSpans(content, "<![CDATA[", "]]>"), "<") {
		tag, text, isTag := strings.Cut(piece, ">")
		if !strings.HasPrefix(tag, "/") && isTag && strings.TrimSpace(text) != "" && (secret.IsName(tag) || secret.Appears(text)) {
			piece = tag + ">"
		}
		kept.WriteString("<" + piece)
	}
	return kept.String()[1:]
}

func removeSpans(text, start, end string) string {
	var kept strings.Builder
	for found := true; found; {
		var before string
		before, text, found = strings.Cut(text, start)
		kept.WriteString(before)
		_, text, _ = strings.Cut(text, end)
	}
	return kept.String()
}

// withoutUsers takes the user and password out of each web address.
func withoutUsers(text string) string {
	if !strings.Contains(text, "@") {
		return text
	}
	return regexp.MustCompile(`(https?://)[^/\s"'<]*@`).ReplaceAllString(text, "$1")
}
