package process

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/secret"
)

// credentialStores stay closed even inside a folder that the user has allowed.
func credentialStores(homes []string) []string {
	configs := append(under(homes, ".config"), fromEnv("XDG_CONFIG_HOME")...)
	return slices.Concat(
		under(homes, ".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".git-credentials", ".npmrc", ".pypirc",
			".pgpass", ".vault-token", ".password-store", ".terraform.d", ".m2/settings.xml", ".gradle/gradle.properties",
			".gem/credentials", ".local/share/keyrings", ".cache/huggingface/token", ".ollama/id_ed25519"),
		under(configs, "agentctl", "gh", "glab-cli", "gcloud", "git/credentials", "containers/auth.json"),
		under(append(under(homes, ".cargo"), fromEnv("CARGO_HOME")...), "credentials", "credentials.toml"),
		fromEnv("GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "KUBECONFIG"))
}

// credentialFiles returns what must stay closed in the system's and toolchains'
// folders: settings with a credential in them, and what only root may read.
func credentialFiles(roots []string) []string {
	hidden := []string{"/usr/src"} // container images keep applications here
	settings := slices.Concat(roots, under(append(roots, "/usr/local"),
		"config", "config.toml", "credentials", "credentials.toml", "auth.json", ".env", "environment", "gitconfig",
		"npmrc", ".npmrc", "etc/npmrc", "pip.conf", ".condarc", "conf/settings.xml", "maven/settings.xml"))
	for _, pattern := range under(roots, "modules/*/config") { // of git's submodules
		matches, _ := filepath.Glob(pattern)
		settings = append(settings, matches...)
	}
	for _, path := range settings {
		if holdsCredential(path) {
			hidden = append(hidden, path)
		}
	}
	return append(hidden, privateFiles(systemSettings)...)
}

// systemSettings holds files such as shadow, which root would read by its mode.
var systemSettings = "/etc"

// privateFiles returns what others may not read below dir.
func privateFiles(dir string) (paths []string) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type()&fs.ModeSymlink != 0 {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		if info, err := entry.Info(); err != nil || info.Mode()&0o004 == 0 {
			paths = append(paths, path)
		} else if entry.IsDir() {
			paths = append(paths, privateFiles(path)...)
		}
	}
	return paths
}

func holdsCredential(path string) bool {
	const maxSettingsSize = 64 << 10
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxSettingsSize {
		return false
	}
	content, _ := os.ReadFile(path)
	for line := range strings.Lines(string(content)) {
		line = strings.TrimSpace(line)
		if startsWith("#", ";")(line) {
			continue
		}
		name, _, isSetting := strings.Cut(strings.TrimRight(line, "="), "=") // base64 ends in =
		name = strings.TrimSpace(name)
		if secret.Appears(line) || strings.Contains(line, "<password>") ||
			isSetting && secret.IsName(name) && !strings.EqualFold(name, "signingkey") {
			return true
		}
	}
	return false
}
