package process

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"sync"
)

// ErrChanged is why a command is not run when one of its Pins has changed.
var ErrChanged = errors.New("has changed since the run began")

// Pins are the files that a command names, as they were when it was pinned.
type Pins struct {
	// Original, for a command in a private copy, has its pins in the folder that was copied.
	Original *Pins
	// Indirect, if set, returns the path of a changed file that the command runs without
	// naming it, such as a Makefile, or else "".
	Indirect func() string

	table   *pinTable
	files   []*pinnedFile
	checked []*pinnedFile // all but those that the command only redirects to
}

// A pinTable is shared by a Runner's commands, as several may write one log.
type pinTable struct {
	sync.Mutex
	files map[string]*pinnedFile
}

type pinnedFile struct {
	path        string
	isFixed     bool // true for code; a data file may change while a command that names it runs
	users       int  // how many commands that name it are running
	fingerprint fingerprint
}

// Pin fingerprints the program in args and every file that an argument names or
// could come to name. If args run a shell line, as those of ShellArgs do, its
// words count. Call it before the model acts, and set Command.Pins.
func (r *Runner) Pin(args []string) *Pins { return r.PinIn(r.Dir, args) }

// PinIn is Pin for a command that runs in dir.
func (r *Runner) PinIn(dir string, args []string) *Pins {
	table := &r.pinned
	table.Lock()
	defer table.Unlock()
	if table.files == nil {
		table.files = map[string]*pinnedFile{}
	}
	pins := &Pins{table: table}
	for _, named := range namedFiles(dir, args) {
		file := table.files[named.path]
		if file == nil {
			file = &pinnedFile{path: named.path, fingerprint: takeFingerprint(named.path)}
			table.files[named.path] = file
		}
		file.isFixed = file.isFixed || named.role == asCode || file.fingerprint.mode&0o111 != 0
		pins.files = append(pins.files, file)
		if named.role != asOutput {
			pins.checked = append(pins.checked, file)
		}
	}
	return pins
}

// checkCode fails if code that p's command runs has changed.
func (p *Pins) checkCode() error {
	if err := p.checkFixed(); err != nil {
		return err
	}
	if p.Indirect == nil {
		return nil
	}
	if path := p.Indirect(); path != "" {
		return fmt.Errorf("%s %w, so the command that would run it outside the sandbox was not run; "+
			"restore the file, or have that command call its programs directly", path, ErrChanged)
	}
	return nil
}

// checkFixed fails if code that p names has changed.
func (p *Pins) checkFixed() error {
	p.table.Lock()
	defer p.table.Unlock()
	for _, file := range p.checked {
		if file.isFixed && takeFingerprint(file.path) != file.fingerprint {
			return file.changed()
		}
	}
	return nil
}

func (f *pinnedFile) changed() error {
	return fmt.Errorf("%s %w, so the command that names it was not run; restore the file", f.path, ErrChanged)
}

// acquire fails if a pinned file has changed. Otherwise it counts the command as a user of its files, until release.
func (p *Pins) acquire() error {
	if p.Original != nil {
		if err := p.Original.checkCode(); err != nil {
			return err
		}
	}
	if err := p.checkCode(); err != nil {
		return err
	}
	p.table.Lock()
	defer p.table.Unlock()
	for _, file := range p.checked {
		if !file.isFixed && file.users == 0 && takeFingerprint(file.path) != file.fingerprint {
			return file.changed()
		}
	}
	for _, file := range p.files {
		// A command that only redirects to a file must not hide an earlier change.
		if file.users == 0 && !slices.Contains(p.checked, file) && takeFingerprint(file.path) != file.fingerprint {
			file.isFixed = true
		}
		file.users++
	}
	return nil
}

// release accepts what the command wrote to its own files, as `tee log` does.
func (p *Pins) release() {
	p.table.Lock()
	defer p.table.Unlock()
	for _, file := range p.files {
		file.users--
		if file.users == 0 && !file.isFixed {
			file.fingerprint = takeFingerprint(file.path)
		}
	}
}

// A fingerprint is zero for a folder, or where there is no file.
type fingerprint struct {
	mode    fs.FileMode
	size    int64
	sum     [sha256.Size]byte // of a small file
	changed int64             // of any other
}

func takeFingerprint(path string) fingerprint {
	const maxHashed = 64 << 10
	info, err := os.Stat(path)
	if err != nil || info.IsDir() {
		return fingerprint{}
	}
	if info.Mode().IsRegular() && info.Size() <= maxHashed {
		if content, err := os.ReadFile(path); err == nil {
			return fingerprint{mode: info.Mode(), size: info.Size(), sum: sha256.Sum256(content)}
		}
	}
	return fingerprint{mode: info.Mode(), size: info.Size(), changed: changeTime(path, info)}
}
