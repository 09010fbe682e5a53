package secret_test

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"agentctl/pkg/secret"
)

// These are put together here so that no scanner takes them for real.
const (
	random     = "DUMMYdummy0123456789abcdefghijklmnop"
	github     = "ghp" + "_" + random
	jwt        = "eyJ" + "hbGciOiJIUzI1NiJ9.eyJ" + "zdWIiOiIxIn0." + random
	keyStart   = "-----BEGIN " + "PRIVATE KEY-----"
	keyEnd     = "-----END " + "PRIVATE KEY-----"
	keyBody    = "MIIEvQ" + random + "\nAAAA/+" + random + "\nQw=="
	privateKey = keyStart + "\n" + keyBody + "\n" + keyEnd + "\n"
	password   = `tr0ub4dor&3 "horse"`
)

func folderWith(t testing.TB, files map[string]string) string {
	dir := t.TempDir()
	for name, content := range files {
		file := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(file, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func newMasker() *secret.Masker {
	m := secret.NewMasker("", secret.Options{})
	m.Learn("DB_PASSWORD", password)
	m.Learn("OTHER_TOKEN", "ab12ab12ab12")
	return m
}

func untracked() bool { return false }
func tracked() bool   { return true }

func maskedTexts() map[string]string {
	basic := base64.StdEncoding.EncodeToString([]byte("user:swordfish-1"))
	return map[string]string{
		"a " + github + ", " + github + "x " + github:              "a [secret:github-token:1], [secret:github-token:2] [secret:github-token:1]",
		`\xAB` + github + ` \u00ab` + github + ` \253` + github:    `\xAB[secret:github-token:1] \u00ab[secret:github-token:1] \253[secret:github-token:1]`,
		`"x\n` + github + `" t%3D` + github:                        `"x\n[secret:github-token:1]" t%3D[secret:github-token:1]`,
		"id=AKIA" + "IOSFODNN7EXAMPLE.":                            "id=[secret:aws-key:1].",
		"key sk-" + "proj-" + random + " " + jwt + ".":             "key [secret:api-key:1] [secret:jwt:1].",
		"> Authorization: Basic " + basic + "\r\n":                 "> Authorization: Basic [secret:basic-auth:1]\r\n",
		"-H 'Authorization: Bearer " + random + "'":                "-H 'Authorization: Bearer [secret:bearer-token:1]'",
		"postgres://app:hun@ter2@db:5432/app":                      "postgres://app:[secret:password:1]@db:5432/app",
		"https://" + github + ":x-oauth-basic@host/a":              "https://[secret:password:1]@host/a",
		privateKey + "next":                                        keyStart + "\n[secret:private-key:1]\n\n\n" + keyEnd + "\nnext",
		strings.ReplaceAll(privateKey, "\n", `\n`):                 keyStart + `\n[secret:private-key:1]\n` + keyEnd + `\n`,
		strings.ReplaceAll(privateKey, "\n", "\r\n> "):             keyStart + "\r\n> [secret:private-key:1]\r\n\r\n\r\n> " + keyEnd + "\r\n> ",
		keyStart + "\n" + random:                                   keyStart + "\n[secret:private-key:1]",
		"x" + password + "y":                                       "x[secret:db-password:1]y",
		fmt.Sprintf("%q", password):                                `"[secret:db-password:1]"`,
		"?p=" + url.QueryEscape(password):                          "?p=[secret:db-password:1]",
		"ab12ab12ab12ab12 and ab12ab12ab1":                         "[secret:other-token:1] and ab12ab12ab1",
		base64.StdEncoding.EncodeToString([]byte("u:" + password)): "dTp0[secret:db-password:1]",
	}
}

func ordinaryTexts() []string {
	return []string{
		"commit 3f786850e387550fdab836ed7e6dc881de23001b on :8080, id 550e8400-e29b-41d4-a716-446655440000",
		"h1:wk8382ETsv4JYUZwIsn6YpYiWiBsYLSJiTsyBybVuN8= sha512-" + random,
		"task-" + random + " sk-learn-is-not-a-key-at-all hf_hub_download npm_package_version ASIAPacificRegionSet",
		"postgres://postgres:postgres@localhost ssh://git@example.com https://user:${TOKEN}@host http://h:8080/a@b.c",
		"const header = \"" + keyStart + "\"\nfunc parsePKCS8PrivateKeyFromBytes(data []byte) {}\n",
		"-----BEGIN CERTIFICATE-----\n" + keyBody + "\n-----END CERTIFICATE-----",
		"Basic authentication and Bearer authentication, Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
		"base64,eyJ2ZXJzaW9uIjozLCJzb3VyY2VzIjpbImEuanMiXX0=",
	}
}

func TestMask(t *testing.T) {
	for text, want := range maskedTexts() {
		m := newMasker()
		if got := m.Mask(text); got != want || m.Mask(got) != got {
			t.Errorf("Mask(%q)\n got %q\nwant %q", text, got, want)
		}
	}
	for _, text := range ordinaryTexts() {
		if got := newMasker().Mask(text); got != text {
			t.Errorf("ordinary text became %q", got)
		}
	}
}

func TestColoursHideNoSecret(t *testing.T) {
	m, coloured := newMasker(), "\x1b[32m"+github+" \x1b[1mab12\x1b[mab12ab12"
	if got := m.Mask(coloured); got != "[secret:github-token:1] [secret:other-token:1]" {
		t.Errorf("got %q", got)
	}
	if got := m.File("saved.log", untracked).Mask(coloured); strings.Contains(got, github) {
		t.Errorf("got %q", got)
	}
}

func TestWhichValuesAreKnown(t *testing.T) {
	for line, want := range map[string]string{
		"DEPLOY_TOKEN=dummy-secret-value":                     "dummy-secret-value",
		"PW=12345678901":                                      "12345678901",
		"VAULT_SECRET_ID=550e8400-e29b-41d4-a716-4466554400":  "550e8400-e29b-41d4-a716-4466554400",
		"DATABASE_URL=postgres://app:p%40ss-w0rd@db/app":      "p@ss-w0rd",
		"DB=Server=db;User=app;Password=Summer2024!":          "Summer2024!",
		"OTEL_EXPORTER_OTLP_HEADERS=x-team-key=0a1b2c3d4e,a=": "0a1b2c3d4e",
		"Authorization=Token 0a1b2c3d4e":                      "0a1b2c3d4e",
		"ANYTHING=" + github:                                  github,
		"SIGNING_KEY=" + privateKey:                           "MIIEvQ" + random,
		"WEBHOOK_URL=https://example.com/hook/" + random:      random,
		"DB_PASSWORD=postgres":                                "",
		"API_KEY=not-needed":                                  "",
		"TOKEN_EXPIRY=86400000":                               "",
		"AUTH_URL=https://auth.example.com/oauth2/token":      "",
		"PRIVATE_IP=10.200.30.40":                             "",
		"SSH_AUTH_SOCK=/run/user/1000/keyring/ssh":            "",
		"GITHUB_SHA=3f786850e387550fdab836ed7e6dc881de23001b": "",
	} {
		name, value, _ := strings.Cut(line, "=")
		m := secret.NewMasker("", secret.Options{})
		m.Learn(name, value)
		if want == "" && m.Mask(value) != value || want != "" && len(m.Known("<"+want+">")) == 0 {
			t.Errorf("after %s, the value is shown as %q", line, m.Mask(value))
		}
	}
}

func TestFindsSecretsForItself(t *testing.T) {
	t.Setenv("SOME_TOKEN", "from-the-env-1")
	t.Setenv("ODD", "from-the-env-2")
	header := base64.StdEncoding.EncodeToString([]byte("x-access-token:from-git-3"))
	top := folderWith(t, map[string]string{
		".git/config":        "[includeIf \"gitdir:/x\"]\n\tpath = ../credentials\n[remote \"o\"]\n\turl = https://ci:from-git-4@host/r\n",
		"credentials":        "[http]\n\textraheader = AUTHORIZATION: basic " + header + "\n",
		".env":               "export A_KEY='from-above-5' # why\r\n",
		"app/api/.env.local": "\xff\xfeP\x00W\x00=\x00u\x00t\x00f\x00-\x001\x006\x00-\x006\x00",
		"app/.env":           "B_KEY=your-key-goes-here\nHOST=db.internal.example\n",
		"app/.env.example":   "B_KEY=your-key-goes-here\n",
		"app/deploy.pem":     privateKey,
		"app/shown.env":      "C_KEY=revealed-7\nD=" + strings.ToLower(github),
	})
	m := secret.NewMasker(filepath.Join(top, "app"), secret.Options{Variables: []string{"ODD"}, Reveal: []string{"shown.env"}})
	for _, value := range []string{"from-the-env-1", "from-the-env-2", "from-git-3", header, "from-git-4", "from-above-5", "utf-16-6", "MIIEvQ" + random} {
		if m.Mask(value) == value {
			t.Errorf("%s is not masked", value)
		}
	}
	if shown := "your-key-goes-here db.internal.example revealed-7 " + strings.ToLower(github); m.Mask(shown) != shown {
		t.Errorf("got %s", m.Mask(shown))
	}
	if err := os.WriteFile(filepath.Join(top, "app/.env"), []byte("NEW_KEY=written-later-8"), 0o600); err != nil {
		t.Fatal(err)
	}
	m.Refresh()
	if got := m.Mask("written-later-8"); got != "[secret:new-key:1]" {
		t.Errorf("got %s", got)
	}
}

func TestALargeRepositoryIsSearchedToTheEnd(t *testing.T) {
	dir := folderWith(t, map[string]string{
		".git/HEAD":      "ref: refs/heads/main\n",
		"src/empty":      "",
		"z/deep/er/.env": "DB_PASSWORD=hunter2-of-a-service\n",
	})
	for i := range 20_000 {
		if err := os.Link(filepath.Join(dir, "src", "empty"), filepath.Join(dir, "src", fmt.Sprint(i))); err != nil {
			t.Skip("the file system allows too few links:", err)
		}
	}
	got := secret.NewMasker(dir, secret.Options{}).Mask("hunter2-of-a-service")
	if want := "[secret:db-password:1]"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRefreshFindsFilesWhereverTheyAppear(t *testing.T) {
	const setting = "API_KEY=Xk29fjq0zLw7"
	for name, file := range map[string]string{
		"in an old folder":       "app/old/.env",
		"in a new folder":        "app/old/new/.env",
		"above the workspace":    ".env",
		"over one that was data": "app/old/big.env",
		"as settings":            "app/local.ini",
	} {
		t.Run(name, func(t *testing.T) {
			top := folderWith(t, map[string]string{
				".git/HEAD": "", "app/main.c": "", "app/old/big.env": strings.Repeat("x", 2<<20),
			})
			for _, folder := range []string{"app", "app/old"} { // so that their listings are kept
				if err := os.Chtimes(filepath.Join(top, folder), time.Time{}, time.Unix(1, 0)); err != nil {
					t.Fatal(err)
				}
			}
			m := secret.NewMasker(filepath.Join(top, "app"), secret.Options{})
			if got := m.Mask("Xk29fjq0zLw7"); got != "Xk29fjq0zLw7" {
				t.Fatalf("before the write, got %s", got)
			}
			file := filepath.Join(top, file)
			if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(setting), 0o600)); err != nil {
				t.Fatal(err)
			}
			m.Refresh()
			if got := m.Mask("Xk29fjq0zLw7"); got != "[secret:api-key:1]" {
				t.Errorf("got %s", got)
			}
		})
	}
}

func TestFileViews(t *testing.T) {
	const dotenv = "# Local settings, see https://example.com/docs\nPORT=8080\nDEBUG=true\nREGION=us-east-1\nAPI=http://localhost:3000/v1\nEMPTY=\n" +
		"DB_PASS=abc # was Xk29fjq0z\nexport INNOCENT=\"q8Zr2 LmP\"\n#OLD=9f8e7d6c5b\nCERT='a1b2c3\nd4e5f6'\nURL=redis://:redis@cache\nstray0token0here\n"
	const shown = "# Local settings, see https://example.com/docs\nPORT=8080\nDEBUG=true\nREGION=us-east-1\nAPI=http://localhost:3000/v1\nEMPTY=\n" +
		"DB_PASS=[secret:db-pass:1] # was [secret:value:1]\nexport INNOCENT=\"[secret:innocent:1]\"\n#OLD=[secret:old:1]\nCERT='[secret:cert:1]\n'\nURL=[secret:url:1]\n[secret:value:2]\n"
	const both = github + " " + password
	for _, c := range []struct {
		name       string
		tracked    func() bool
		text, want string
	}{
		{"api/.env", untracked, dotenv, shown},
		{".env", tracked, dotenv, dotenv},
		{".env.example", untracked, dotenv, dotenv},
		{"auth_test.go", tracked, both, github + " [secret:db-password:1]"},
		{"testdata/key.pem", tracked, privateKey, privateKey},
		{"auth_test.go", untracked, both, "[secret:github-token:1] [secret:db-password:1]"},
		{"latest/contest.go", tracked, both, "[secret:github-token:1] [secret:db-password:1]"},
		{"keys/a", untracked, both, both},
	} {
		m := secret.NewMasker("", secret.Options{Reveal: []string{"keys/*"}})
		m.Learn("DB_PASSWORD", password)
		view := m.File(c.name, c.tracked)
		read, err := io.ReadAll(view.Reader(iotest.OneByteReader(strings.NewReader(c.text))))
		if got := view.Mask(c.text); got != c.want || string(read) != c.want || err != nil {
			t.Errorf("%s is shown as\n%s\nand read as\n%s\n%v", c.name, got, read, err)
		}
		if restored, err := view.Restore("new\n"+c.want, c.text); restored != "new\n"+c.text || err != nil {
			t.Errorf("%s is restored as\n%s\n%v", c.name, restored, err)
		}
	}
}

func TestRestoreFillsInOnlyTheFilesOwnSecrets(t *testing.T) {
	m := newMasker()
	elsewhere, view := m.Mask(password), m.File("a.txt", untracked)
	for _, c := range [][2]string{{elsewhere, ""}, {elsewhere, github}, {"[secret:made-up:1]", github}} {
		if saved, err := view.Restore(c[0], c[1]); err == nil {
			t.Errorf("saved %q over %q", saved, c[1])
		}
	}
	const manual = "A mask looks like [secret:example:1]."
	if saved, err := view.Restore(manual, "old"); saved != manual || err != nil {
		t.Errorf("got %q, %v", saved, err)
	}
}

// checkStream writes text in pieces, and wants what masking it whole gives.
func checkStream(t *testing.T, m *secret.Masker, text string, seed uint64) {
	var out bytes.Buffer
	w, sizes := m.Writer(&out), rand.New(rand.NewPCG(seed, 0))
	for rest := text; rest != ""; {
		n := min(len(rest), 1+sizes.IntN(1<<sizes.IntN(8)))
		_, _ = w.Write([]byte(rest[:n]))
		rest = rest[n:]
	}
	_ = w.Close()
	got := out.String()
	if want := m.File("a", untracked).Mask(text); got != want {
		t.Fatalf("seed %d: %q\n got %q\nwant %q", seed, text, got, want)
	}
	if strings.Contains(got, password) || strings.Contains(got, "ab12ab12ab12") || strings.Count(got, "\n") != strings.Count(text, "\n") {
		t.Fatalf("%q became %q", text, got)
	}
	if restored, err := m.File("a", untracked).Restore(got, text); !strings.Contains(text, "[secret:") && (restored != text || err != nil) {
		t.Fatalf("%q is restored as %q, %v", text, restored, err)
	}
}

func samples() []string {
	texts := append(ordinaryTexts(), " ", "\n", "ab12", "sk-", "://", "Bearer ", `\`)
	for text := range maskedTexts() {
		texts = append(texts, text)
	}
	slices.Sort(texts)
	return texts
}

func TestWritesMayDivideTextAnywhere(t *testing.T) {
	m, texts := newMasker(), samples()
	for seed := range uint64(2000) {
		pick, text := rand.New(rand.NewPCG(seed, 1)), ""
		for range 1 + pick.IntN(6) {
			piece := texts[pick.IntN(len(texts))]
			text += piece[:len(piece)-pick.IntN(2)*pick.IntN(len(piece))]
		}
		checkStream(t, m, text, seed)
	}
}

func FuzzMask(f *testing.F) {
	for i, text := range samples() {
		f.Add(text, uint64(i))
	}
	f.Fuzz(func(t *testing.T, text string, seed uint64) {
		m := newMasker()
		checkStream(t, m, text, seed)
		view := m.File(".env", untracked)
		if restored, err := view.Restore(view.Mask(text), text); !strings.Contains(text, "[secret:") && (restored != text || err != nil) {
			t.Fatalf("as a .env, %q is restored as %q, %v", text, restored, err)
		}
		m.Learn("A_TOKEN", text)
		m.Mask(text)
	})
}

func TestProgressIsNotHeldBack(t *testing.T) {
	var out bytes.Buffer
	w := newMasker().Writer(&out)
	for _, piece := range []string{"Compiling\n", "....", " 50%", "Continue? "} {
		out.Reset()
		if _, _ = w.Write([]byte(piece)); out.String() != piece {
			t.Errorf("%q came out as %q", piece, &out)
		}
	}
}

func BenchmarkWriter(b *testing.B) {
	code, err := os.ReadFile("known.go")
	if err != nil {
		b.Fatal(err)
	}
	for name, piece := range map[string]string{"yes": "y\n", "code": string(code), "tokens": github + "\n", "misses": "sk-eyJ-://"} {
		b.Run(name, func(b *testing.B) {
			chunk := []byte(strings.Repeat(piece, 32<<10/len(piece)))
			w := newMasker().Writer(io.Discard)
			b.SetBytes(int64(len(chunk)))
			for b.Loop() {
				_, _ = w.Write(chunk)
			}
		})
	}
}
