package history

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"agentctl/pkg/internal/tree"
)

func TestExpire(t *testing.T) {
	const day, size = 24 * time.Hour, 1 << 20
	for name, test := range map[string]struct {
		limits Limits
		inUse  bool
		want   string
	}{
		"nothing":        {limits: Limits{30 * day, 10 * size}, want: "a b b c"},
		"by age":         {limits: Limits{15 * day, 10 * size}, want: "b b c"},
		"a group as one": {limits: Limits{8 * day, 10 * size}, want: "b b c"},
		"by size":        {limits: Limits{30 * day, 2 * size}, want: "c"},
		"not the last":   {limits: Limits{30 * day, 1}, want: "c"},
		"all":            {limits: Limits{time.Hour, 10 * size}},
		"not in use":     {limits: Limits{time.Hour, 1}, inUse: true, want: "a b b c"},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(err error) {
				if t.Helper(); err != nil {
					t.Fatal(err)
				}
			}
			state := t.TempDir()
			open := func() *History {
				h, err := Open(t.Context(), state, "workspace")
				check(err)
				return h
			}
			for i, age := range []time.Duration{20, 10, 5, 1} {
				h, entry := open(), tree.Entry{Class: tree.Plain}
				check(h.Put(&entry, []byte(strings.Repeat(string(rune('0'+i)), size))))
				name := time.Now().Add(-age * day).UTC().Format(nameTime)
				check(h.Save(&Record{Group: "abbc"[i : i+1], name: name, Contents: Contents{Files: []tree.Change{{Path: "f", Old: entry}}}}))
				check(h.Close())
			}
			if test.inUse {
				defer open().Close()
			}
			Expire(state, test.limits)

			h := open()
			defer h.Close()
			records, err := h.Records()
			check(err)
			var left []string
			for _, record := range records {
				check(h.Load(record))
				_, err := h.Read(record.Files[0].Old)
				check(err)
				left = append(left, record.Key())
			}
			packs, _ := os.ReadDir(filepath.Join(h.dir, "content"))
			if got := strings.Join(left, " "); got != test.want || len(packs) != 2*len(left) { // each has its index
				t.Errorf("%q and %d files of packs are left, want %q", got, len(packs), test.want)
			}
		})
	}
}
