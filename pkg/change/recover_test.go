//go:build unix

package change_test

import (
	"testing"

	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
)

func TestAKilledChangeHasItsIgnoredFiles(t *testing.T) {
	for name, d := range map[string]delivery{
		"an edit":            {work: "echo run | tee deps/lib deps/other", keep: "deps/lib", show: "cat deps/lib; ls deps", want: "run large lib"},
		"a removal":          {work: "rm deps/lib", keep: "deps/lib", show: "ls deps", want: "large"},
		"a folder":           {work: "rm deps/lib; touch deps/new", keep: "deps", show: "ls deps", want: "large new"},
		"an edit of another": {work: "echo run >deps/lib", keep: "deps/lib", meanwhile: "sleep 0.05; echo mine >deps/lib", refusal: "deps/lib", show: "cat deps/lib", want: "mine"},
	} {
		onEachSystem(t, name, func(s system) {
			state := s.TempDir()
			w := repository(s.T, workspace.Options{StateDir: state})
			c := s.begin(w, change.Options{ID: "killed"}, d.work)
			private, err := c.Checkout(s.Context())
			must(s, err)
			private.Keep(workspace.Path{Named: d.keep, Real: d.keep})
			// A kill leaves the copy with its owner.
			sh(s, historyOf(state, w), "cp copies/*0/owner owner")
			must(s, c.Close())
			sh(s, historyOf(state, w), "mv owner copies/*0")
			sh(s, w.Dir(), d.meanwhile)

			kept, err := change.Open(s.Context(), w, "killed")
			must(s, err)
			defer kept.Close()
			wantError(s.T, kept.Deliver(s.Context()), d.refusal)
			want(s.T, "afterwards", sh(s, w.Dir(), d.show), d.want)
		})
	}
}
