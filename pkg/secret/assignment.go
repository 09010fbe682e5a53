package secret

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"
)

// isSettings reports whether name is that of a file of settings other than a .env.
func isSettings(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(path.Base(name)), "~")
	if slices.Contains([]string{".bak", ".backup", ".old", ".orig", ".save"}, path.Ext(name)) {
		name = strings.TrimSuffix(name, path.Ext(name))
	}
	return matchesAny(name, strings.HasSuffix, ".yaml", ".yml", ".json", ".jsonc", ".json5", ".toml", ".ini", ".cfg", ".cnf", ".conf",
		".config", ".properties", ".tfvars", ".tfstate", ".hcl", ".xml", ".xcconfig", ".terraformrc", ".yarnrc", ".s3cfg",
		"credentials", "secrets", "kubeconfig", "settings.py", "secrets.py", "config.php", "secret.exs")
}

// withoutExample turns terraform.tfvars.example into terraform.tfvars.
func withoutExample(name string) string {
	if isExample(path.Ext(name)) {
		return strings.TrimSuffix(name, path.Ext(name))
	}
	return name
}

// minPasswordLength is the length of the shortest value that is masked for its name.
const minPasswordLength = 6

// An assignment is a name and its value, in whatever syntax.
type assignment struct {
	name, value string
	start       int // of the value
	quoted      bool
}

func (a assignment) span() span {
	return span{a.start, a.start, a.start + len(a.value), kindOf(a.name)}
}

// assignments finds name=value, "name": "value", <name>value and the other layouts, under the
// names of secrets. It knows no format, so it also reads logs and files that do not parse.
func assignments(text []byte) []assignment {
	var plain, laidOut []assignment
	valueEnd := 0 // what looks like an assignment inside a value is none
	for nameEnd := range possibleNameEnds(text) {
		laidOut = append(laidOut, layoutAssignments(text, nameEnd)...)
		if a, found := plainAssignment(text, nameEnd, valueEnd); found {
			plain = append(plain, a)
			valueEnd = a.start + len(a.value)
		}
	}
	slices.SortFunc(laidOut, func(a, b assignment) int { return cmp.Or(a.start-b.start, cmp.Compare(a.name, b.name)) })
	return append(plain, laidOut...)
}

// plainAssignment returns the assignment whose name ends at nameEnd, if its separator comes after valueEnd.
func plainAssignment(text []byte, nameEnd, valueEnd int) (_ assignment, found bool) {
	rest := bytes.TrimLeft(text[nameEnd:], " \t\"'")
	if len(rest) == 0 || strings.IndexByte(":=>", rest[0]) < 0 {
		return assignment{}, false
	}
	separator := len(text) - len(rest)
	endsName := func(ending string) bool { return endsInFold(text[:nameEnd], ending) }
	if separator <= valueEnd || !slices.ContainsFunc(nameEndings, endsName) {
		return assignment{}, false
	}
	a := valueAfter(text, separator)
	if len(a.value) < minPasswordLength {
		return assignment{}, false
	}
	a.name = string(nameAtEnd(text[:nameEnd]))
	return a, holdsSecret(a.name) && !isCursor(a.name)
}

// isCursor reports whether name is like next_page_token: a token by which an API pages or
// tells requests apart, and not a credential.
func isCursor(name string) bool {
	return matchesAny(strings.ToLower(name), strings.Contains,
		"next", "page", "pagination", "continuation", "request", "idempotency", "output", "input")
}

func nameAtEnd(text []byte) []byte {
	const longestName = 100
	text = text[max(0, len(text)-longestName):]
	start := len(text)
	for start > 0 && (isAlphanumeric(text[start-1]) || strings.IndexByte("_-.", text[start-1]) >= 0) {
		start--
	}
	if bytes.HasSuffix(text[:start], []byte("::")) { // the name of a type
		return nil
	}
	return text[start:]
}

// valueAfter reads the value that follows the separator at an offset.
func valueAfter(text []byte, separator int) assignment {
	rest := text[separator+1 : min(len(text), separator+probeLength)]
	value := bytes.TrimLeft(bytes.TrimPrefix(rest, []byte(">")), " \t") // as in =>
	start := separator + 1 + len(rest) - len(value)
	value = value[:lineLength(value)]
	if len(value) > 0 && (value[0] == '"' || value[0] == '\'') {
		length := max(quotedLength(value), 1)
		return assignment{value: string(value[1:length]), start: start + 1, quoted: true}
	}
	if text[separator] == ':' && start == separator+1 { // as in a path or an ARN
		return assignment{}
	}
	if end := bytes.IndexAny(value, " \t\r\"'`<"); end >= 0 {
		value = value[:end]
	}
	// In a query or a connection string, the next setting follows at once.
	if end := bytes.IndexAny(value, "&;,"); end >= 0 && bytes.IndexByte(value[end:], '=') > 0 {
		value = value[:end]
	}
	return assignment{value: string(bytes.TrimRight(value, ",;}]\\")), start: start}
}

// isSecretSetting judges an assignment in a file that is known to hold settings.
func (a assignment) isSecretSetting() bool {
	switch {
	case !a.isLiteral():
		return false
	case a.nameEndsIn(passwordNames):
		return !isWords(a.value) || !couldOccurByChance(a.value)
	case a.nameEndsIn(tokenNames):
		return len(a.value) >= minSecretLength && !isPlain(a.value) && !isIdentifier(a.value)
	}
	if strings.EqualFold(a.name, "key") { // that of a map or a cache
		return false
	}
	raw := []byte(a.value)
	return count(raw, isDigit) > 1 && looksRandom(raw) && !isIdentifier(a.value)
}

// isSecretAnywhere judges an assignment in a text that may be code or prose.
func (a assignment) isSecretAnywhere() bool {
	hasSecretName := a.nameEndsIn(passwordNames) || a.nameEndsIn(tokenNames)
	if !hasSecretName || len(a.value) < minSecretLength || !a.isLiteral() {
		return false
	}
	raw := []byte(a.value)
	isMixed := count(raw, isDigit) > 0 && count(raw, isLower)+count(raw, isUpper) > 0
	if !isMixed || isPlain(a.value) {
		return false
	}
	if a.quoted {
		return a.nameEndsIn(passwordNames) || !isIdentifier(a.value)
	}
	isNumber := strings.HasPrefix(strings.TrimPrefix(a.value, "-"), "0x") && len(a.value) < 20
	return !isNumber && !isIdentifier(a.value) && !strings.ContainsAny(a.value, "([{")
}

var (
	passwordNames = []string{"password", "passwd", "passphrase", "pwd", "_pass", "_pw"}
	tokenNames    = []string{"secret", "token", "credential", "credentials", "apikey", "api_key", "api-key", "accesskey", "access_key",
		"secretkey", "secret_key", "private_key", "signing_key", "encryption_key", "master_key", "secret_key_base"}
)

func (a assignment) nameEndsIn(endings []string) bool {
	return matchesAny(strings.ToLower(a.name), strings.HasSuffix, endings...)
}

// isLiteral reports whether the value could be a secret itself. Prose, a path, a URL and
// a reference such as ${TOKEN} could not.
func (a assignment) isLiteral() bool {
	if len(a.value) < minPasswordLength || strings.ContainsFunc(a.value, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return false
	}
	if matchesAny(a.value, strings.Contains, "${", "$(", "{{", "%(", "***", "...", `\u`, maskStart) || isLocation(a.value) {
		return false
	}
	isReference := strings.IndexByte("$<!*&%@=:[{", a.value[0]) >= 0 && isIdentifier(strings.Trim(a.value, "$<>!*&%@=:[]{}"))
	isCall := !a.quoted && matchesAny(a.value, strings.HasSuffix, "(", "[", ")")
	return !isReference && !isCall
}

// isIdentifier reports whether text looks like a name in a program, such as oauth2Token or self.sha256_hash.
func isIdentifier(text string) bool {
	raw := []byte(text)
	if runLength(raw, "_-.*&:", len(raw)) < len(raw) {
		return false
	}
	if matchesAny(text, strings.Contains, "PrivateKey", "SigningKey", "SecretKey") { // the type of a key
		return true
	}
	numbers := strings.FieldsFunc(text, func(r rune) bool { return r < '0' || r > '9' })
	if len(numbers) == 0 {
		return !looksRandom(raw)
	}
	usual := []string{"0", "1", "2", "3", "4", "5", "8", "16", "32", "64", "128", "256", "509", "512"}
	return len(numbers) == 1 && slices.Contains(usual, numbers[0])
}

// spansOf returns the assignments of text, after from, that isSecret holds for.
func spansOf(text []byte, from int, isSecret func(assignment) bool) (spans []span) {
	for _, a := range assignments(text) {
		if a.start >= from && isSecret(a) {
			spans = append(spans, a.span())
		}
	}
	return spans
}
