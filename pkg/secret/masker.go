package secret

import (
	"bytes"
	"fmt"
	"hash/maphash"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"agentctl/pkg/internal/fsutil"
	"agentctl/pkg/internal/glob"
	"agentctl/pkg/x/option"
)

// maxNumbered bounds memory. Later secrets share the number 0.
const maxNumbered = 1 << 16

// Options add to what a Masker finds out for itself.
type Options struct {
	// Variables hold secrets, whatever their names and values look like.
	Variables []string
	// Reveal holds globs of the files whose secrets are shown, from the top of the folder.
	// [Stdin] among them stands for input that comes from no file.
	Reveal []string
}

// Check returns an error if o holds a glob that is not one.
func (o Options) Check() error {
	for _, pattern := range o.Reveal {
		if err := glob.Check(pattern); err != nil {
			return fmt.Errorf("%s: %w", option.Reveal, err)
		}
	}
	return nil
}

// A Masker replaces secrets with masks such as [secret:github-token:1]. It knows
// the forms of tokens and private keys, and the values in the environment and in its
// folder's .env files, untracked settings and git settings. It reads nothing before it has text to mask,
// and is safe for concurrent use.
type Masker struct {
	origin  string // the folder, or the one that it is a copy of
	options Options

	mu       sync.Mutex
	settings map[setting]bool // whose values may be secret
	search   search
	folder   *folder // nil until it is read
	index    *index  // nil when it is out of date
	// late holds the values that settings files have gained since the folder was first read.
	// The model may have made them up, so they are masked but not Known.
	late map[setting]bool
	// vaults are those that are shared. Their values are masked but not Known either.
	vaults []*Vault

	seed    maphash.Seed
	masks   map[uint64]string // by the hash of what they stand for
	numbers map[string]int    // the last of each kind
}

// NewMasker returns a Masker for work in dir, which may be "".
func NewMasker(dir string, options Options) *Masker {
	return &Masker{origin: dir, options: options, search: search{dir: dir, reveal: options.Reveal}}
}

// For returns a Masker for a copy of m's folder, which starts with what m has learned.
func (m *Masker) For(dir string) *Masker {
	m.mu.Lock()
	defer m.mu.Unlock()
	copied := NewMasker(dir, m.options)
	copied.origin = m.origin
	copied.settings = maps.Clone(m.settings)
	return copied
}

// Learn masks value from now on, if its name or its form marks it as a secret. It
// does nothing on a nil Masker.
func (m *Masker) Learn(name, value string) {
	if m == nil || len(value) < minSecretLength {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.learn(setting{name, value})
}

// LearnFrom masks from now on the values that are secret in the folder of other, as that is now.
func (m *Masker) LearnFrom(other *Masker) {
	other.Refresh()
	if other == m {
		return
	}
	other.load()
	other.mu.Lock()
	settings := slices.Concat(slices.Collect(maps.Keys(other.settings)), slices.Collect(maps.Keys(other.late)))
	other.mu.Unlock()

	m.mu.Lock()
	defer m.mu.Unlock()
	for _, s := range settings {
		m.learn(s)
	}
}

func (m *Masker) learn(s setting) {
	if m.settings == nil {
		m.settings = map[setting]bool{}
	}
	if !m.settings[s] {
		m.settings[s] = true
		m.index = nil
	}
}

// Refresh makes m read its folder again if the files that hold secrets have changed.
func (m *Masker) Refresh() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.folder != nil && m.folder.changed(&m.search) {
		m.folder = nil
	}
}

// load returns what m knows now.
func (m *Masker) load() (*index, *folder) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.folder == nil {
		m.folder = readFolder(&m.search, m.origin)
		for _, s := range slices.Concat(secretVariables(m.options.Variables), m.folder.settings) {
			m.learn(s) // and a value stays secret after its file has gone
		}
		m.learnUntracked(m.folder.untracked)
	}
	if m.index == nil {
		m.index = newIndex(slices.Concat(forms(), knownPatterns(m.settings), knownPatterns(m.late), m.sharedPatterns()))
	}
	return m.index, m.folder
}

// learnUntracked learns the values of the first reading as known, and later ones as late.
func (m *Masker) learnUntracked(settings []setting) {
	if m.late == nil {
		m.late = map[setting]bool{}
		for _, s := range settings {
			m.learn(s)
		}
	}
	for _, s := range settings {
		if !m.settings[s] && !m.late[s] {
			m.late[s] = true
			m.index = nil
		}
	}
}

func (m *Masker) isUntrackedSettings(name string) bool {
	_, folder := m.load()
	return folder.withSecrets[name]
}

// reveals reports whether Options.Reveal names a file, by a path from anywhere.
func (m *Masker) reveals(name string) bool {
	if isRevealed(m.options.Reveal, name) || slices.Contains(m.options.Reveal, name) {
		return true
	}
	inside, ok := m.pathOf(name)
	return ok && isRevealed(m.options.Reveal, inside)
}

// pathOf returns the path in m's folder of a file that is named from anywhere.
func (m *Masker) pathOf(name string) (inside string, ok bool) {
	file, _ := filepath.Abs(name) // which is "" on an error, and so below nothing
	inside, ok = fsutil.Below(m.origin, file)
	return filepath.ToSlash(inside), ok && name != Stdin && m.origin != ""
}

// Mask returns text with its secrets masked, and without colours.
func (m *Masker) Mask(text string) string {
	if !strings.Contains(text, "\x1b[") {
		return View{masker: m}.Mask(text)
	}
	var masked strings.Builder
	w := m.Printed(&masked)
	_, _ = io.WriteString(w, text) // a Builder takes everything
	_ = w.Close()
	return masked.String()
}

// Writer masks what is written to it on the way to w, wherever the writes divide
// it. It holds back only what may be the start of a secret, until Close.
func (m *Masker) Writer(w io.Writer) io.WriteCloser { return &writer{view: View{masker: m}, to: w} }

// Known returns the kinds of the known values that text holds. Forms alone do not count.
func (m *Masker) Known(text string) (kinds []string) {
	s := scan{index: m.knownIndex(), text: []byte(text), noForms: true}
	s.run(0)
	for _, found := range s.spans {
		if !slices.Contains(kinds, found.kind) {
			kinds = append(kinds, found.kind)
		}
	}
	return kinds
}

func (m *Masker) knownIndex() *index {
	x, _ := m.load()
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.late)+len(m.vaults) == 0 {
		return x
	}
	return newIndex(knownPatterns(m.settings))
}

// appendMask appends the mask of secret and the secret's line ends, so that later lines keep their numbers.
func (m *Masker) appendMask(dst, secret []byte, kind string) []byte {
	dst = append(dst, m.maskOf(secret, kind)...)
	for line := range bytes.Lines(secret) {
		dst = append(dst, line[len(bytes.TrimRight(line, "\r\n")):]...)
	}
	return dst
}

// maskOf returns the mask of secret, which stays the same for the life of m.
func (m *Masker) maskOf(secret []byte, kind string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.masks == nil {
		m.seed = maphash.MakeSeed()
		m.masks = map[uint64]string{}
		m.numbers = map[string]int{}
	}
	hash := maphash.Bytes(m.seed, secret)
	if mask, ok := m.masks[hash]; ok {
		return mask
	}
	if len(m.masks) == maxNumbered {
		return maskStart + kind + ":0]"
	}
	m.masks[hash] = m.nextMask(kind)
	return m.masks[hash]
}

// newMask gives secret a mask that stands for nothing yet, in place of the one from maskOf.
func (m *Masker) newMask(secret, kind string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	mask := m.nextMask(kind)
	if hash := maphash.String(m.seed, secret); m.masks[hash] != "" {
		m.masks[hash] = mask
	}
	return mask
}

func (m *Masker) nextMask(kind string) string {
	m.numbers[kind]++
	return fmt.Sprintf("%s%s:%d]", maskStart, kind, m.numbers[kind])
}
