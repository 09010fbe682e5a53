// Package secret recognises credentials, by their names and by their look, and masks them.
//
//	secret.IsName("GITHUB_TOKEN") // true
//	secret.NewMasker("", secret.Options{}).Mask("postgres://app:hunter2@db/app")
//	// postgres://app:[secret:password:1]@db/app
//
// A [Masker] masks what tools print. A [View] shows one file masked, and puts its secrets back
// after an edit. A [Vault] does the same for a task's input and its answer. [Withheld] lists
// the variables that a child process should not get.
//
// A secret is found in three ways:
//
//   - By its form, such as ghp_… or a PEM key. A new kind of token is a row of tokens in forms.go.
//   - As a known value, learned from the environment or the folder's files (folder.go), and
//     also in JSON, in a URL or in base64 (known.go). Short values and ordinary words are not learned.
//   - By the name that it is assigned to, in input and in untracked settings (assignment.go).
//     A new syntax is a row of layouts in layouts.go.
//
// Masking stops accidents. It does not stop a model that prints a file reversed, and it misses:
//
//   - a secret with neither a known value nor a known form, and one that a program has cut;
//   - what is in an image or a PDF, and in a command's output UTF-16 that is not all ASCII;
//   - in a command's output, the values of a file that the same command made, that is over
//     1 MiB, or that lies in a folder of dependencies or past the first 20,000 names.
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
	isLimit := false // as in max_tokens
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		switch word {
		case "MAX", "MIN", "BUDGET":
			isLimit = true
		case "PW", "PAT", "DSN", "JWT", "CREDS", "BEARER", "PRIVATE", "SALT", "MNEMONIC", "PSW", "SIG", "SIGNATURE":
			return true
		}
		if strings.HasSuffix(word, "TOKENS") && (isLimit || strings.HasPrefix(word, "MAX")) {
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
	isSeparator := func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-", r)
	}
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		if len(word) >= 20 && hasTokenPrefix(word) && strings.ContainsAny(word, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
			return true
		}
	}
	return hasURLCredentials(text)
}

func hasTokenPrefix(word string) bool {
	return slices.ContainsFunc(tokens[:], func(t token) bool {
		return matchesAny(word, strings.HasPrefix, strings.Split(t.prefixes, "|")...)
	})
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
