package grep_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"agentctl/pkg/tools/internal/grep"
)

func compareWithRegexp(t *testing.T, expression, text string) {
	t.Helper()
	pattern, err := grep.Compile(expression)
	reference, referenceErr := regexp.Compile(expression)
	if (err == nil) != (referenceErr == nil) {
		t.Fatalf("Compile(%q) = %v, but regexp says %v", expression, err, referenceErr)
	}
	if err != nil {
		return
	}
	var got, want []string
	number := 0
	for line := range strings.Lines(text) {
		number++
		if line = strings.TrimSuffix(strings.TrimSuffix(line, "\n"), "\r"); reference.MatchString(line) {
			want = append(want, fmt.Sprint(number, ":", line))
		}
	}
	err = pattern.Matcher().Search(t.Context(), strings.NewReader(text), func(number int, line []byte, _ int) bool {
		got = append(got, fmt.Sprint(number, ":", string(line)))
		return true
	})
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("%q: %v\n%.2000s", expression, err, diff)
	}
}

func FuzzAgreesWithRegexp(f *testing.F) {
	const text = "func Main() {\r\n\n\tTODO: ſession K 12-345\nnaïve \xff end\nlast"
	for _, expression := range []string{
		`Main`, `(?i)todo`, `(?i)SESSION k`, `^$`, `\{$`, `\bend\b`, `\Bast`, `\d{2}-\d+`, `func|last`, `(?i:todo)|end|Main`, `last|`, `na.ve`, `(?i)NAÏVE`,
		`\x{FFFD}`, `\s`, `x*`, `(?s)\{.*TODO`, `\{\n`, `\Alast\z`, `[^\x00-\x{10FFFF}]`, `(`, `(?i:main)\(\) \{`,
	} {
		f.Add(expression, text)
	}
	f.Fuzz(compareWithRegexp)
}

func TestManyBlocksLongLinesAndManyStates(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var text strings.Builder
	for i := range 200_000 {
		text.WriteByte("ab"[random.IntN(2)])
		if i < 100_000 && random.IntN(60) == 0 {
			text.WriteString("\n")
		}
	}
	for _, expression := range []string{`aaaaaaaaaaaa`, `(?i)BBBBBBBBBBBB`, `a[ab]{14}$`} {
		compareWithRegexp(t, expression, text.String())
	}
}
