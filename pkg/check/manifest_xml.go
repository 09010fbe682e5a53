package check

import (
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

// xmlEntries returns the texts and the attributes of a document.
func xmlEntries(text string) (all []string, err error) {
	decoder := xml.NewDecoder(strings.NewReader(strings.ToValidUTF8(text, "?")))
	decoder.Strict = false
	decoder.CharsetReader = func(_ string, input io.Reader) (io.Reader, error) { return input, nil }
	keys := []string{""}
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return all, nil
		} else if err != nil {
			return all, err
		}
		key := keys[len(keys)-1]
		switch token := token.(type) {
		case xml.StartElement:
			key = joinKey(key, token.Name.Local)
			keys = append(keys, key)
			for _, attribute := range token.Attr {
				all = append(all, joinKey(key, attribute.Name.Local)+"="+attribute.Value)
			}
		case xml.EndElement:
			keys = keys[:len(keys)-1]
		case xml.CharData:
			if value := strings.TrimSpace(string(token)); value != "" {
				all = append(all, key+"="+value)
			}
		}
	}
}

// pomEntries leaves out versions, which are dependencies even where they are a plugin's.
func pomEntries(text string) (kept []string, err error) {
	all, err := xmlEntries(text)
	for _, entry := range all {
		key, _, _ := strings.Cut(entry, "=")
		if !strings.HasSuffix(strings.ToLower(key), "version") {
			kept = append(kept, entry)
		}
	}
	return kept, err
}

// msbuildEntries returns what can select or replace tests, under the key "build".
func msbuildEntries(text string) (kept []string, err error) {
	const (
		selecting globs = "*Test* *.Target.* *.Import.* *.Compile.Remove *DefaultCompileItems *DefaultItemExcludes *RunSettings* *.Condition"
		free      globs = "*Version *.Package* *.ProjectReference.*"
	)
	all, err := xmlEntries(text)
	for _, entry := range all {
		key, _, _ := strings.Cut(entry, "=")
		if selecting.Match(key) && !free.Match(key) {
			kept = append(kept, "build="+entry)
		}
	}
	return kept, err
}
