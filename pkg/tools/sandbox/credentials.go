package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"agentctl/pkg/tools/sandbox/internal/launcher"
)

// credentialStores stay closed even inside a folder that the user has allowed.
func credentialStores(homes []string) []string {
	stateHomes := append(under(homes, ".local/state"), fromEnv("XDG_STATE_HOME")...)
	cacheHomes := append(under(homes, ".cache"), fromEnv("XDG_CACHE_HOME")...)
	cargoHomes := append(under(homes, ".cargo"), fromEnv("CARGO_HOME")...)
	return slices.Concat(
		under(homes,
			".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".netrc", ".git-credentials", ".npmrc", ".pypirc",
			".pgpass", ".vault-token", ".password-store", ".terraform.d", ".m2/settings.xml", ".gradle/gradle.properties",
			".m2/settings-security.xml", ".gem/credentials", ".local/share/keyrings", ".ollama/id_ed25519"),
		under(stateHomes, "agentctl"), // other workspaces' checkpoints
		under(cacheHomes, "huggingface/token", "huggingface/stored_tokens", "composer/auth.json"),
		under(configFolders(homes), "agentctl", "gh", "glab-cli", "gcloud", "git/credentials", "containers/auth.json"),
		under(cargoHomes, "credentials", "credentials.toml"),
		fromEnv("GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "KUBECONFIG"))
}

// settingsWithCredentials returns the well-known settings files in roots that hold a credential.
func settingsWithCredentials(roots []string) []string {
	settings := slices.Concat(roots, under(append(roots, "/usr/local"),
		"config", "config.toml", "credentials", "credentials.toml", "auth.json", ".env", "environment", "gitconfig",
		"npmrc", ".npmrc", "etc/npmrc", "pip.conf", ".condarc", "conf/settings.xml", "maven/settings.xml"))
	for _, pattern := range under(roots, "modules/*/config") { // of git's submodules
		matches, _ := filepath.Glob(pattern)
		settings = append(settings, matches...)
	}
	return realPaths(slices.DeleteFunc(settings, func(path string) bool { return !holdsCredential(path) }))
}

// systemSettings holds files such as shadow, whose mode alone would not stop root. Tests change it.
var systemSettings = "/etc"

// privateFiles returns what others may not read below dir.
func privateFiles(dir string) (paths []string) {
	entries, err := os.ReadDir(dir)
	if launcher.IsShortage(err) {
		return []string{dir}
	}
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

// holdsCredential ignores comments, where stock settings have sample passwords. A file
// that cannot be read for lack of resources counts, as a command may read it later.
func holdsCredential(path string) bool {
	content, err := tryReadSettings(path)
	content = withoutComments(path, content)
	return launcher.IsShortage(err) || withoutCredentials(path, content) != content
}
