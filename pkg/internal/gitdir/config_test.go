package gitdir

import "testing"

// FuzzHarmless holds that what Harmless keeps is plain, and that it keeps all of that again.
func FuzzHarmless(f *testing.F) {
	f.Add("[core]\n\tbare = false\n\tpager = evil\n[remote \"o\"]\n\turl = u\n[branch \"b\"]\n\tremote = o\n")
	f.Fuzz(func(t *testing.T, config string) {
		kept := Harmless(config)
		if _, plain := parse(kept); !plain || Harmless(kept) != kept || dangerousPart(kept, true) != "" {
			t.Errorf("%q became %q", config, kept)
		}
	})
}
