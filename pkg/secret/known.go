package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

// minSecretLength is the length of the shortest value that is masked wherever it stands.
const minSecretLength = 8

// A setting is a variable, a header or an entry of a file.
type setting struct{ name, value string }

// knownPatterns returns the secrets in settings, in each spelling that programs print.
func knownPatterns(settings map[setting]bool) (patterns []pattern) {
	byName := func(a, b setting) int { return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.value, b.value)) }
	seen := map[string]bool{}
	for _, s := range slices.SortedFunc(maps.Keys(settings), byName) {
		for _, value := range secretsOf(s) {
			if couldOccurByChance(value) {
				continue
			}
			for _, spelling := range spellings(value) {
				if !seen[spelling] {
					seen[spelling] = true
					patterns = append(patterns, pattern{anchor: spelling, kind: kindOf(s.name)})
				}
			}
		}
	}
	return patterns
}

// secretsOf returns the value if it is secret, and the parts of it that are.
func secretsOf(s setting) (secrets []string) {
	value := strings.TrimSpace(s.value)
	for _, part := range formsIn([]byte(value)) {
		decoded, _ := url.PathUnescape(part)
		secrets = append(secrets, part, decoded, basicPassword(part))
	}
	// Connection strings, queries and lists of headers hold settings of their own.
	for field := range strings.FieldsFuncSeq(value, oneOf(";,&? \n")) {
		if name, inner, _ := strings.Cut(field, "="); holdsSecret(name) {
			secrets = append(secrets, inner)
		}
	}
	if !IsName(s.name) || isLocation(value) {
		return secrets
	}
	if !holdsSecret(s.name) && isPlain(value) { // such as AUTH_METHOD=oauth
		return secrets
	}
	scheme, credential, hasScheme := strings.Cut(value, " ")
	if hasScheme && slices.Contains([]string{"bearer", "basic", "token"}, strings.ToLower(scheme)) {
		value = credential
	}
	secrets = append(secrets, randomParts(value)...)
	return append(secrets, value)
}

// randomParts returns the long random stretches of value, since programs print a key's
// lines, or a token without its prefix.
func randomParts(value string) (parts []string) {
	for _, extra := range []string{"", "+/"} {
		for rest := []byte(strings.ReplaceAll(value, `\n`, "\n")); len(rest) > 0; {
			part := rest[:runLength(rest, extra, len(rest))]
			hasBothCases := count(part, isUpper) > 0 && count(part, isLower) > 0
			if len(part) >= 20 && hasBothCases && looksRandom(part) {
				parts = append(parts, string(part))
			}
			rest = rest[min(len(part)+1, len(rest)):]
		}
	}
	return parts
}

// spellings returns value as it is, in JSON, in a URL and in base64.
func spellings(value string) []string {
	quoted, _ := json.Marshal(value) // a string always encodes
	inJSON := string(quoted[1 : len(quoted)-1])
	all := []string{
		value,
		inJSON,
		strings.NewReplacer(`\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(inJSON), // JSON from other encoders than Go's
		strings.ReplaceAll(inJSON, "/", `\/`),
		url.QueryEscape(value),
		strings.ReplaceAll(value, "'", `'\''`), // in a shell's quotes
	}
	// What precedes a value shifts its base64, and shares its first and last characters.
	for shift := range 3 {
		if whole := value[shift:]; len(whole) >= 12 {
			all = append(all, base64.StdEncoding.EncodeToString([]byte(whole[:len(whole)/3*3])))
		}
	}
	return all
}

// holdsSecret is IsName without the names that only say where or what a secret is.
func holdsSecret(name string) bool {
	words := strings.FieldsFunc(strings.ToUpper(name), func(r rune) bool { return !unicode.IsLetter(r) })
	if !IsName(name) || len(words) == 0 {
		return false
	}
	switch words[len(words)-1] {
	case "URL", "URI", "HOST", "ENDPOINT", "DOMAIN", "IP", "PORT", "PATH", "FILE", "DIR", "SOCK", "NAME", "USER", "USERNAME",
		"ID", "TYPE", "METHOD", "PROVIDER", "ALGORITHM", "ISSUER", "AUDIENCE", "REGION", "EXPIRY", "TTL", "ENABLED":
		return false
	}
	return true
}

// couldOccurByChance reports whether value is too short or too common to be masked everywhere.
func couldOccurByChance(value string) bool {
	isNumber := strings.Trim(value, "0123456789") == ""
	isOneWord := !strings.ContainsAny(value, "-_. ")
	switch {
	case len(value) < minSecretLength:
		return true
	case isNumber:
		return len(value) < 10
	case isOneWord:
		return len(value) < 16 && isWords(value)
	}
	return len(value) < 12 && isWords(value)
}

// isWords reports whether text is only words as people write them.
func isWords(text string) bool {
	return !strings.ContainsAny(text, "0123456789") && isPlain(text) && runLength([]byte(text), "-_.' ", len(text)) == len(text)
}

// isPlain reports whether text is made of words, small numbers and short names like s3.
func isPlain(text string) bool {
	for word := range strings.FieldsFuncSeq(text, oneOf("-_.,:/' ")) {
		if !isPlainWord([]byte(word)) {
			return false
		}
	}
	return true
}

func isPlainWord(word []byte) bool {
	switch {
	case len(word) <= 3:
		return true
	case count(word, isDigit) == len(word):
		return len(word) <= 5
	}
	isLowerCase := count(word[1:], isLower) == len(word)-1 && !isDigit(word[0]) // but for its first letter
	isUpperCase := count(word, isUpper) == len(word)
	return len(word) < 16 && (isLowerCase || isUpperCase)
}

// isLocation reports whether value is a path or a URL that holds no credential.
func isLocation(value string) bool {
	if isPath(value) {
		return true
	}
	hasShape := strings.Contains(value, "://") || matchesAny(value, strings.HasPrefix, "/", "./", "../", "~/")
	if !hasShape || Appears(value) || strings.ContainsAny(value, " \n") {
		return false
	}
	return !slices.ContainsFunc(strings.FieldsFunc(value, oneOf("/.:?&=")), func(part string) bool {
		return len(part) >= 12 && !isPlain(part)
	})
}

// kindOf turns DEPLOY_TOKEN into deploy-token.
func kindOf(name string) string {
	isSeparator := func(r rune) bool { return r > '~' || !isAlphanumeric(byte(r)) }
	words := strings.FieldsFunc(strings.ToLower(name), isSeparator)
	kind := strings.Join(words, "-")
	return cmp.Or(strings.Trim(kind[max(0, len(kind)-40):], "-"), "value")
}
