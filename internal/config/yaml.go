package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A lineError places a mistake in a config file.
type lineError struct {
	line int
	err  error
}

func (e *lineError) Error() string { return fmt.Sprintf("line %d: %v", e.line, e.err) }

// atLine adds the line of node to err, unless err is nil or has a line already.
func atLine(node *yaml.Node, err error) error {
	if err == nil || errors.As(err, new(*lineError)) {
		return err
	}
	if mismatch, ok := errors.AsType[*yaml.TypeError](err); ok {
		return plainMismatch(mismatch.Errors[0])
	}
	return &lineError{node.Line, err}
}

// plainMismatch rewords "line 3: cannot unmarshal !!seq into string", which speaks of Go's types.
func plainMismatch(message string) error {
	var line int
	var tag string
	_, _ = fmt.Sscanf(message, "line %d: cannot unmarshal !!%s", &line, &tag) // a miss gives the defaults below
	found := cmp.Or(map[string]string{"seq": "a list", "map": "a map", "int": "a number", "float": "a number"}[tag], "text")
	wanted := "a map"
	switch goType := message[strings.LastIndex(message, " ")+1:]; {
	case goType == "string":
		wanted = "text"
	case goType == "bool":
		wanted = "true or false"
	case strings.HasPrefix(goType, "[]"):
		wanted = "a list"
	case strings.HasPrefix(goType, "int"), strings.HasPrefix(goType, "float"):
		wanted = "a number"
	}
	return &lineError{line, fmt.Errorf("expected %s, not %s; correct it", wanted, found)}
}

// eachEntry visits the entries of a map that have a value. Unless known is nil,
// it refuses other keys. It returns the first error, but visits all it can.
func eachEntry(node *yaml.Node, known []string, visit func(key string, value *yaml.Node) error) (first error) {
	if node.Kind != yaml.MappingNode {
		return atLine(node, errors.New("expected `key: value` pairs"))
	}
	for i := 0; i < len(node.Content); i += 2 {
		key, value := node.Content[i], resolveAlias(node.Content[i+1])
		var err error
		if key.ShortTag() == "!!merge" {
			err = errors.New("the merge key << is not supported; write the entries out")
		} else if known != nil {
			err = OneOf("key", key.Value, known)
		}
		if err == nil && (known == nil || !isNull(value)) {
			err = visit(key.Value, value)
		}
		if first == nil {
			first = atLine(key, err)
		}
	}
	return first
}

// eachItem visits the items of a list, up to the first error.
func eachItem(node *yaml.Node, visit func(item *yaml.Node) error) error {
	if node.Kind != yaml.SequenceNode {
		return atLine(node, errors.New("expected a list; start each item with `- `"))
	}
	for _, item := range node.Content {
		if err := visit(resolveAlias(item)); err != nil {
			return atLine(item, err)
		}
	}
	return nil
}

func isNull(node *yaml.Node) bool { return node.ShortTag() == "!!null" }

func resolveAlias(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// toJSON converts YAML, keeping the order of keys and the digits of numbers.
func toJSON(node *yaml.Node) (json.RawMessage, error) {
	var parts []string
	add := func(prefix string, item *yaml.Node) error {
		data, err := toJSON(item)
		parts = append(parts, prefix+string(data))
		return err
	}
	switch tag := node.ShortTag(); {
	case node.Kind == yaml.MappingNode:
		err := eachEntry(node, nil, func(key string, value *yaml.Node) error {
			name, _ := json.Marshal(key) // a string always encodes
			return add(string(name)+":", value)
		})
		return []byte("{" + strings.Join(parts, ",") + "}"), err
	case node.Kind == yaml.SequenceNode:
		err := eachItem(node, func(item *yaml.Node) error { return add("", item) })
		return []byte("[" + strings.Join(parts, ",") + "]"), err
	case tag == "!!str" || tag == "!!timestamp":
		return json.Marshal(node.Value)
	case json.Valid([]byte(node.Value)):
		return []byte(node.Value), nil
	}
	var scalar any
	decodeErr := node.Decode(&scalar)
	data, encodeErr := json.Marshal(scalar)
	if decodeErr != nil || encodeErr != nil {
		return nil, fmt.Errorf("JSON has no value %.40s; put quotes around it if it is text", node.Value)
	}
	return data, nil
}
