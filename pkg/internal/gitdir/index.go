package gitdir

import (
	"bytes"
	"crypto"
	_ "crypto/sha1" // for Entry.Hash
	_ "crypto/sha256"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"

	"agentctl/pkg/internal/fsutil"
)

// An Entry is what git's index records of a tracked file.
type Entry struct {
	Name                     string
	Changed, Modified, Inode uint32 // the times are in seconds
	// Recent says that the file is as new as the index, so git does not trust its times.
	Recent bool
	Hash   crypto.Hash
	Object []byte // the hash of its content, as a blob
}

// Index returns as much as it can read of the index of the checkout at top.
func Index(top string) []Entry {
	own, _ := Locate(top)
	root, err := os.OpenRoot(own)
	if err != nil {
		return nil
	}
	defer root.Close()
	file, info, err := fsutil.OpenRegular(root, "index")
	if err != nil {
		return nil
	}
	defer file.Close()
	const maxSize = 256 << 20
	data, _ := io.ReadAll(io.LimitReader(file, maxSize))
	hash := crypto.SHA1
	settings, _ := parse(read(filepath.Join(Of(top), "config")))
	if slices.Contains(settings, setting{"extensions", "", "objectformat", "sha256"}) {
		hash = crypto.SHA256
	}
	return parseIndex(data, hash, uint32(info.ModTime().Unix()))
}

// parseIndex follows gitformat-index(5), and stops at the first malformed entry.
func parseIndex(data []byte, hash crypto.Hash, written uint32) (entries []Entry) {
	const (
		headerSize   = 12
		statSize     = 40
		extendedFlag = 0x40
	)
	if len(data) < headerSize || string(data[:4]) != "DIRC" {
		return nil
	}
	number := func(at int) uint32 { return binary.BigEndian.Uint32(data[at:]) }
	version := number(4)
	count := number(8)
	flagsAt := statSize + hash.Size()
	lastName := ""
	for data = data[headerSize:]; count > 0 && len(data) > flagsAt+4; count-- {
		nameAt := flagsAt + 2
		if data[flagsAt]&extendedFlag != 0 {
			nameAt += 2
		}
		shared := 0
		if version == 4 { // each name begins with how much of the last name to drop
			dropped, size := readOffset(data[nameAt:])
			nameAt += size
			shared = len(lastName) - dropped
		}
		length := bytes.IndexByte(data[nameAt:], 0)
		if length < 0 || shared < 0 || shared+length > maxName {
			break
		}
		lastName = lastName[:shared] + string(data[nameAt:nameAt+length])
		entries = append(entries, Entry{
			Name:     lastName,
			Changed:  number(0),
			Modified: number(8),
			Inode:    number(20),
			Recent:   number(8) >= written,
			Hash:     hash,
			Object:   data[statSize:flagsAt],
		})
		end := nameAt + length + 1
		if version != 4 { // entries are padded to eight bytes
			end = (end + 7) &^ 7
		}
		data = data[min(end, len(data)):]
	}
	return entries
}

const maxName = 4096

// readOffset reads a number in git's variable-length encoding. It gives up once that passes maxName.
func readOffset(data []byte) (value, size int) {
	value = -1
	for _, b := range data {
		value = (value+1)<<7 | int(b&0x7f)
		size++
		if b < 0x80 || value >= maxName {
			break
		}
	}
	return value, size
}
