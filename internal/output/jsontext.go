package output

import (
	"bytes"
	"encoding/json"
	"strconv"
	"unicode"
	"unicode/utf8"
)

// These append a member of an object. Their key includes its punctuation.

func appendField(dst []byte, key, value string) []byte {
	return AppendString(append(dst, key...), value)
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
	return appendInertJSON(append(dst, key...), compact.Bytes())
}

// AppendString appends value as a JSON string, in the manner of AppendEvent.
func AppendString(dst []byte, value string) []byte {
	dst = append(dst, '"')
	for {
		plain := 0
		for plain < len(value) && isPlain(value[plain]) && value[plain] != '"' && value[plain] != '\\' {
			plain++
		}
		dst = append(dst, value[:plain]...)
		if plain == len(value) {
			return append(dst, '"')
		}
		r, size := utf8.DecodeRuneInString(value[plain:])
		switch r {
		case '"', '\\':
			dst = append(dst, '\\', byte(r))
		case '\b':
			dst = append(dst, `\b`...)
		case '\t':
			dst = append(dst, `\t`...)
		case '\n':
			dst = append(dst, `\n`...)
		case '\f':
			dst = append(dst, `\f`...)
		case '\r':
			dst = append(dst, `\r`...)
		default:
			dst = appendInertRune(dst, r)
		}
		value = value[plain+size:]
	}
}

// appendInertJSON appends compact JSON. All that it escapes can only stand in a
// string, so it need not parse.
func appendInertJSON(dst, text []byte) []byte {
	for {
		plain := 0
		for plain < len(text) && isPlain(text[plain]) {
			plain++
		}
		dst = append(dst, text[:plain]...)
		if plain == len(text) {
			return dst
		}
		r, size := utf8.DecodeRune(text[plain:])
		dst, text = appendInertRune(dst, r), text[plain+size:]
	}
}

func isPlain(c byte) bool { return ' ' <= c && c <= '~' && c != '[' }

func appendInertRune(dst []byte, r rune) []byte {
	if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' || r == utf8.RuneError || r == '[' && endsInMarker(dst) {
		const hex = "0123456789abcdef"
		return append(dst, '\\', 'u', hex[r>>12], hex[r>>8&15], hex[r>>4&15], hex[r&15])
	}
	return utf8.AppendRune(dst, r)
}
