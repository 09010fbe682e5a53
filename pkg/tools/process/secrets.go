package process

import (
	"slices"
	"strings"
	"unicode"
)

// namesSecret reports whether a variable's name is one that secrets go by.
func namesSecret(name string) bool {
	name = strings.ToUpper(name)
	if name == "PWD" || name == "OLDPWD" || strings.HasPrefix(name, "GIT_CONFIG_KEY_") {
		return false
	}
	if containsAny(name, "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIAL", "WEBHOOK",
		"CONNECTION_STRING", "CONNECTIONSTRING", "AUTHORIZATION", "_HEADERS", "DBUS_SESSION") {
		return true
	}
	for word := range strings.FieldsFuncSeq(name, func(r rune) bool { return !unicode.IsLetter(r) }) {
		switch word {
		case "PW", "PAT", "DSN", "JWT", "CREDS", "BEARER", "PRIVATE", "SALT", "MNEMONIC", "PSW":
			return true
		}
		if endsWithAny(word, "KEY", "KEYS", "TOKEN", "TOKENS", "AUTH", "PWD", "COOKIE", "PASS") &&
			!endsWithAny(word, "BYPASS", "COMPASS", "ASKPASS") {
			return true
		}
	}
	return false
}

// showsSecret reports whether text has the look of a credential in it.
func showsSecret(text string) bool {
	if containsAny(strings.ToLower(text), "private key-----", "authorization:", "password=", "token=", "secret=",
		"api_key=", "apikey=", "accountkey=", "&sig=", "hooks.slack.com/", `"password":`, `"auth":`) {
		return true
	}
	isSeparator := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) && r != '_' && r != '-' }
	isToken := startsWith("sk-", "sk_live_", "ghp_", "gho_", "ghs_", "ghu_", "github_pat_", "glpat-",
		"xoxb-", "xoxp-", "AKIA", "ASIA", "AIza", "eyJ", "hf_", "gsk_", "xai-")
	for word := range strings.FieldsFuncSeq(text, isSeparator) {
		if len(word) >= 20 && isToken(word) && strings.ContainsAny(word, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ") {
			return true
		}
	}
	return hasURLCredentials(text)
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

// copiesSecret ignores secrets that would match by chance: very short ones, and
// short lower-case words such as "postgres".
func copiesSecret(value string, secrets []string) bool {
	return slices.ContainsFunc(secrets, func(secret string) bool {
		if len(secret) >= 12 {
			return strings.Contains(value, secret)
		}
		return len(secret) >= 6 && value == secret && strings.TrimFunc(secret, unicode.IsLower) != ""
	})
}

func containsAny(text string, parts ...string) bool {
	return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(text, part) })
}

func endsWithAny(text string, endings ...string) bool {
	return slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(text, ending) })
}

func startsWith(prefixes ...string) func(string) bool {
	return func(text string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
	}
}
