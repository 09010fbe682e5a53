package sandbox

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"agentctl/pkg/secret"
)

// userSettings maps a variable that names a tool's settings to where the tool
// looks otherwise.
func userSettings(homes []string) map[string][]string {
	places := map[string][]string{}
	for _, file := range settingsFiles() {
		paths := fromEnv(strings.ToLower(file.variable))
		for _, name := range file.usual {
			paths = slices.Concat(paths, movedByXDG(name), under(homes, name))
		}
		places[file.variable] = paths
	}
	return places
}

// pathsInSettings returns the absolute paths that files of NAME = VALUE lines give for key.
func pathsInSettings(files []string, key string) (paths []string) {
	for _, file := range files {
		for line := range strings.Lines(readSettings(file)) {
			name, value, _ := strings.Cut(line, "=")
			if strings.TrimSpace(name) == key {
				paths = append(paths, expandHome(strings.Trim(value, " \t\r\n\"'"))...)
			}
		}
	}
	return paths
}

// registriesWithoutCredentials returns the variables that name a registry and were
// withheld from env for the password in their URL.
func registriesWithoutCredentials(env []string) (pairs []string) {
	for _, name := range collect(func(t toolchain) []string { return t.registries }) {
		value := os.Getenv(name)
		if !strings.Contains(value, "@") || slices.Contains(env, name+"="+value) {
			continue
		}
		value = withoutUsers(value)
		if !secret.Appears(value) {
			pairs = append(pairs, name+"="+value)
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
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxSettingsSize {
		return "", nil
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
		if secret.Appears(text) || isSetting && isSecretSetting(path, name, text) {
			dropping = true
		}
		if !dropping {
			kept.WriteString(line)
		}
	}
	return kept.String()
}

// isSecretSetting reports whether a line of the file at path sets a secret, by the setting's name.
func isSecretSetting(path, name, line string) bool {
	if strings.EqualFold(name, "signingkey") {
		return filepath.Ext(path) == ".properties" // to git it is a key's name, and to Gradle the key
	}
	// A registry may be named anything, as in "my-private = { index = ... }".
	hasIndexURL := strings.Contains(line, "index") && strings.Contains(line, "://")
	isRegistry := hasIndexURL || strings.HasSuffix(name, "registry")
	return secret.IsName(name) && !isRegistry
}

// cleanXML empties each element whose name or text tells of a secret, and each
// server's own configuration, which holds headers.
func cleanXML(content string) string {
	var kept strings.Builder
	content = removeSpans(content, "<httpHeaders>", "</httpHeaders>")
	for piece := range strings.SplitSeq(removeSpans(content, "<![CDATA[", "]]>"), "<") {
		tag, text, isTag := strings.Cut(piece, ">")
		opensText := isTag && !strings.HasPrefix(tag, "/") && strings.TrimSpace(text) != ""
		if opensText && (secret.IsName(tag) || secret.Appears(text)) {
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
