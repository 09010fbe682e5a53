package sandbox

import (
	"bytes"
	"os"
	"slices"
)

// certificateBundles returns the bundles of certificate authorities that toolchains
// are set to trust, such as a company's.
func certificateBundles(homes []string, git gitSettings) []string {
	paths := fromEnv(collect(func(t toolchain) []string { return t.certificates })...)
	usual := userSettings(homes)
	for _, file := range settingsFiles() {
		files := append(fromEnv(file.variable), usual[file.variable]...)
		for _, key := range file.certificates {
			paths = append(paths, pathsInSettings(files, key)...)
		}
	}
	for _, setting := range git {
		if setting.key == "http.sslcainfo" {
			paths = append(paths, expandHome(setting.value)...)
		}
	}
	bundles := slices.DeleteFunc(realPaths(paths), func(path string) bool { return !isCertificateBundle(path) })
	return append(bundles, fromEnv(collect(func(t toolchain) []string { return t.certificateFolders })...)...)
}

// isCertificateBundle reports whether path holds certificates and no key. A setting
// that names any other file opens nothing.
func isCertificateBundle(path string) bool {
	const maxSize = 4 << 20
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() > maxSize {
		return false
	}
	content, err := os.ReadFile(path)
	if err != nil || bytes.Contains(content, []byte("PRIVATE KEY")) {
		return false
	}
	return bytes.Contains(content, []byte("CERTIFICATE-----"))
}
