package tree

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"agentctl/pkg/internal/fsutil"
)

// MaxPacked is the size above which content gets a file of its own, which can expire alone.
const MaxPacked = 1 << 20

// errNotKept means that a file's content is not in the store.
var errNotKept = errors.New("its content was not kept")

// A Store keeps contents in a folder, each once. Small ones share a pack, since
// making a file for each would take several times as long. It is safe for concurrent use.
type Store struct {
	dir string

	mu    sync.Mutex
	known map[Sum]Blob     // nil until it is needed
	sizes map[string]int64 // of the packs that were looked at
	pack  *pack            // that this Store appends to
}

// NewStore returns the store in an existing folder. With "", it keeps only sums.
func NewStore(dir string) *Store { return &Store{dir: dir, sizes: map[string]int64{}} }

// Close writes out what is still queued, and closes the store's files.
func (s *Store) Close() error {
	if s.pack == nil {
		return nil
	}
	return s.pack.close()
}

// Has reports whether the content of entry is still there. After a power cut it may not be.
func (s *Store) Has(entry Entry) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return entry.Pack != "" && entry.Offset+entry.Size <= s.sizeOf(entry.Pack, entry.Offset+entry.Size)
}

// sizeOf returns the size of a pack, or -1. A cached size is used only if it is at least wanted,
// since packs grow.
func (s *Store) sizeOf(name string, wanted int64) int64 {
	if size, seen := s.sizes[name]; seen && size >= wanted {
		return size
	}
	s.sizes[name] = -1
	if info, err := os.Stat(filepath.Join(s.dir, name)); err == nil {
		s.sizes[name] = info.Size()
	}
	return s.sizes[name]
}

// Reuse gives the files of entries the blobs that earlier has for them, and
// returns the paths of those that are yet to be read.
func Reuse(entries, earlier Entries) (unread []string) {
	for name, entry := range entries {
		if !entry.IsFile() {
			continue
		}
		if old := earlier[name]; old.Sum != (Sum{}) && entry.Same(old) {
			entry.Blob = old.Blob
			entries[name] = entry
		} else if entry.Class != Bulk || old.Sum != (Sum{}) {
			unread = append(unread, name)
		}
	}
	return unread
}

// Keep reads the named files of entries, and gives them their blobs. A file that
// cannot be opened gets none.
func (s *Store) Keep(ctx context.Context, folder Folder, entries Entries, names []string) error {
	byFolder := map[string][]Change{}
	for _, name := range names {
		if entries[name].IsFile() {
			byFolder[path.Dir(name)] = append(byFolder[path.Dir(name)], Change{Path: name, New: entries[name]})
		}
	}
	var err error
	pool := NewPool(ctx)
	for name, files := range byFolder {
		if err == nil {
			err = pool.Do(func() error { return s.keepAll(pool.ctx, folder, name, files) })
		}
	}
	if err := pool.Finish(err); err != nil {
		return err
	}
	for _, files := range byFolder {
		for _, file := range files {
			entries[file.Path] = file.New
		}
	}
	return s.Flush()
}

func (s *Store) keepAll(ctx context.Context, folder Folder, name string, files []Change) error {
	dir, err := folder.open(name)
	if err != nil {
		return nil
	}
	defer dir.Close()
	var buffer bytes.Buffer
	for i := range files {
		if err := s.keep(ctx, dir, path.Base(files[i].Path), &files[i].New, &buffer); err != nil {
			return fmt.Errorf("%s: %w", files[i].Path, fsutil.WithoutPath(err))
		}
	}
	return nil
}

func (s *Store) keep(ctx context.Context, dir *os.Root, name string, entry *Entry, buffer *bytes.Buffer) error {
	if entry.IsLink() {
		if target, err := dir.Readlink(name); err == nil {
			return s.Add(entry, []byte(target))
		}
		return nil
	}
	file, info, err := fsutil.OpenRegular(dir, name)
	if err != nil {
		return nil
	}
	defer file.Close()
	if info.Size() > MaxPacked {
		return s.AddFile(ctx, entry, file)
	}
	buffer.Reset()
	if _, err := buffer.ReadFrom(fsutil.Interruptible(ctx, io.LimitReader(file, info.Size()))); err != nil {
		return err
	}
	return s.Add(entry, buffer.Bytes())
}

// Put stores content, and makes entry refer to it.
func (s *Store) Put(entry *Entry, content []byte) error {
	if err := s.Add(entry, content); err != nil {
		return err
	}
	return s.Flush()
}

// Add is Put without the Flush, for storing many contents. The content can be read after the next
// Flush.
func (s *Store) Add(entry *Entry, content []byte) (err error) {
	sum := sha256.Sum256(content)
	entry.Size = int64(len(content))
	entry.Blob = Blob{Sum: Sum(sum[:])}
	if s.dir == "" {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.known == nil {
		s.known = readIndexes(s.dir)
	}
	if blob, known := s.known[entry.Sum]; known {
		entry.Blob = blob
		return nil
	}
	if s.pack == nil {
		if s.pack, err = newPack(s.dir); err != nil {
			return err
		}
	}
	entry.Blob, err = s.pack.append(entry.Sum, content)
	if err == nil {
		s.known[entry.Sum] = entry.Blob
	}
	return err
}

// Flush writes out what Add has taken.
func (s *Store) Flush() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.pack == nil {
		return nil
	}
	return s.pack.flush()
}

// AddFile stores the first entry.Size bytes of a file that may be large, and makes entry refer to them.
func (s *Store) AddFile(ctx context.Context, entry *Entry, file *os.File) error {
	if entry.Class == Object && s.linkObject(entry, file) {
		return nil
	}
	// The file is hashed before it is copied, as most large files are in the store already.
	if err := copyAndSum(ctx, io.Discard, file, entry); err != nil {
		return err
	}
	if s.dir == "" {
		return nil
	}
	info, err := os.Stat(filepath.Join(s.dir, largeFileName(entry.Sum)))
	if err != nil || info.Size() != entry.Size {
		if err := s.copyIn(ctx, entry, file); err != nil {
			return err
		}
	}
	entry.Pack = largeFileName(entry.Sum)
	return nil
}

func largeFileName(sum Sum) string { return "file-" + hex.EncodeToString(sum[:]) }

// ObjectPrefix begins the names of the store's hard links to git's objects.
const ObjectPrefix = "object-"

// linkObject stores one of git's objects as a hard link, if it can. Git never rewrites an
// object, so a link is as good as a copy. The file is not read, and its Sum is made up.
func (s *Store) linkObject(entry *Entry, file *os.File) (linked bool) {
	if s.dir == "" {
		return false
	}
	name := ObjectPrefix + strings.ToLower(rand.Text())
	if err := os.Link(file.Name(), filepath.Join(s.dir, name)); err != nil {
		return false
	}
	sum := sha256.Sum256([]byte(name))
	entry.Blob = Blob{Sum: Sum(sum[:]), Pack: name}
	return true
}

// copyIn copies a file into the store. It sums the file again, since that may have just changed.
func (s *Store) copyIn(ctx context.Context, entry *Entry, file *os.File) error {
	kept, err := os.CreateTemp(s.dir, "new-")
	if err != nil {
		return err
	}
	defer os.Remove(kept.Name())
	err = copyAndSum(ctx, kept, file, entry)
	if err := errors.Join(err, kept.Close()); err != nil {
		return err
	}
	return os.Rename(kept.Name(), filepath.Join(s.dir, largeFileName(entry.Sum)))
}

// copyAndSum copies up to entry.Size bytes of file to w, and gives entry their size and sum.
func copyAndSum(ctx context.Context, w io.Writer, file *os.File, entry *Entry) (err error) {
	hash := sha256.New()
	content := fsutil.Interruptible(ctx, io.NewSectionReader(file, 0, entry.Size))
	entry.Size, err = io.Copy(io.MultiWriter(hash, w), content)
	entry.Blob = Blob{Sum: Sum(hash.Sum(nil))}
	return err
}

// CopyTo writes the content of entry, and fails if it is not what was kept.
func (s *Store) CopyTo(w io.Writer, entry Entry) error {
	if entry.Pack == "" {
		return errNotKept
	}
	pack, err := os.Open(filepath.Join(s.dir, filepath.Base(entry.Pack)))
	if err != nil {
		return err
	}
	defer pack.Close()
	hash := sha256.New()
	section := io.NewSectionReader(pack, entry.Offset, entry.Size)
	// Given a limit, Copy makes a buffer no larger than the file.
	size, err := io.Copy(io.MultiWriter(w, hash), io.LimitReader(section, entry.Size))
	if err != nil {
		return err
	}
	hasSum := Sum(hash.Sum(nil)) == entry.Sum || strings.HasPrefix(entry.Pack, ObjectPrefix)
	if size != entry.Size || !hasSum {
		return fmt.Errorf("the copy in %s is damaged", pack.Name())
	}
	return nil
}

// Read returns the content of entry.
func (s *Store) Read(entry Entry) ([]byte, error) {
	var content bytes.Buffer
	err := s.CopyTo(&content, entry)
	return content.Bytes(), err
}
