package change

import "testing"

func TestAPassMayNotHideFailures(t *testing.T) {
	now := Outcome{Passed: true, Tests: &Counts{Passed: 30, Failed: 1}}
	for name, c := range map[string]struct {
		before Outcome
		want   bool
	}{
		"the suite did not compile":       {Outcome{}, true},
		"it stopped at its first failure": {Outcome{Tests: &Counts{Passed: 2, Failed: 1}}, true},
		"it was green":                    {Outcome{Passed: true, Tests: &Counts{Passed: 30}}, true},
		"the check allows that failure":   {now, false},
	} {
		if got := hidesFailures(c.before, now); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
