//go:build unix

package change_test

import (
	"testing"

	"agentctl/pkg/change"
	"agentctl/pkg/workspace"
)

// The file "printed" stands for the code under test: the check shows it, and fails if it has a failure.
func TestOtherTestsDoNotMakeUpForOneThatIsGone(t *testing.T) {
	const (
		suite = `printf "test('adds', f)\ntest('divides', f)\n" >a.test.js; `
		red   = suite + `printf '# adds\nok 1\n# divides\nnot ok 2 wrong\n# pass 1\n# fail 1\n' >printed`
		crash = suite + `printf 'not ok 1 - a.test.js\n# pass 5\n# fail 1\n' >printed`
		// As pytest reports it.
		unloaded = `echo 'def test_a(n): pass' >test_a.py; printf '%s\n' '_ ERROR collecting test_a.py _' \
			"ImportError while importing test module 'test_a.py'." '1 skipped, 1 error in 0.1s' 'not ok' >printed`

		padded = `printf '# adds\n# other\n# pass 9\n' >printed`
	)
	for name, c := range map[string]struct{ before, work, unprotect, refusal string }{
		"a fix":                    {before: red, work: `printf '# adds\n# divides\n# pass 2\n' >printed`},
		"a padded count":           {before: red, work: padded, refusal: "did not run and pass divides"},
		"beside a new test":        {before: red, work: padded + "; touch b.test.js", refusal: "did not run and pass divides"},
		"a weakened test":          {before: red, work: `echo '# pass 2' >weak.test.js`, refusal: "the check fails in divides"},
		"a rename that is allowed": {before: red, work: padded + `; echo "test('other', f)" >a.test.js`, unprotect: "a.test.js"},
		"a file that now loads":    {before: crash, work: `echo '# pass 7' >printed`},
		"only one of its tests":    {before: crash, work: `echo '# pass 6' >printed`, refusal: "at least 7 must"},
		"no new skip":              {before: unloaded, work: `echo '3 passed, 1 skipped in 0.1s' >printed`},
		"a deselected test":        {before: unloaded, work: `echo '1 skipped, 1 deselected in 0.1s' >printed`},
		"a test that is gone":      {before: unloaded, work: `echo '1 skipped in 0.1s' >printed`, refusal: "at least 1 must"},
		"a skip of one case":       {before: unloaded, work: `echo '2 passed, 2 skipped in 0.1s' >printed`, refusal: "at least 3 must"},
	} {
		t.Run(name, func(t *testing.T) {
			var options workspace.Options
			if c.unprotect != "" {
				options.Unprotect = []string{c.unprotect}
			}
			w, s := repository(t, options), system{T: t}
			sh(t, w.Dir(), c.before)
			tests := s.command("tape() { cat weak.test.js 2>/dev/null && return; cat printed; ! grep -q 'not ok' printed; }; tape")
			work := s.begin(w, change.Options{Checks: []change.Check{tests}}, c.work)
			wantError(t, work.Deliver(t.Context()), c.refusal)
		})
	}
}
