package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"

	"go.yaml.in/yaml/v3"
)

// What a config file may hold, with each alias written out.
const (
	maxFileBytes = 4 << 20
	maxValues    = 50_000
	maxDepth     = 200
)

var errTooLarge = errors.New("it is over the limit of 4 MiB or 50,000 values, with aliases written out; " +
	"move long text into a system-file")

// parseDocument returns the top node of a config file, or nil if it is empty.
func parseDocument(text []byte) (*yaml.Node, error) {
	if len(text) > maxFileBytes {
		return nil, errTooLarge
	}
	if json.Valid(text) {
		text = jsonAsYAML(text)
	}
	var document, second yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(text))
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("%w; correct the YAML", err)
	}
	err = decoder.Decode(&second)
	isAlone := errors.Is(err, io.EOF) || err == nil && isNull(second.Content[0])
	if !isAlone {
		return nil, errors.New("it holds more than one YAML document; remove the --- between them")
	}
	top := document.Content[0]
	if isNull(top) {
		return nil, nil
	}
	return top, new(documentSize).add(top, 0)
}

// jsonAsYAML rewrites the two features of JSON that the YAML reader refuses: some
// escapes, such as \/ and surrogate pairs, and tabs. Lines keep their numbers.
func jsonAsYAML(valid []byte) (converted []byte) {
	for {
		start := bytes.IndexByte(valid, '"')
		if start < 0 {
			return append(converted, bytes.ReplaceAll(valid, []byte("\t"), nil)...)
		}
		end := start + 1
		for ; valid[end] != '"'; end++ {
			if valid[end] == '\\' {
				end++
			}
		}
		var text string
		_ = json.Unmarshal(valid[start:end+1], &text) // it is valid
		converted = append(converted, bytes.ReplaceAll(valid[:start], []byte("\t"), nil)...)
		converted = strconv.AppendQuote(converted, text)
		valid = valid[end+1:]
	}
}

// A documentSize is the size of a document with each alias written out.
type documentSize struct{ bytes, values int }

// add counts node and all below it. It refuses repeated keys, and aliases that loop or multiply.
func (size *documentSize) add(node *yaml.Node, depth int) error {
	node = resolveAlias(node)
	size.bytes += len(node.Value)
	size.values++
	if size.bytes > maxFileBytes || size.values > maxValues {
		return errTooLarge
	}
	if depth > maxDepth {
		return atLine(node, errors.New("this is nested too deeply, or an alias contains itself; write it out"))
	}
	lineOf := map[string]int{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if line, repeated := lineOf[child.Value]; repeated {
				return atLine(child, fmt.Errorf("the key %.80q is already defined at line %d; keep one", child.Value, line))
			}
			lineOf[child.Value] = child.Line
		}
		if err := size.add(child, depth+1); err != nil {
			return err
		}
	}
	return nil
}
