package secret

import (
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
)

const maskStart = "[secret:"

// A View is one file as a model may see it. Its lines keep their numbers.
type View struct {
	masker    *Masker // nil shows everything
	dotenv    bool
	withForms func() bool
	// isSecret, if set, picks values by their names.
	isSecret func(assignment) bool
}

// File returns the view of the file at name, a path with slashes in m's folder. An
// untracked .env shows its names and its harmless values, and other untracked settings all
// but the values under telling names. Tracked tests and fixtures show the tokens that are
// not known to be real. tracked is called only if it matters.
func (m *Masker) File(name string, tracked func() bool) View {
	attached, isAttached := m.sharedView(name)
	switch {
	case isRevealed(m.options.Reveal, name):
		return View{}
	case isAttached && (IsDotenv(name) || isSettings(name)):
		return attached
	case IsDotenv(name):
		return View{masker: m, dotenv: !tracked()}
	case isSettings(name) && m.isUntrackedSettings(name):
		return View{masker: m, isSecret: assignment.isSecretSetting}
	case mayHoldFakeSecrets(name):
		return View{masker: m, withForms: sync.OnceValue(func() bool { return !tracked() })}
	}
	return View{masker: m}
}

// mayHoldFakeSecrets reports whether name is that of a test or a fixture, whose tokens and keys are
// usually made up. It does not ask package testfiles, where a new row would then unmask more files.
func mayHoldFakeSecrets(name string) bool {
	for word := range strings.FieldsFuncSeq(name, oneOf("/._-")) {
		switch strings.ToLower(word) {
		case "test", "tests", "testdata", "testing", "conftest", "spec", "specs", "fixture", "fixtures", "snapshots", "mocks", "cassettes":
			return true
		}
	}
	return matchesAny(strings.TrimSuffix(name, path.Ext(name)), strings.HasSuffix, "Test", "Tests")
}

// Mask returns the file's text as it is shown.
func (v View) Mask(text string) string {
	if v.masker == nil || text == "" {
		return text
	}
	raw := []byte(text)
	spans, _ := v.find(raw, 0, false)
	if len(spans) == 0 {
		return text
	}
	return string(v.appendMasked(nil, raw, 0, spans))
}

// Reader is Mask for a file of any size.
func (v View) Reader(file io.Reader) io.Reader {
	if v.masker == nil {
		return file
	}
	r := &reader{from: file}
	r.masker.view, r.masker.to = v, &r.ready
	return r
}

// Restore returns edited, a changed form of what was shown of original, with
// original's secrets back in place of their masks. Any other mask is an error: saving
// it would lose a secret, and filling it in would copy one to another file.
func (v View) Restore(edited, original string) (string, error) {
	if !strings.Contains(edited, maskStart) {
		return edited, nil
	}
	var pairs []string
	raw := []byte(original)
	spans, _ := v.find(raw, 0, false)
	for _, found := range spans {
		secret := raw[found.start:found.end]
		mask := v.masker.maskOf(secret, found.kind)
		if strings.HasSuffix(mask, ":0]") || strings.Contains(original, mask) {
			continue // the mask stands for several things
		}
		shown := string(v.masker.appendMask(nil, secret, found.kind))
		for _, spelling := range []string{shown, strings.ReplaceAll(shown, "\r", ""), mask} {
			pairs = append(pairs, spelling, string(secret))
		}
	}
	restored := strings.NewReplacer(pairs...).Replace(edited)
	if err := v.checkMasksLeft(restored, original, len(spans) > 0); err != nil {
		return "", err
	}
	return restored, nil
}

// checkMasksLeft refuses a mask in restored that may have been meant as a secret. A text may
// speak of masks, as documentation does, if none can be mistaken for a real one.
func (v View) checkMasksLeft(restored, original string, hasSecrets bool) error {
	before := masksIn(original)
	for mask, n := range masksIn(restored) {
		isReal := v.masker != nil && v.masker.gave(mask)
		var mayBeSecret bool
		if before[mask] == 0 {
			mayBeSecret = isReal || hasSecrets
		} else {
			mayBeSecret = isReal && hasSecrets && n > before[mask]
		}
		if mayBeSecret {
			return fmt.Errorf("%s stands for a secret that is hidden from you, and cannot be saved here; "+
				"keep the file's own masks as they are shown, and refer to other secrets by name", mask)
		}
	}
	return nil
}

// masksIn counts each mask in text. Unlike [Masks], it knows only their exact spelling.
func masksIn(text string) map[string]int {
	masks := map[string]int{}
	for _, rest := range strings.Split(text, maskStart)[1:] {
		if label, _, ok := strings.Cut(rest, "]"); ok && runLength([]byte(label), "-:", probeLength) == len(label) {
			masks[maskStart+label+"]"]++
		}
	}
	return masks
}

// HasMask reports whether text holds a mask that m has put in place of a secret.
func (m *Masker) HasMask(text string) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(masksIn(text))), m.gave)
}

// gave reports whether m has put mask in place of a secret.
func (m *Masker) gave(mask string) bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	var number int
	kind, rest, _ := strings.Cut(mask[len(maskStart):], ":")
	_, err := fmt.Sscanf(rest, "%d]", &number)
	return err == nil && number <= m.numbers[kind] && m.numbers[kind] > 0
}

// find returns the secrets of text after from, and how far they are settled.
func (v View) find(text []byte, from int, more bool) (spans []span, settled int) {
	readsNames := v.dotenv || v.isSecret != nil
	switch {
	case v.masker == nil:
		return nil, len(text)
	case readsNames && more && len(text) < maxFileSize:
		return nil, from // a value may run over many lines, and needs its name
	}
	x, folder := v.masker.load()
	s := scan{index: x, text: text, more: more, withForms: v.withForms}
	settled = s.run(from)
	s.spans = slices.DeleteFunc(s.spans, func(found span) bool { return folder.revealed[string(text[found.start:found.end])] })
	var named []span
	switch {
	case v.dotenv:
		named = dotenvSecrets(text[:settled], from)
	case v.isSecret != nil:
		named = spansOf(text[:settled], from, v.isSecret)
	}
	if len(named) > 0 {
		all := slices.Concat(s.spans, named)
		slices.SortStableFunc(all, func(a, b span) int { return a.start - b.start })
		s.spans = nil
		for _, found := range all {
			s.add(found)
		}
	}
	return s.spans, settled
}

func (v View) appendMasked(dst, text []byte, from int, spans []span) []byte {
	for _, found := range spans {
		dst = append(dst, text[from:found.start]...)
		dst = v.masker.appendMask(dst, text[found.start:found.end], found.kind)
		from = found.end
	}
	return append(dst, text[from:]...)
}
