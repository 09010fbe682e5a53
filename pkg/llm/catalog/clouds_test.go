package catalog_test

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"

	"agentctl/pkg/llm/catalog"
)

func roleKeys() env {
	return env{"AWS_ACCESS_KEY_ID": "KEYID", "AWS_SECRET_ACCESS_KEY": "hush", "AWS_SESSION_TOKEN": "session-token", "AWS_REGION": "eu-west-1"}
}

func TestBedrockSignatureHoldsForWhatArrives(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		hash := sha256.Sum256(body)
		signedAt, _ := time.Parse("20060102T150405Z", r.Header.Get("X-Amz-Date"))
		again := r.Clone(r.Context())
		again.URL.Host = r.Host
		again.Header.Del("Accept-Encoding") // which the transport adds after the signature
		again.Header.Del("Content-Length")
		keys := aws.Credentials{AccessKeyID: "KEYID", SecretAccessKey: "hush", SessionToken: "session-token"}
		err := v4.NewSigner().SignHTTP(r.Context(), keys, again, hex.EncodeToString(hash[:]), "bedrock", "eu-west-1", signedAt)
		if got, want := r.Header.Get("Authorization"), again.Header.Get("Authorization"); err != nil || got != want {
			t.Errorf("got %s, want %s (%v)", got, want, err)
		}
		http.Error(w, `{"message":"Denied for `+r.Header.Get("X-Amz-Security-Token")+`"}`, http.StatusForbidden)
	}))
	defer server.Close()
	c, _ := newCatalog(roleKeys())
	c.Transport = server.Client().Transport
	err := call(t, resolve(t, c, catalog.Choice{Provider: "bedrock", BaseURL: server.URL}).Model)
	if err == nil || !strings.Contains(err.Error(), "Denied for ***") {
		t.Errorf("got %v, want the refusal without the token", err)
	}
}

func TestBedrockSigningScope(t *testing.T) {
	for _, tt := range []struct{ model, address, want string }{
		{"us.anthropic.m", "", "/eu-west-1/bedrock/"},
		{"anthropic.m", "", "/eu-west-1/bedrock-mantle/"},
		{"anthropic.m", "https://vpce-1.bedrock-runtime.us-east-2.vpce.test", "/us-east-2/bedrock/"},
	} {
		c, n := newCatalog(roleKeys())
		_ = call(t, resolve(t, c, catalog.Choice{Provider: "bedrock", Model: tt.model, BaseURL: tt.address}).Model)
		if got := n.requests[0].Header.Get("Authorization"); !strings.Contains(got, tt.want) {
			t.Errorf("%+v got %s", tt, got)
		}
	}
}

func TestExpiredKeyIsRenewed(t *testing.T) {
	for refusal, want := range map[string]string{"Bearer Token has expired": "Bearer 1,Bearer 2,", "Not allowed": "Bearer 1,"} {
		var sent string
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			sent += r.Header.Get("Authorization") + ","
			http.Error(w, `{"Message":"`+refusal+`"}`, http.StatusForbidden)
		}))
		c, _ := newCatalog(roleKeys())
		c.Transport = server.Client().Transport
		runs := 0
		c.RunKeyCommand = func(context.Context, string) (string, error) {
			runs++
			return fmt.Sprint(runs), nil
		}
		_ = call(t, resolve(t, c, catalog.Choice{Provider: "bedrock", BaseURL: server.URL, KeyCommand: "key"}).Model)
		server.Close()
		if sent != want {
			t.Errorf("after %q, sent %s", refusal, sent)
		}
	}
}

func TestGoogleCredentials(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		switch {
		case r.URL.Path == "/job" && r.Header.Get("Authorization") == "Bearer job":
			_, _ = io.WriteString(w, `{"value":"identity"}`)
		case r.FormValue("subject_token") == "identity":
			_, _ = io.WriteString(w, `{"access_token":"federated","token_type":"Bearer","expires_in":3600}`)
		case r.FormValue("assertion") != "":
			_, _ = io.WriteString(w, `{"access_token":"of-a-key","expires_in":3600}`)
		case r.Header.Get("Authorization") == "Bearer federated":
			_, _ = io.WriteString(w, `{"accessToken":"impersonated","expireTime":"2100-01-01T00:00:00Z"}`)
		default:
			http.Error(w, `{"error":"invalid_grant"}`, http.StatusBadRequest)
		}
	}))
	defer server.Close()
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	encoded, _ := json.Marshal(string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})))
	const workload = `"type":"external_account","audience":"pool","subject_token_type":"jwt","token_url":"URL/sts",` +
		`"credential_source":{"url":"URL/job","headers":{"Authorization":"Bearer job"},"format":{"type":"json","subject_token_field_name":"value"}}`
	for want, members := range map[string]string{
		"Bearer of-a-key":     `"type":"service_account","client_email":"a@b.test","token_uri":"URL/token","private_key":PEM`,
		"Bearer federated":    workload,
		"Bearer impersonated": workload + `,"service_account_impersonation_url":"URL/account"`,
		"invalid_grant":       `"type":"authorized_user","refresh_token":"old","token_uri":"URL/token"`,
	} {
		file := filepath.Join(t.TempDir(), "credentials.json")
		text := strings.NewReplacer("URL", server.URL, "PEM", string(encoded)).Replace("{" + members + "}")
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c, n := newCatalog(env{"GOOGLE_CLOUD_PROJECT": "p", "GOOGLE_APPLICATION_CREDENTIALS": file})
		got := call(t, resolve(t, c, catalog.Choice{Provider: "vertex"}).Model).Error()
		if len(n.requests) > 0 {
			got = n.requests[0].Header.Get("Authorization")
		}
		if !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAzureRoutesAndTokens(t *testing.T) {
	for _, tt := range []struct{ variable, path, model, want, header, value string }{
		{"AZURE_OPENAI_AD_TOKEN", "", "d", "/openai/v1/responses", "Authorization", "Bearer k"},
		{"AZURE_OPENAI_AD_TOKEN", "", "claude-opus-5", "/anthropic/v1/messages", "Authorization", "Bearer k"},
		{"AZURE_OPENAI_API_KEY", "", "claude-opus-5", "/anthropic/v1/messages", "X-Api-Key", "k"},
		{"AZURE_OPENAI_API_KEY", "/anthropic/", "d", "/anthropic/v1/messages", "X-Api-Key", "k"},
	} {
		c, n := newCatalog(env{tt.variable: "k", "AZURE_OPENAI_ENDPOINT": "https://r.test" + tt.path})
		_ = call(t, resolve(t, c, catalog.Choice{Model: "azure/" + tt.model}).Model)
		if sent := n.requests[0]; sent.URL.Path != tt.want || sent.Header.Get(tt.header) != tt.value {
			t.Errorf("%+v sent %s with %v", tt, sent.URL, sent.Header)
		}
	}
}
