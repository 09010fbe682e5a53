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
	if settings, _ := parse(read(filepath.Join(Of(top), "config"))); slices.Contains(settings, setting{"extensions", "", "objectformat", "sha256"}) {
		hash = crypto.SHA256
	}
	return parseIndex(data, hash, uint32(info.ModTime().Unix()))
}

// parseIndex follows gitformat-index(5), and stops at what is malformed.
func parseIndex(data []byte, hash crypto.Hash, written uint32) (entries []Entry) {
	const headerSize, statSize, extended, maxName = 12, 40, 0x40, 4096
	if len(data) < headerSize || string(data[:4]) != "DIRC" {
		return nil
	}
	number := func(at int) uint32 { return binary.BigEndian.Uint32(data[at:]) }
	version, count, flagsAt := number(4), number(8), statSize+hash.Size()
	var e Entry
	for data = data[headerSize:]; count > 0 && len(data) > flagsAt+4; count-- {
		nameAt, shared := flagsAt+2, 0
		if data[flagsAt]&extended != 0 {
			nameAt += 2
		}
		if version == 4 { // it says how much of the last name to drop
			dropped := -1
			for more := true; more && nameAt < len(data) && dropped < maxName; nameAt++ {
				dropped, more = (dropped+1)<<7|int(data[nameAt]&0x7f), data[nameAt] >= 0x80
			}
			shared = len(e.Name) - dropped
		}
		length := bytes.IndexByte(data[nameAt:], 0)
		if length < 0 || shared < 0 || shared+length > maxName {
			break
		}
		e = Entry{Name: e.Name[:shared] + string(data[nameAt:nameAt+length]), Changed: number(0), Modified: number(8), Inode: number(20),
			Recent: number(8) >= written, Hash: hash, Object: data[statSize:flagsAt]}
		end := nameAt + length + 1
		if version != 4 {
			end = (end + 7) &^ 7
		}
		entries, data = append(entries, e), data[min(end, len(data)):]
	}
	return entries
}
