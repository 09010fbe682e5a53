package secret_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentctl/pkg/secret"
)

func newVault() *secret.Vault { return secret.NewMasker("", secret.Options{}).NewVault() }

func TestInputIsMasked(t *testing.T) {
	for _, test := range []struct{ name, text, want string }{
		{"-", "clone https://x:" + github + "@host/r", "clone https://x:[secret:password:1]@host/r"},
		{"-", "+ export DB_PASSWORD=Summer-2024x\nlogin Summer-2024x failed", "+ export DB_PASSWORD=[secret:db-password:1]\nlogin [secret:db-password:1] failed"},
		{"-", "GET /a?token=" + random + "&page=2", "GET /a?token=[secret:token:1]&page=2"},
		{"-", `{"apiKey":"` + random + `","n":1}`, `{"apiKey":"[secret:apikey:1]","n":1}`},
		{"-", "<password>tr0ub4dor+3</password>", "<password>[secret:password:1]</password>"},
		{"app.yml", "db:\n  password: hunter2 # old\n", "db:\n  password: [secret:password:1] # old\n"},
		{"api/.env", "PORT=80\nSEED=" + random, "PORT=80\nSEED=[secret:seed:1]"},
		{"-", "docker login --password Xk29fjq8Lm", "docker login --password [secret:password:1]"},
		{"-", "docker login -u ci -p 'Xk29fjq8Lm' host", "docker login -u ci -p '[secret:password:1]' host"},
		{"-", "curl -s -u admin:Xk29fjq8Lm https://x", "curl -s -u admin:[secret:password:1] https://x"},
		{"-", "mysql -uroot -pXk29fjq8Lm db", "mysql -uroot -p[secret:password:1] db"},
		{"-", "sshpass -p Xk29fjq8Lm ssh h", "sshpass -p [secret:password:1] ssh h"},
		{"-", "- name: DB_PASSWORD\n  value: Xk29fjq8Lm", "- name: DB_PASSWORD\n  value: [secret:db-password:1]"},
		{"-", `{"name":"API_KEY","value":"Xk29fjq8Lm"}`, `{"name":"API_KEY","value":"[secret:api-key:1]"}`},
		{"-", `{"m":"{\"password\": \"Xk29fjq8Lm\"}"}`, `{"m":"{\"password\": \"[secret:password:1]\"}"}`},
		{"-", "\x1b[1mpassword\x1b[0m=Xk29fjq8Lm", "\x1b[1mpassword\x1b[0m=[secret:password:1]"},
		{"-", "token: \x1b[32mXk29fjq8Lm\x1b[0m", "token: \x1b[32m[secret:token:1]\x1b[0m"},
		{"-", "\x1b[32mtoken=Xk29fjq8Lm\x1b[0m", "\x1b[32mtoken=[secret:token:1]\x1b[0m"},
		{"-", `C:\` + github, `C:\[secret:github-token:1]`},
		{"-", "[SECRET:GITHUB-TOKEN:1] " + github, "[SECRET:GITHUB-TOKEN:1] [secret:github-token:2]"},
		{"web.config", `<add key="DbPassword" value="Xk29fjq8Lm"/>`, `<add key="DbPassword" value="[secret:dbpassword:1]"/>`},
		{"a.yaml", "password: >-\n  Xk29fjq8Lm\nb: 1", "password: >-\n  [secret:password:1]\nb: 1"},
		{"a.yaml", "password: 'it''s9Xk29fjQ'", "password: '[secret:password:1]'"},
		{"a.yaml.bak", "password: hunter2", "password: [secret:password:1]"},
		{"a.tfvars", "passwords = {\n a = \"Xk29fjq8Lm\"\n b = \"hunter2\"\n}", "passwords = {\n a = \"[secret:password:1]\"\n b = \"[secret:password:2]\"\n}"},
		{"-", "[secret:github-token:1] " + github, "[secret:github-token:1] [secret:github-token:2]"},
	} {
		v := newVault()
		got := v.Take(test.name, test.text)
		if got != test.want {
			t.Errorf("%q became %q, want %q", test.text, got, test.want)
		}
		if back := v.Restore(got, false); back != test.text {
			t.Errorf("%q came back as %q", test.text, back)
		}
	}
}

func TestOrdinaryInputIsLeftAlone(t *testing.T) {
	for name, text := range map[string]string{
		"a.ts":        "private_key: ed25519.Ed25519PrivateKey, password: Uint8Array, token = oauth2Token; secret := sha256.Sum256(b)\ntoken = tokens[i+1]",
		"values.yaml": "existingSecret: my-postgres-secret\npassword: ${DB_PASSWORD}\nkey: " + random + "\ntoken: \"{{ .Values.token }}\"",
		"a.sh":        "docker login --password-stdin <f; login -p $PASSWORD; curl -u \"$USER:$PASS\" x; mysql -P 3306; x --token string --key server2024.pem",
		"pod.yaml":    "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef: {}\n- name: TOKEN\n  value: $(TOKEN)\nsecret: |\n  Words of help\n",
		"en.json":     `{"password": "Password", "token": "Your token has expired", "max_tokens": 100000}`,
	} {
		if got := newVault().Take(name, text); got != text {
			t.Errorf("%s became %q", name, got)
		}
	}
}

func TestRespelledMasksAreRestoredWhereverAStreamDivides(t *testing.T) {
	for _, mask := range []string{`\[secret:github-token:1\]`, `\\[secret:github\\-token:1\\]`, "[SECRET:GITHUB-TOKEN:1]", "[Secret:github_token:1]"} {
		v := newVault()
		v.Take(secret.Stdin, github)
		var got, held string
		for _, letter := range "a " + mask + " b" {
			held += string(letter)
			settled := v.Settled(held)
			got += v.Restore(held[:settled], false)
			held = held[settled:]
		}
		if got != "a "+github+" b" {
			t.Errorf("%s came back as %q", mask, got)
		}
	}
}

func TestSharedInputIsMaskedOnlyMeanwhile(t *testing.T) {
	m := secret.NewMasker("", secret.Options{})
	v := m.NewVault()
	v.Avoid("[secret:password:1]")
	v.Take(secret.Stdin, "password=Xk29fjq8Lm")
	stop := v.Share()
	if got, kinds := m.Mask("Xk29fjq8Lm"), m.Known("Xk29fjq8Lm"); got != "[secret:password:2]" || kinds != nil {
		t.Errorf("while shared: got %q, known as %q", got, kinds)
	}
	stop()
	if got := m.Mask("Xk29fjq8Lm"); got != "Xk29fjq8Lm" {
		t.Errorf("afterwards: got %q", got)
	}
}

func TestRestoreInJSON(t *testing.T) {
	escaped, _ := json.Marshal(privateKey)
	for _, input := range []string{privateKey, `{"pem":` + string(escaped) + `}`} {
		v := newVault()
		v.Take(secret.Stdin, input)
		var got string
		err := json.Unmarshal([]byte(v.Restore(`"[secret:private-key:1]"`, true)), &got)
		if err != nil || got != keyBody {
			t.Errorf("from %q: got %q, %v", input, got, err)
		}
	}
}

func FuzzInputComesBackWhole(f *testing.F) {
	for text := range maskedTexts() {
		f.Add(text)
	}
	f.Add("password: 'ab12cd34'\ntoken=ab12cd34ef&a=1 ab12cd34ef <pwd>a\\\"b1c2d3e4</pwd>")
	f.Add("curl -u a:ab12cd34ef --token ab12cd34eg passwords={a=\"ab12cd34\"} \\[SECRET:TOKEN:1\\] pwd: 'a''b12cd34'")
	f.Fuzz(func(t *testing.T, text string) {
		for _, name := range []string{secret.Stdin, "a.yml", ".env"} {
			v := newVault()
			if back := v.Restore(v.Take(name, text), false); back != text {
				t.Errorf("%s: %q came back as %q", name, text, back)
			}
		}
	})
}

func FuzzAnAnswerIsRestoredWhereverItDivides(f *testing.F) {
	f.Add(`a [secret:password:1] \[SECRET\:password\:1\] [secret:pass`, uint(9))
	v := newVault()
	v.Take(secret.Stdin, "password="+random)
	f.Fuzz(func(t *testing.T, answer string, cut uint) {
		settled := v.Settled(answer[:cut%uint(len(answer)+1)])
		inParts := v.Restore(answer[:settled], false) + v.Restore(answer[settled:], false)
		if whole := v.Restore(answer, false); inParts != whole {
			t.Errorf("divided at %d it is %q, and whole %q", settled, inParts, whole)
		}
	})
}

func TestUntrackedSettings(t *testing.T) {
	dir := folderWith(t, map[string]string{
		"infra/terraform.tfvars":         "password = \"" + random + "\"\nadmin_password = \"change-me-123\"\nregion = \"eu-west-1\"\n",
		"infra/terraform.tfvars.example": "admin_password = \"change-me-123\"\n",
		"secrets.yaml":                   "db:\n  password: hunter2\n",
		"api/main.py":                    "",
	})
	m := secret.NewMasker(dir, secret.Options{})
	if got, want := m.Mask(random+" change-me-123 eu-west-1"), "[secret:password:1] change-me-123 eu-west-1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	if got := m.File("secrets.yaml", untracked).Mask("password: hunter2"); strings.Contains(got, "hunter2") {
		t.Errorf("the file shows %q", got)
	}

	for name, text := range map[string]string{"api/.env": "APP_SECRET=9f3kQ7xLZp41", "api/compose.yml": "DB_PASSWORD: dev-Pass-4711x"} {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	m.Refresh()
	if got, want := m.Mask("9f3kQ7xLZp41 dev-Pass-4711x"), "[secret:app-secret:1] [secret:db-password:1]"; got != want {
		t.Errorf("of new files: got %q, want %q", got, want)
	}
	if kinds := m.Known("dev-Pass-4711x"); kinds != nil {
		t.Errorf("a password that the run made up counts as a known %q", kinds)
	}
}
