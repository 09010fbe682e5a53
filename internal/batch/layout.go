package batch

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

const resultsSuffix = ".ndjson"

// A layout says which files make up a store.
type layout struct {
	isFolder bool
	dir      string   // absolute, without links
	files    []string // the one written longest ago first
	own      string   // the one of files that takes new results, if any does
}

// StoreFiles returns the paths at or below which a batch writes for a StorePath.
func StoreFiles(storePath string) []string {
	if storePath == "" || namesFolder(storePath) {
		return []string{storePath}
	}
	return []string{storePath, journalPath(storePath)}
}

func namesFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir() || os.IsPathSeparator(path[len(path)-1])
}

func findLayout(options Options) (l layout, err error) {
	path := options.StorePath
	if !namesFolder(path) {
		l = layout{dir: realPath(filepath.Dir(path)), files: []string{path}}
		if !options.NoRun {
			l.own = path
		}
		return l, nil
	}
	if !options.NoRun {
		if err := os.MkdirAll(path, 0o700); err != nil {
			return l, err
		}
		l.own = filepath.Join(path, fmt.Sprintf("shard-%d-of-%d%s", options.Shard.Index, options.Shard.count(), resultsSuffix))
	}
	l.isFolder = true
	l.dir = realPath(path)
	l.files, err = listResults(path)
	if err != nil {
		return l, err
	}
	if l.own != "" && !slices.Contains(l.files, l.own) {
		l.files = append(l.files, l.own)
	}
	return l, nil
}

// listResults returns the files of results in a folder, which may hold nothing else.
func listResults(dir string) (files []string, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	written := map[string]time.Time{}
	for _, entry := range entries {
		name := entry.Name()
		if belongsToSystem(name) || strings.HasSuffix(name, journalPath(resultsSuffix)) {
			continue
		}
		path := filepath.Join(dir, name)
		info, err := os.Stat(path)
		if os.IsNotExist(err) && !exists(path) { // its shard has removed it as empty
			continue
		}
		if err != nil || !info.Mode().IsRegular() || !strings.HasSuffix(name, resultsSuffix) {
			return nil, fmt.Errorf("%s is not a file of results; move it away, or name a folder that only batch writes", path)
		}
		files = append(files, path)
		written[path] = info.ModTime()
	}
	slices.SortStableFunc(files, func(a, b string) int { return written[a].Compare(written[b]) })
	return files, nil
}

func belongsToSystem(name string) bool { return strings.HasPrefix(name, ".") || name == "lost+found" }

// RefuseAmongResults returns an error if a file at path would keep the batch from resuming.
func (b *Batch) RefuseAmongResults(path string) error {
	if b.store == nil || !b.store.isFolder {
		return nil
	}
	if belongsToSystem(filepath.Base(path)) || realPath(filepath.Dir(path)) != b.store.dir {
		return nil
	}
	return badInput("%s is in the folder of -o, which may hold only results; put it elsewhere", path)
}
