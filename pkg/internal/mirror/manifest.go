package mirror

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path"
	"sort"

	"agentctl/pkg/internal/tree"
)

// A manifest says what was copied. It has the paths of each folder in order, so that a
// folder is compared in one pass. Losing it costs only a new copy, so one that is
// damaged or of another form counts as empty.
type manifest map[string]copiedFolder

// A copiedFolder records the paths of one folder.
type copiedFolder struct {
	paths []copied
	// made is the folder as it was left in the copy. It has an item for each of paths.
	made tree.Reading
}

// A copied records one path as it was in the original.
type copied struct {
	path   string
	source tree.Entry
	// embedsOriginal marks a program that holds the original's path, which cannot be rewritten there.
	embedsOriginal bool
	// namesOriginal marks a tracked file that holds that path, and was left as it is.
	namesOriginal bool
}

// find returns nil for a path that was not copied.
func (m manifest) find(name string) *copied {
	was, _ := m[folderOf(name)].find(name)
	return was
}

// find returns a path and what was made of it, or else nil twice.
func (f copiedFolder) find(name string) (*copied, *tree.Item) {
	i := sort.Search(len(f.paths), func(i int) bool { return f.paths[i].path >= name })
	if i == len(f.paths) || f.paths[i].path != name {
		return nil, nil
	}
	return &f.paths[i], &f.made.Items[i]
}

// restamp takes a file of the copy, as it is now, for what was made of the original.
func (m manifest) restamp(top *os.Root, name string) {
	_, made := m[folderOf(name)].find(name)
	made.Stamp = tree.StampAt(top, name)
}

// all yields every path that was copied.
func (m manifest) all(yield func(*copied) bool) {
	for _, folder := range m {
		for i := range folder.paths {
			if !yield(&folder.paths[i]) {
				return
			}
		}
	}
}

const manifestHeader = "agentctl-mirror 4\n"

func (m manifest) save(path string) error {
	count := 0
	for _, folder := range m {
		count += len(folder.paths)
	}
	const usualSize = 140
	data := append(make([]byte, 0, usualSize*count), manifestHeader...)
	data = binary.AppendVarint(data, int64(len(m)))
	for name, folder := range m {
		data = appendText(data, name)
		data = appendStamp(data, folder.made.Stamp)
		data = binary.AppendVarint(data, int64(len(folder.paths)))
		for i, made := range folder.made.Items {
			data = appendCopied(data, &folder.paths[i])
			data = binary.AppendVarint(data, int64(made.Mode))
			data = appendStamp(data, made.Stamp)
		}
	}
	data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	return overwrite(path, data)
}

// overwrite is os.WriteFile, but keeps the file's blocks, which takes a third of the time.
func overwrite(path string, data []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(data)
	if err == nil {
		err = file.Truncate(int64(len(data)))
	}
	return errors.Join(err, file.Close())
}

func appendCopied(data []byte, c *copied) []byte {
	data = appendText(data, c.path)
	data = appendText(data, string(bytes.TrimRight(c.source.Sum[:], "\x00"))) // most ignored files have none
	data = appendText(data, c.source.Pack)
	numbers := [...]int64{
		int64(c.source.Class), int64(c.source.Mode), c.source.Offset, bit(c.embedsOriginal), bit(c.namesOriginal),
	}
	for _, number := range numbers {
		data = binary.AppendVarint(data, number)
	}
	return appendStamp(data, c.source.Stamp)
}

func bit(set bool) int64 {
	if set {
		return 1
	}
	return 0
}

func appendText(data []byte, text string) []byte {
	return append(binary.AppendVarint(data, int64(len(text))), text...)
}

func appendStamp(data []byte, s tree.Stamp) []byte {
	for _, number := range [...]int64{s.Size, s.Modified, s.Changed, int64(s.Inode)} {
		data = binary.AppendVarint(data, number)
	}
	return data
}

func loadManifest(path string) manifest {
	data, _ := os.ReadFile(path)
	end := len(data) - crc32.Size
	if end < 0 || crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return manifest{}
	}
	body, hasHeader := bytes.CutPrefix(data[:end], []byte(manifestHeader))
	if !hasHeader {
		return manifest{}
	}
	return decodeManifest(body)
}

// decodeManifest reads what lies between the header and the checksum.
func decodeManifest(body []byte) manifest {
	d := decoder{data: body, shared: string(body)}
	folders := d.count()
	m := make(manifest, folders)
	for range folders {
		name := d.text()
		m[name] = d.folder()
	}
	if d.damaged {
		return manifest{}
	}
	return m
}

// A decoder reads the body of a manifest from left to right.
type decoder struct {
	data    []byte
	shared  string // data again, so that a text is a slice of it and no new allocation
	at      int
	damaged bool
}

func (d *decoder) number() int64 {
	number, length := binary.Varint(d.data[d.at:])
	if length <= 0 {
		d.damaged = true
		return 0
	}
	d.at += length
	return number
}

// count reads the length of a text or a list, which cannot be more than the bytes that are left.
func (d *decoder) count() int {
	count := d.number()
	if count < 0 || count > int64(len(d.data)-d.at) {
		d.damaged = true
		return 0
	}
	return int(count)
}

func (d *decoder) text() string {
	length := d.count()
	d.at += length
	return d.shared[d.at-length : d.at]
}

func (d *decoder) folder() (f copiedFolder) {
	f.made.Stamp = d.stamp()
	f.paths = make([]copied, d.count())
	f.made.Items = make([]tree.Item, len(f.paths))
	for i := range f.paths {
		f.paths[i] = d.copied()
		_, name := path.Split(f.paths[i].path)
		f.made.Items[i] = tree.Item{Name: name, Mode: fs.FileMode(d.number()), Stamp: d.stamp()}
	}
	return f
}

func (d *decoder) copied() (c copied) {
	c.path = d.text()
	copy(c.source.Sum[:], d.text())
	c.source.Pack = d.text()
	c.source.Class = tree.Class(d.number())
	c.source.Mode = fs.FileMode(d.number())
	c.source.Offset = d.number()
	c.embedsOriginal = d.number() == 1
	c.namesOriginal = d.number() == 1
	c.source.Stamp = d.stamp()
	return c
}

func (d *decoder) stamp() tree.Stamp {
	return tree.Stamp{Size: d.number(), Modified: d.number(), Changed: d.number(), Inode: uint64(d.number())}
}

// Packs returns the names of the store's files that the copy in dir relies on.
func Packs(dir string) map[string]bool {
	packs := map[string]bool{}
	for c := range loadManifest(manifestPath(dir)).all {
		packs[c.source.Pack] = true
	}
	return packs
}
