package secret

import (
	"bytes"
	"encoding/base64"
	"strings"
	"sync"
)

const (
	// probeLength is how much text decides whether a form is there. It bounds the
	// work that text full of near misses can cause.
	probeLength = 512
	// maxSecretLength is the most that one mask stands for, unless its value is known.
	maxSecretLength = 32 << 10
)

// A finder looks at the text after an anchor, and returns the bounds of the secret
// there; a negative start takes in the anchor. With end 0 there is none. open means
// that more text could change the verdict.
type finder func(rest []byte) (start, end int, open bool)

// A token is the form of a credential that begins with fixed text.
type token struct {
	kind     string
	prefixes string                 // separated by |. One that ends in a space or = is a label, and stays
	least    int                    // the fewest bytes after the prefix
	extra    string                 // what these may be besides letters and digits
	fits     func(body []byte) bool // a further check of them; may be nil
}

var tokens = [...]token{
	{"github-token", "ghp_|gho_|ghs_|ghu_|ghr_|github_pat_", 16, "_", nil},
	{"gitlab-token", "glpat-|glrt-|gldt-|glptt-|glcbt-", 16, "_-.", nil},
	{"slack-token", "xoxb-|xoxp-|xoxa-|xoxr-|xoxs-|xapp-1-", 16, "-", nil},
	{"slack-webhook", "hooks.slack.com/services/", 24, "/", nil},
	{"stripe-key", "sk_live_|sk_test_|rk_live_|rk_test_|whsec_", 16, "", nil},
	{"aws-key", "AKIA|ASIA", 16, "", isAWSKeyID},
	{"aws-secret", "aws_secret_access_key = |aws_secret_access_key=|AWS_SECRET_ACCESS_KEY=", 40, "/+", nil},
	{"azure-key", "AccountKey=|SharedAccessKey=", 40, "/+=", nil},
	{"google-key", "AIza|GOCSPX-", 28, "_-", nil},
	{"google-token", "ya29.", 28, "_-.", nil},
	{"api-key", "sk-|gsk_|xai-|pplx-", 16, "_-", looksRandom},
	{"huggingface-token", "hf_", 30, "", looksRandom},
	{"npm-token", "npm_", 30, "", looksRandom},
	{"pypi-token", "pypi-Ag", 30, "_-", nil},
	{"docker-token", "dckr_pat_", 20, "_-", nil},
	{"digitalocean-token", "dop_v1_", 30, "", nil},
	{"shopify-token", "shpat_|shpss_", 30, "", nil},
	{"sendgrid-key", "SG.", 60, "_-.", looksRandom},
	{"vault-token", "hvs.", 24, "_-", looksRandom},
	{"age-key", "AGE-SECRET-KEY-1", 50, "", nil},
	{"jwt", "eyJ", 30, "_-.", isJWT},
	{"bearer-token", "Bearer |bearer ", 20, "_-.~+/=", looksRandom},
	{"basic-auth", "Basic |basic ", 16, "+/=", isBasicAuth},
}

// forms returns the patterns of the secrets that can be told by their look.
func forms() []pattern {
	all := []pattern{{"BEGIN ", "private-key", findPrivateKey}, {"://", "password", findURLPassword}}
	for _, t := range tokens {
		for prefix := range strings.SplitSeq(t.prefixes, "|") {
			all = append(all, pattern{prefix, t.kind, t.after(prefix)})
		}
	}
	return all
}

var formIndex = sync.OnceValue(func() *index { return newIndex(forms()) })

// formsIn returns the secrets in text that can be told by their look.
func formsIn(text []byte) (secrets []string) {
	for _, found := range formIndex().findAll(text) {
		secrets = append(secrets, string(text[found.start:found.end]))
	}
	return secrets
}

// after returns the finder of the token that follows prefix.
func (t token) after(prefix string) finder {
	start := -len(prefix)
	if strings.HasSuffix(prefix, " ") || strings.HasSuffix(prefix, "=") {
		start = 0
	}
	return func(rest []byte) (int, int, bool) {
		n := runLength(rest, t.extra, probeLength)
		if n < t.least || t.fits != nil && !t.fits(rest[:n]) {
			return 0, 0, n == len(rest)
		}
		n = runLength(rest, t.extra, maxSecretLength)
		return start, len(bytes.TrimRight(rest[:n], ".")), n == len(rest)
	}
}

func isAWSKeyID(body []byte) bool { return len(body) == 16 && count(body, isLower) == 0 }

func isJWT(body []byte) bool { return bytes.Contains(body, []byte(".eyJ")) }

func isBasicAuth(body []byte) bool { return basicPassword(string(body)) != "" }

func basicPassword(encoded string) string {
	pair, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil || bytes.ContainsFunc(pair, func(r rune) bool { return r < ' ' || r > '~' }) {
		return ""
	}
	_, password, _ := strings.Cut(string(pair), ":")
	return password
}

// looksRandom tells generated text from names: it has a long stretch with digits
// among the letters, or with more capitals than camel case has.
func looksRandom(text []byte) bool {
	for len(text) > 0 {
		word := text[:runLength(text, "+/", len(text))]
		digits, lower, upper := count(word, isDigit), count(word, isLower), count(word, isUpper)
		mixesDigits := digits > 0 && lower+upper > 0
		mixesCases := lower > 0 && 3*upper >= len(word)
		if len(word) >= 16 && (mixesDigits || mixesCases) {
			return true
		}
		text = text[min(len(word)+1, len(text)):]
	}
	return false
}

// findPrivateKey finds the lines of base64 after a PEM header, whatever stands
// between them: escapes, quotes, a diff's marks or grep's file names. Code that
// only names the header has no such lines.
func findPrivateKey(rest []byte) (start, end int, open bool) {
	const widestGap, shortestLine = 200, 24
	at := runLength(rest, " ", 40)
	if !bytes.Contains(rest[:at], []byte("PRIVATE KEY")) {
		return 0, 0, at == len(rest)
	}
	lastRun := 0            // where the latest run of base64 ended
	reach := at + widestGap // the next line must start before this
	for at < min(reach, maxSecretLength) {
		n := runLength(rest[at:], "+/=", maxSecretLength)
		switch line := rest[at : at+n]; {
		case at+n == len(rest) && n < shortestLine:
			return start, end, true
		case string(line) == "END" && rest[at-1] == '-':
			if end > 0 {
				end = lastRun // the last line may be short
			}
			return start, end, false
		case n >= shortestLine && isKeyLine(line) && !isInCode(rest, at, at+n):
			if end == 0 {
				start = at
			}
			end = at + n
			reach = end + widestGap
		}
		at += n
		switch {
		case at == len(rest):
			return start, end, true
		case n > 0:
			lastRun = at
		case rest[at] == '\\' && at+1 < len(rest): // an escape such as \n
			at += 2
		default:
			at++
		}
	}
	return start, end, false
}

func isKeyLine(line []byte) bool { return count(line, isUpper) > 0 && looksRandom(line) }

// isInCode tells a long name, such as parsePKCS8PrivateKeyFromBytes, by what is around it.
func isInCode(text []byte, start, end int) bool {
	return strings.IndexByte("._(*", text[start-1]) >= 0 || end < len(text) && strings.IndexByte("._(),:;[{<", text[end]) >= 0
}

// findURLPassword finds a URL's password, or a token in place of its user.
func findURLPassword(rest []byte) (start, end int, open bool) {
	n := runLength(rest, "-._~%!$&*+=^:@", probeLength)
	open = n == len(rest)
	end = bytes.LastIndexByte(rest[:n], '@')
	if end < 0 {
		return 0, 0, open
	}
	user, password, _ := bytes.Cut(rest[:end], []byte(":"))
	if len(user) >= 20 && looksRandom(user) {
		return 0, end, open
	}
	if isPlaceholder(password) {
		return 0, 0, open
	}
	return len(user) + 1, end, open
}

// isPlaceholder reports whether a URL's password is like $PASSWORD, %s, **** or "password".
func isPlaceholder(password []byte) bool {
	if len(password) < minPasswordLength {
		return true
	}
	isReference := strings.IndexByte("$%*", password[0]) >= 0 && !looksRandom(password)
	return isReference || len(password) < 16 && isWords(string(password))
}
