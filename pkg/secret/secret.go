// Package secret recognises credentials, by their names and by their look, and masks them.
//
//	secret.IsName("GITHUB_TOKEN") // true
//	secret.NewMasker("", secret.Options{}).Mask("postgres://app:hunter2@db/app")
//	// postgres://app:[secret:password:1]@db/app
package secret

import (
	"slices"
	"strings"
	"unicode"
)

// IsName reports whether secrets go by this name of a variable, header,
// setting or query parameter.
func IsName(name string) bool {
	name = strings.ToUpper(name)
	if name == "PWD" || name == "OLDPWD" || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	if matchesAny(name, strings.Contains, "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "WEBHOOK",
		"CONNECTION_STRING", "CONNECTIONSTRING", "AUTHORIZATION", "AUTHENTICATION", "_HEADERS", "DBUS_SESSION") {
		return true
	}
	counts := false // as max_tokens does
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		switch word {
		case "MAX", "MIN", "BUDGET":
			counts = true
		case "PW", "PAT", "DSN", "JWT", "CREDS", "BEARER", "PRIVATE", "SALT", "MNEMONIC", "PSW", "SIG", "SIGNATURE":
			return true
		}
		if strings.HasSuffix(word, "TOKENS") && (counts || strings.HasPrefix(word, "MAX")) {
			continue
		}
		if matchesAny(word, strings.HasSuffix, "KEY", "KEYS", "TOKEN", "TOKENS", "AUTH", "PWD", "COOKIE", "PASS") &&
			!matchesAny(word, strings.HasSuffix, "BYPASS", "COMPASS", "ASKPASS") {
			return true
		}
	}
	return false
}

// Appears reports whether text has the look of a credential in it.
func Appears(text string) bool {
	if matchesAny(strings.ToLower(text), strings.Contains, "private key-----", "authorization:", "password=", "token=", "secret=",
		"api_key=", "apikey=", "accountkey=", "&sig=", "hooks.slack.com/", `"password":`, `"auth":`) {
		return true
	}
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		if len(word) >= 20 && hasTokenPrefix(word) && strings.ContainsAny(word, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
			return true
		}
	}
	return hasURLCredentials(text)
}

func hasTokenPrefix(word string) bool {
	return slices.ContainsFunc(tokens[:], func(t token) bool { return matchesAny(word, strings.HasPrefix, strings.Split(t.prefixes, "|")...) })
}

// hasURLCredentials finds a password in a URL, or a token in place of its user.
func hasURLCredentials(text string) bool {
	for _, rest := range strings.Split(text, "://")[1:] {
		if end := strings.IndexAny(rest, "/ \n"); end >= 0 {
			rest = rest[:end]
		}
		if user, _, ok := strings.Cut(rest, "@"); ok && (strings.Contains(user, ":") || len(user) >= 20) {
			return true
		}
	}
	return strings.Contains(text, "@tcp(") // the MySQL driver's form
}

func matchesAny(text string, match func(text, part string) bool, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return match(text, part) })
}
