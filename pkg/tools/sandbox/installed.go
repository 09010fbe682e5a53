package sandbox

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"agentctl/pkg/internal/fsutil"
)

// systemPaths returns the parts of the system that commands may read.
func systemPaths() []string {
	return []string{
		"/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", systemSettings, "/etc/resolv.conf", "/proc",
		"/nix/store", "/gnu/store", "/snap", "/home/linuxbrew/.linuxbrew", "/var/lib/dpkg", "/var/cache/fontconfig",
		"/sys/devices/system", "/sys/fs/cgroup", "/sys/kernel/mm", "/dev/random", "/dev/urandom",
	}
}

// toolchainPaths returns the places where compilers, interpreters and their
// packages may be installed. Programs in writable folders are not followed.
func toolchainPaths(homes, writable []string) []string {
	paths := slices.Concat(
		under(homes,
			"go/bin", "sdk", ".cargo/bin", ".cargo/env", ".rustup",
			".pyenv", ".virtualenvs", ".conda/envs", "miniconda3", "miniforge3", "anaconda3", ".cache/pypoetry/virtualenvs",
			".nvm", ".volta", ".bun", ".deno/bin", ".cache/node/corepack", ".cache/ms-playwright",
			".rbenv", ".rvm", ".sdkman", ".nuget/packages", ".asdf", ".tool-versions",
			".local/bin", ".local/lib", ".local/pipx"),
		under(under(homes, ".local/share"), "uv/python", "uv/tools", "pipx", "virtualenvs", "mise/installs", "fnm", "pnpm", "gem/ruby"),
		under(fromEnv("GOPATH", "CARGO_HOME"), "bin"),
		fromEnv("GOROOT", "RUSTUP_HOME", "PYENV_ROOT", "VIRTUAL_ENV", "CONDA_PREFIX",
			"NVM_DIR", "JAVA_HOME", "DOTNET_ROOT", "GEM_HOME", "RUNNER_TOOL_CACHE"),
		wheelFolders(homes))

	bins := fromEnv("PATH")
	for _, program := range []string{"go", "node", "npm", "python3", "pytest", "git", "java", "mvn", "gradle", "ruby"} {
		if path, err := exec.LookPath(program); err == nil && !insideAny(path, writable) {
			bins = append(bins, filepath.Dir(realPath(path)))
		}
	}
	for _, bin := range bins {
		if filepath.IsAbs(bin) && !insideAny(bin, writable) {
			paths = append(paths, installation(bin)...)
		}
	}
	return paths
}

// dependenciesAbove returns the folders of installed packages between the workspace and the top
// of its repository, where a monorepo keeps those of its members. It leaves out a link, which
// could lead anywhere, and a folder that holds something closed.
func (a *access) dependenciesAbove() (folders []string) {
	top := a.repository.top
	if top == "" {
		return nil
	}
	for dir := a.place.Dir; dir != top; {
		dir = filepath.Dir(dir)
		for _, folder := range under([]string{dir}, "node_modules", ".venv") {
			if a.isPlainFolder(folder) && !a.holdsClosed(folder) {
				folders = append(folders, folder)
			}
		}
	}
	return folders
}

// isPlainFolder reports whether commands find a folder at path, and no link to one.
func (a *access) isPlainFolder(path string) bool {
	var info fs.FileInfo
	var err error
	if name, inCopy := fsutil.Below(a.place.Copy, path); inCopy && a.place.Root != nil {
		info, err = a.place.Root.Lstat(name)
	} else {
		info, err = os.Lstat(path)
	}
	return err == nil && info.IsDir()
}

// holdsClosed reports whether folder holds a closed path, or settings with a credential.
// It looks at the original too, which is where the files of an overlaid folder are.
func (a *access) holdsClosed(folder string) bool {
	original := moved(folder, a.place.Copy, a.place.Original)
	return holdsAny(original, a.alwaysClosed) || len(settingsWithCredentials([]string{folder, original})) > 0
}

// wheelFolders returns the folders in which pip is set to look for packages.
func wheelFolders(homes []string) []string {
	places := strings.Fields(os.Getenv("PIP_FIND_LINKS"))
	for _, file := range append(userSettings(homes)["PIP_CONFIG_FILE"], systemSettings+"/pip.conf") {
		for line := range strings.Lines(readSettings(file)) {
			if name, value, _ := strings.Cut(line, "="); strings.TrimSpace(name) == "find-links" {
				places = append(places, strings.Fields(value)...)
			}
		}
	}
	return slices.DeleteFunc(places, func(place string) bool { return !filepath.IsAbs(place) })
}

// installation returns a folder of programs and what they need around it. The
// folder above may be anybody's project, so only a known layout is taken whole.
func installation(bin string) []string {
	prefix := filepath.Dir(bin)
	if filepath.Base(bin) != "bin" {
		return []string{bin}
	}
	isGo := isFolder(prefix + "/pkg/tool")
	isJava := isFolder(prefix + "/conf/security")
	isMaven := realPath(bin+"/m2.conf") != ""
	isKnown := isGo || isJava || isMaven
	isPackage := strings.HasPrefix(prefix, "/opt/") || strings.Contains(prefix, "/node_modules/")
	if isKnown || isPackage {
		return []string{prefix}
	}
	return under([]string{prefix}, "bin", "lib", "lib64", "libexec", "include", "pyvenv.cfg")
}
