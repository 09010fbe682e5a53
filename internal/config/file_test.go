package config

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"
)

func loadText(t *testing.T, text string) (Settings, error) {
	s, _, err := load(t, "-c", writeConfig(t, text))
	return s, err
}

func TestBadFilesAreRefusedInPlainWords(t *testing.T) {
	doubling := "a0: &a0 []\n"
	for i := range 40 {
		doubling += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for text, want := range map[string]string{
		"system:\n - &a " + strings.Repeat("x", 1<<20) + "\n" + strings.Repeat(" - *a\n", 3000): "over the limit",
		doubling:                                "over the limit",
		"system: &a [*a]":                       "line 1: this is nested too deeply",
		strings.Repeat("model: a\n", 3000):      `line 2: the key "model" is already defined at line 1`,
		"param: {a: .inf}":                      "JSON has no value .inf",
		"commands: [{name: [a]}]":               "line 1: expected text, not a list",
		"commands: [{pass-env: {a: b}}]":        "line 1: expected a list, not a map",
		"commands: [{read-only: 7}]":            "line 1: expected true or false, not a number",
		"providers:\n- name: a\n  headers: [b]": "line 3: expected a map, not a list",
	} {
		if _, err := loadText(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %.200v, want %s", text, err, want)
		}
	}
}

func FuzzJSONMeansWhatItSays(f *testing.F) {
	f.Add("{\n\t\"system\": \"a\\/b \\ud83d\\ude00 \\\" \\\\\u0085\u007f\"\n}")
	f.Add(`[{"a":null},-1.5,true,"null"]`)
	f.Fuzz(func(t *testing.T, text string) {
		node, err := parseDocument([]byte(text))
		var want, got any
		if node == nil || err != nil || !utf8.ValidString(text) || json.Unmarshal([]byte(text), &want) != nil {
			return
		}
		converted, err := toJSON(node)
		if err != nil || json.Unmarshal(converted, &got) != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %s, %v", converted, err)
		}
	})
}

func TestJSONEscapes(t *testing.T) {
	s, err := loadText(t, "{\n\t\"system\":\t\"a\\/b \\ud83d\\ude00\"\n}")
	if err != nil || !reflect.DeepEqual(s.Prompt.System, []string{"a/b 😀"}) {
		t.Errorf("got %q, %v", s.Prompt.System, err)
	}
}
