package mirror

import (
	"encoding/binary"
	"hash/crc32"
	"io/fs"
	"os"

	"agentctl/pkg/internal/tree"
)

// A manifest says what was copied. Losing it costs only a new copy, so one that is
// damaged or of another form counts as empty.
type manifest map[string]copied

// A copied path is remembered as it was on both sides.
type copied struct {
	source tree.Entry
	copy   tree.Stamp
	// pinned marks a program that holds the original's path, which cannot be rewritten there.
	pinned bool
	// namesOriginal marks a tracked file that holds that path, and was left as it is.
	namesOriginal bool
}

const manifestHeader = "agentctl-mirror 2\n"

func (m manifest) save(path string) error {
	data := append(make([]byte, 0, 160*len(m)), manifestHeader...)
	data = binary.AppendVarint(data, int64(len(m)))
	for name, c := range m {
		data = appendText(data, name)
		data = appendText(data, string(c.source.Sum[:]))
		data = appendText(data, c.source.Pack)
		for _, number := range [...]int64{int64(c.source.Class), int64(c.source.Mode), c.source.Offset, bit(c.pinned), bit(c.namesOriginal)} {
			data = binary.AppendVarint(data, number)
		}
		data = appendStamp(data, c.source.Stamp)
		data = appendStamp(data, c.copy)
	}
	return os.WriteFile(path, binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data)), 0o600)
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
	if end < len(manifestHeader) || string(data[:len(manifestHeader)]) != manifestHeader {
		return manifest{}
	}
	if crc32.ChecksumIEEE(data[:end]) != binary.BigEndian.Uint32(data[end:]) {
		return manifest{}
	}
	d := decoder{data: data, whole: string(data), at: len(manifestHeader)}
	count := d.number()
	m := make(manifest, count)
	for range count {
		var c copied
		name := d.text()
		copy(c.source.Sum[:], d.text())
		c.source.Pack = d.text()
		c.source.Class = tree.Class(d.number())
		c.source.Mode = fs.FileMode(d.number())
		c.source.Offset = d.number()
		c.pinned = d.number() == 1
		c.namesOriginal = d.number() == 1
		c.source.Stamp = d.stamp()
		c.copy = d.stamp()
		m[name] = c
	}
	return m
}

// A decoder reads a manifest whose checksum is right.
type decoder struct {
	data  []byte
	whole string // the same, for texts to share
	at    int
}

func (d *decoder) number() int64 {
	number, length := binary.Varint(d.data[d.at:])
	d.at += length
	return number
}

func (d *decoder) text() string {
	length := int(d.number())
	d.at += length
	return d.whole[d.at-length : d.at]
}

func (d *decoder) stamp() tree.Stamp {
	return tree.Stamp{Size: d.number(), Modified: d.number(), Changed: d.number(), Inode: uint64(d.number())}
}

// Packs returns the names of the store's files that the copy in dir relies on.
func Packs(dir string) map[string]bool {
	packs := map[string]bool{}
	for _, c := range loadManifest(manifestPath(dir)) {
		packs[c.source.Pack] = true
	}
	return packs
}
