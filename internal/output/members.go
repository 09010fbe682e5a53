package output

import (
	"bytes"
	"encoding/json"
	"strconv"

	"agentctl/pkg/x/jsontext"
)

// These append a member of an object. Their key includes its punctuation.

func appendField(dst []byte, key, value string) []byte {
	return jsontext.AppendInertString(append(dst, key...), value)
}

func appendOptional(dst []byte, key, value string) []byte {
	if value == "" {
		return dst
	}
	return appendField(dst, key, value)
}

func appendNullable(dst []byte, key, value string) []byte {
	if value == "" {
		return appendNull(dst, key)
	}
	return appendField(dst, key, value)
}

func appendNull(dst []byte, key string) []byte { return append(append(dst, key...), "null"...) }

func appendInt[Int int | int64](dst []byte, key string, value Int) []byte {
	return strconv.AppendInt(append(dst, key...), int64(value), 10)
}

func appendList[Item any](dst []byte, key string, items []Item, appendItem func([]byte, Item) []byte) []byte {
	if items == nil {
		return appendNull(dst, key)
	}
	dst = append(append(dst, key...), '[')
	for i, item := range items {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendItem(dst, item)
	}
	return append(dst, ']')
}

// appendRaw appends null for a value that is not JSON.
func appendRaw(dst []byte, key string, value []byte) []byte {
	var compact bytes.Buffer
	if json.Compact(&compact, value) != nil {
		return appendNull(dst, key)
	}
	return jsontext.AppendInert(append(dst, key...), compact.String())
}
