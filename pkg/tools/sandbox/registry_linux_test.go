//go:build live

package sandbox_test

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb"
	"golang.org/x/mod/sumdb/dirhash"
	"golang.org/x/mod/sumdb/note"

	"agentctl/pkg/internal/tooltest"
)

// startRegistry serves the package "leaf" of every ecosystem, and the wheels in a folder.
// It sets $SERVER to its URL, and points Go to a checksum database that it serves too.
func startRegistry(t testing.TB, wheels string) {
	mux := http.NewServeMux()
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	for _, files := range []tree{goLeaf(), pythonIndex(t, wheels), npmLeaf(server.URL), rustLeaf(server.URL), javaLeaf(), cLeaf()} {
		for path, content := range files {
			mux.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, content) })
		}
	}

	signer, verifier, err := note.GenerateKey(rand.Reader, "sum.test")
	tooltest.Must(t, err)
	mux.Handle("/sumdb/", http.StripPrefix("/sumdb", sumdb.NewServer(sumdb.NewTestServer(signer, goSums))))
	t.Setenv("GOSUMDB", verifier+" "+server.URL+"/sumdb")
	t.Setenv("SERVER", server.URL)
}

func registryAddress() string { return strings.TrimPrefix(os.Getenv("SERVER"), "http://") }

const goMod = "module example.com/leaf\n"

var goModule = tree{"example.com/leaf@v1.0.0/go.mod": goMod, "example.com/leaf@v1.0.0/leaf.go": "package leaf"}

func goLeaf() tree {
	const at = "/example.com/leaf/@v/v1.0.0"
	return tree{at + ".info": `{"Version":"v1.0.0"}`, at + ".mod": goMod, at + ".zip": zipped(goModule)}
}

func goSums(path, version string) ([]byte, error) {
	var lines []byte
	for suffix, files := range map[string]tree{"": goModule, "/go.mod": {"go.mod": goMod}} {
		open := func(name string) (io.ReadCloser, error) { return io.NopCloser(strings.NewReader(files[name])), nil }
		hash, err := dirhash.Hash1(slices.Collect(maps.Keys(files)), open)
		if err != nil {
			return nil, err
		}
		lines = fmt.Appendln(lines, path, version+suffix, hash)
	}
	return lines, nil
}

func pythonIndex(t testing.TB, folder string) tree {
	wheels := tree{"leaf-1.0-py3-none-any.whl": pythonLeaf()}
	entries, _ := os.ReadDir(folder) // only Python's projects have one
	for _, entry := range entries {
		wheel, err := os.ReadFile(filepath.Join(folder, entry.Name()))
		tooltest.Must(t, err)
		wheels[entry.Name()] = string(wheel)
	}
	index := tree{}
	for file, wheel := range wheels {
		name, _, _ := strings.Cut(file, "-")
		index["/"+file] = wheel
		index["/simple/"+strings.ReplaceAll(name, "_", "-")+"/"] =
			fmt.Sprintf(`<!DOCTYPE html><a href="/%s#sha256=%x">%[1]s</a>`, file, sha256.Sum256([]byte(wheel)))
	}
	return index
}

func pythonLeaf() string {
	const info = "leaf-1.0.dist-info/"
	return zipped(tree{
		"leaf.py":                 "def main(): pass\n",
		info + "METADATA":         "Metadata-Version: 2.1\nName: leaf\nVersion: 1.0\n",
		info + "WHEEL":            "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		info + "entry_points.txt": "[console_scripts]\nleaf = leaf:main\n",
		info + "RECORD":           "",
	})
}

func npmLeaf(url string) tree {
	const path = "/leaf/-/leaf-1.0.0.tgz"
	const manifest = `{"name":"leaf","dist-tags":{"latest":"1.0.0"},"time":{"1.0.0":"2020-01-01T00:00:00Z"},
		"versions":{"1.0.0":{"name":"leaf","version":"1.0.0","dist":{"tarball":%q,"integrity":"sha512-%s"}}}}`
	tarball := tarred(tree{"package/package.json": `{"name":"leaf","version":"1.0.0"}`, "package/index.js": ""})
	sum := sha512.Sum512([]byte(tarball))
	return tree{"/leaf": fmt.Sprintf(manifest, url+path, base64.StdEncoding.EncodeToString(sum[:])), path: tarball}
}

func rustLeaf(url string) tree {
	crate := tarred(tree{"leaf-1.0.0/Cargo.toml": "[package]\nname = \"leaf\"\nversion = \"1.0.0\"\n", "leaf-1.0.0/src/lib.rs": ""})
	return tree{
		"/config.json":         `{"dl":"` + url + `"}`,
		"/le/af/leaf":          fmt.Sprintf(`{"name":"leaf","vers":"1.0.0","deps":[],"features":{},"cksum":"%x"}`, sha256.Sum256([]byte(crate))),
		"/leaf/1.0.0/download": crate,
	}
}

func javaLeaf() tree {
	const pom = `<project><modelVersion>4.0.0</modelVersion><groupId>example</groupId><artifactId>leaf</artifactId><version>1</version></project>`
	return tree{"/example/leaf/1/leaf-1.pom": pom, "/example/leaf/1/leaf-1.jar": zipped(tree{"leaf.txt": ""})}
}

func cLeaf() tree { return tree{"/leaf.tar.gz": tarred(tree{"leaf/leaf.h": ""})} }

func zipped(files tree) string {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, content := range files {
		file, _ := archive.Create(name)
		_, _ = io.WriteString(file, content)
	}
	_ = archive.Close()
	return data.String()
}

func tarred(files tree) string {
	var data bytes.Buffer
	compressed := gzip.NewWriter(&data)
	archive := tar.NewWriter(compressed)
	for name, content := range files {
		_ = archive.WriteHeader(&tar.Header{Name: name, Mode: 0o644, Size: int64(len(content))})
		_, _ = io.WriteString(archive, content)
	}
	_, _ = archive.Close(), compressed.Close()
	return data.String()
}
