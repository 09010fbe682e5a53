package mirror

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"os"
	"sort"

	"agentctl/pkg/internal/tree"
)

// A manifest says what was copied. It has the paths of each folder in order, so that a
// folder is compared in one pass. Losing it costs only a new copy, so one that is
// damaged or of another form counts as empty.
type manifest map[string][]copied

// A copied records one path as it was in the original, and as it was written to the copy.
type copied struct {
	path   string
	source tree.Entry
	copy   tree.Stamp
	// embedsOriginal marks a program that holds the original's path, which cannot be rewritten there.
	embedsOriginal bool
	// namesOriginal marks a tracked file that holds that path, and was left as it is.
	namesOriginal bool
}

// find returns nil for a path that was not copied.
func (m manifest) find(name string) *copied {
	return findCopied(m[folderOf(name)], name)
}

func findCopied(sorted []copied, name string) *copied {
	i := sort.Search(len(sorted), func(i int) bool { return sorted[i].path >= name })
	if i == len(sorted) || sorted[i].path != name {
		return nil
	}
	return &sorted[i]
}

// all yields every path that was copied.
func (m manifest) all(yield func(*copied) bool) {
	for _, paths := range m {
		for i := range paths {
			if !yield(&paths[i]) {
				return
			}
		}
	}
}

const manifestHeader = "agentctl-mirror 3\n"

func (m manifest) save(path string) error {
	count := 0
	for _, paths := range m {
		count += len(paths)
	}
	const usualSize = 160
	data := append(make([]byte, 0, usualSize*count), manifestHeader...)
	data = binary.AppendVarint(data, int64(len(m)))
	for folder, paths := range m {
		data = appendText(data, folder)
		data = binary.AppendVarint(data, int64(len(paths)))
		for i := range paths {
			data = appendCopied(data, &paths[i])
		}
	}
	data = binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
	return os.WriteFile(path, data, 0o600)
}

func appendCopied(data []byte, c *copied) []byte {
	data = appendText(data, c.path)
	data = appendText(data, string(c.source.Sum[:]))
	data = appendText(data, c.source.Pack)
	numbers := [...]int64{
		int64(c.source.Class), int64(c.source.Mode), c.source.Offset, bit(c.embedsOriginal), bit(c.namesOriginal),
	}
	for _, number := range numbers {
		data = binary.AppendVarint(data, number)
	}
	data = appendStamp(data, c.source.Stamp)
	return appendStamp(data, c.copy)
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
		folder := d.text()
		paths := make([]copied, d.count())
		for i := range paths {
			paths[i] = d.copied()
		}
		m[folder] = paths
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
	c.copy = d.stamp()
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
