package secret

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unsafe"
)

// Stdin is the name of input that comes from no file.
const Stdin = "-"

// A Vault holds the secrets that were taken out of one task's input, to put them back
// in its answer. It holds no others, so an answer cannot bring out what a tool has seen.
// It is not safe for concurrent use.
type Vault struct {
	masker *Masker
	taken  map[string]bool   // masks that mean something else already
	masks  map[string]string // by secret
	plain  map[string]string // secrets by mask
	inJSON map[string]string // the same, as a JSON string spells them
	files  map[string]View   // that held secrets, by their paths in the Masker's folder

	restored map[string]bool   // the masks that Restore has replaced
	hider    *strings.Replacer // nil when it is out of date
}

// NewVault returns an empty Vault, whose masks are the ones that m gives.
func (m *Masker) NewVault() *Vault {
	return &Vault{
		masker:   m,
		taken:    map[string]bool{},
		masks:    map[string]string{},
		plain:    map[string]string{},
		inJSON:   map[string]string{},
		files:    map[string]View{},
		restored: map[string]bool{},
	}
}

// Avoid keeps v from giving a second meaning to the masks in text.
func (v *Vault) Avoid(text string) {
	for _, mask := range Masks(text) {
		v.taken[mask] = true
	}
}

// Take returns text, the content of the file at name or of [Stdin], with its secrets masked.
func (v *Vault) Take(name, text string) string {
	name = path.Clean(filepath.ToSlash(cmp.Or(name, Stdin)))
	if v.masker.reveals(name) {
		return text
	}
	view := View{masker: v.masker, dotenv: IsDotenv(name), isSecret: assignment.isSecretAnywhere}
	if isSettings(name) && !isExample(name) {
		view.isSecret = assignment.isSecretSetting
	}
	raw := unsafe.Slice(unsafe.StringData(text), len(text)) // it is only read, and may be 32 MiB
	spans, _ := view.find(raw, 0, false)
	if len(spans) == 0 {
		return text
	}
	v.Avoid(text)
	if inside, ok := v.masker.pathOf(name); ok {
		v.files[inside] = view
	}
	var masked strings.Builder
	masked.Grow(len(text) + len(text)/8)
	from := 0
	for _, found := range spans {
		masked.WriteString(text[from:found.start])
		masked.WriteString(v.keep(raw, found))
		from = found.end
	}
	masked.WriteString(text[from:])
	return replaceSecrets(masked.String(), v.plain) // a password may stand elsewhere without its name
}

// TakeField returns the mask of a value whose name marks it as a secret, or else the value.
func (v *Vault) TakeField(name, value string) string {
	a := assignment{name: strings.ReplaceAll(strings.TrimSpace(name), " ", "_"), value: value, quoted: true}
	if !a.isSecretAnywhere() || isCursor(a.name) || v.masker.reveals(Stdin) {
		return value
	}
	return v.keep([]byte(value), a.span())
}

// keep stores a secret of text, and returns its mask.
func (v *Vault) keep(text []byte, found span) string {
	secret := string(text[found.start:found.end])
	if mask, ok := v.masks[secret]; ok {
		return mask
	}
	mask := v.masker.maskOf([]byte(secret), found.kind)
	for v.taken[mask] || strings.HasSuffix(mask, ":0]") {
		mask = v.masker.newMask(secret, found.kind)
	}
	v.masks[secret] = mask
	v.plain[mask] = secret
	v.inJSON[mask] = secret
	if !isInQuotes(text, found.start) || !json.Valid([]byte(`"`+secret+`"`)) {
		if bytes.HasSuffix(text[:found.start], []byte("'")) {
			secret = strings.ReplaceAll(secret, "''", "'")
		}
		quoted, _ := json.Marshal(secret) // a string always encodes
		v.inJSON[mask] = string(quoted[1 : len(quoted)-1])
	}
	return mask
}

// isInQuotes reports whether the last double quote before an offset of a line opens a string.
func isInQuotes(text []byte, at int) bool {
	line := text[max(0, at-maxSecretLength):at]
	line = line[bytes.LastIndexByte(line, '\n')+1:]
	return (bytes.Count(line, []byte(`"`))-bytes.Count(line, []byte(`\"`)))%2 == 1
}

// Mask hides the secrets that v holds in a text that may quote a restored answer.
func (v *Vault) Mask(text string) string {
	if hider := v.Hider(); hider != nil {
		text = hider.Replace(text)
	}
	text = replaceSecrets(text, v.plain)
	return replaceSecrets(text, v.inJSON)
}

// Hider returns a Replacer that turns the secrets that Restore has put in back into their masks.
// It returns nil if Restore has put in none, or if v is nil.
func (v *Vault) Hider() *strings.Replacer {
	if v == nil || len(v.restored) == 0 {
		return nil
	}
	if v.hider != nil {
		return v.hider
	}
	masks := map[string]string{} // by what they replace
	for mask, secret := range v.plain {
		if couldOccurByChance(secret) && !v.restored[mask] {
			continue // the model may have written the word itself
		}
		masks[mask] = mask // which stays whole, even if a secret is spelled like its kind
		masks[secret] = mask
		masks[v.inJSON[mask]] = mask
	}
	var pairs []string
	for _, text := range slices.SortedFunc(maps.Keys(masks), func(a, b string) int { return len(b) - len(a) }) {
		pairs = append(pairs, text, masks[text])
	}
	v.hider = strings.NewReplacer(pairs...)
	return v.hider
}

// IsEmpty reports whether the input had no secret.
func (v *Vault) IsEmpty() bool { return len(v.plain) == 0 }

// Holds reports whether v has the secret that mask stands for.
func (v *Vault) Holds(mask string) bool { return v.plain[mask] != "" }

// HoldsKindOf reports whether v has a secret of the same kind as that of mask.
func (v *Vault) HoldsKindOf(mask string) bool {
	for held := range v.plain {
		if kindIn(held) == kindIn(mask) {
			return true
		}
	}
	return false
}

func kindIn(mask string) string {
	kind, _, _ := strings.Cut(mask[len(maskStart):], ":")
	return kind
}

// replaceSecrets replaces the values of secrets, in text, by their keys, which are masks.
// It takes the longest first, since one secret may begin with another.
func replaceSecrets(text string, secrets map[string]string) string {
	longestFirst := func(a, b string) int { return len(secrets[b]) - len(secrets[a]) }
	var pairs []string
	var patterns []pattern
	for _, mask := range slices.SortedFunc(maps.Keys(secrets), longestFirst) {
		if !couldOccurByChance(secrets[mask]) {
			pairs = append(pairs, secrets[mask], mask)
			patterns = append(patterns, pattern{anchor: secrets[mask]})
		}
	}
	// An index shows ten times as fast as a Replacer that there is nothing to replace.
	if pairs == nil || len(newIndex(patterns).findAll([]byte(text))) == 0 {
		return text
	}
	// A mask stays whole, even if a secret is spelled like its kind.
	for _, mask := range Masks(text) {
		pairs = append(pairs, mask, mask)
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// Restore puts the secrets that v holds in place of their masks. With inJSON it escapes them.
func (v *Vault) Restore(text string, inJSON bool) string {
	if len(v.plain) == 0 {
		return text
	}
	secrets := v.plain
	if inJSON {
		secrets = v.inJSON
	}
	parts := strings.SplitAfter(text, "]")
	for i, part := range parts {
		mask, start := maskAtEnd(part)
		if !v.Holds(mask) {
			continue
		}
		parts[i] = part[:start] + secrets[mask]
		if !v.restored[mask] && couldOccurByChance(v.plain[mask]) {
			v.hider = nil
		}
		v.restored[mask] = true
	}
	return strings.Join(parts, "")
}

// Settled returns how much of text, which goes on, can be restored: all but the start of a mask.
func (v *Vault) Settled(text string) int {
	if len(v.plain) == 0 {
		return len(text)
	}
	return openMask(text)
}
