package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	"go.yaml.in/yaml/v3"

	"agentctl/pkg/llm"
	"agentctl/pkg/llm/catalog"
)

type env = map[string]string

// network stands in for every server: it lists models at the URLs that it
// knows, and refuses all else. Nothing here opens a connection.
type network struct {
	lists    map[string]string
	requests []*http.Request
}

func (n *network) RoundTrip(req *http.Request) (*http.Response, error) {
	n.requests = append(n.requests, req)
	body, ok := n.lists[req.URL.String()]
	if !ok {
		return nil, errors.New("connection refused")
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{}, Body: io.NopCloser(strings.NewReader(body)), Request: req}, nil
}

func newCatalog(variables env) (catalog.Catalog, *network) {
	n := &network{lists: map[string]string{
		"http://ollama.test:11434/api/tags": `{"models":[{"name":"nomic-embed-text:latest"},{"name":"glm-5:cloud"},{"name":"llama3:latest"},{"name":"qwen3:8b"}]}`,
		"http://bare.test:11434/api/tags":   `{"models":[]}`,
		"http://one.test/v1/models":         `{"data":[{"id":"only"}]}`,
		"http://two.test/v1/models":         `{"data":[{"id":"a"},{"id":"gpt-5"}]}`,
	}}
	return catalog.Catalog{
		Getenv:    func(name string) string { return variables[name] },
		Transport: n,
		Custom: []catalog.Vendor{{
			Name: "corp", API: "anthropic", BaseURL: "https://corp.test", KeyEnv: "CORP_KEY", Model: "house",
			Headers: map[string]string{"x-team": "build"}, Price: &catalog.Price{Input: 1, Output: 2},
		}},
	}, n
}

func resolve(t *testing.T, c catalog.Catalog, choice catalog.Choice) catalog.Resolved {
	t.Helper()
	resolved, err := c.Resolve(t.Context(), choice)
	if err != nil {
		t.Fatalf("Resolve(%+v): %v", choice, err)
	}
	return resolved
}

// call makes a model call, which the network refuses.
func call(t *testing.T, model llm.Model) error {
	request := llm.Request{Model: model.Name, Messages: []*llm.Message{{Role: llm.RoleUser, Text: "hi"}}}
	_, err := model.Provider.Generate(t.Context(), request, func(llm.Delta) {})
	return err
}

func TestResolve(t *testing.T) {
	type choice = catalog.Choice
	aws, google := env{"AWS_BEARER_TOKEN_BEDROCK": "k", "AWS_REGION": "eu-west-1"}, env{"CLOUDSDK_AUTH_ACCESS_TOKEN": "k", "GOOGLE_CLOUD_PROJECT": "p"}
	openAI, local := env{"OPENAI_API_KEY": "k"}, env{"OLLAMA_HOST": "ollama.test"}
	for _, tt := range []struct {
		env    env
		choice choice
		want   string
	}{
		{openAI, choice{Model: "openai/gpt-5"}, "openai gpt-5 responses https://api.openai.com/v1"},
		{openAI, choice{Model: "gpt-5", API: "chat"}, "openai gpt-5 chat https://api.openai.com/v1"},
		{openAI, choice{}, "openai gpt-6.1-sol responses https://api.openai.com/v1"},
		{env{"OPENAI_BASE_URL": "http://one.test/v1/"}, choice{Model: "openai/m"}, "openai m chat http://one.test/v1"},
		{nil, choice{Model: "openai/m", BaseURL: "https://api.openai.com/v1"}, "openai m responses https://api.openai.com/v1"},
		{nil, choice{Model: "openai/m", BaseURL: "https://api.openai.com.test/v1"}, "openai m chat https://api.openai.com.test/v1"},
		{env{"OPENROUTER_API_KEY": "k"}, choice{Model: "openrouter/openai/gpt-5"}, "openrouter openai/gpt-5 chat https://openrouter.ai/api/v1"},
		{env{"GROQ_API_KEY": "k"}, choice{Provider: "groq", Model: "openai/gpt-oss-20b"}, "groq openai/gpt-oss-20b chat https://api.groq.com/openai/v1"},
		{env{"DASHSCOPE_API_KEY": "k"}, choice{}, "qwen qwen3.8-max chat https://dashscope.aliyuncs.com/compatible-mode/v1"},
		{env{"DASHSCOPE_API_KEY": "k"}, choice{Model: "qwen3-max"}, "qwen qwen3-max chat https://dashscope.aliyuncs.com/compatible-mode/v1"},
		{env{"GOOGLE_API_KEY": "k", "GEMINI_API_KEY": "k", "XAI_API_KEY": " "}, choice{}, "gemini gemini-3.8-flash gemini https://generativelanguage.googleapis.com"},
		{env{"AZURE_OPENAI_API_KEY": "k", "AZURE_OPENAI_ENDPOINT": "https://r.test/"}, choice{Model: "azure/d"}, "azure d responses https://r.test/openai/v1"},
		{nil, choice{Model: "azure/d", BaseURL: "https://r.test/openai/deployments/d?api-version=1"}, "azure d chat https://r.test/openai/deployments/d?api-version=1"},
		{nil, choice{Model: "openai/d", BaseURL: "https://r.openai.azure.com"}, "openai d responses https://r.openai.azure.com/openai/v1"},
		{nil, choice{Model: "openai/m", BaseURL: "https://eu.api.openai.com/v1"}, "openai m responses https://eu.api.openai.com/v1"},
		{aws, choice{Provider: "bedrock"}, "bedrock global.anthropic.claude-sonnet-5-5 anthropic https://bedrock-runtime.eu-west-1.amazonaws.com/anthropic"},
		{aws, choice{Model: "bedrock/anthropic.claude-opus-5"}, "bedrock anthropic.claude-opus-5 anthropic https://bedrock-mantle.eu-west-1.api.aws/anthropic"},
		{aws, choice{Model: "bedrock/us.openai.gpt-6-sol"}, "bedrock us.openai.gpt-6-sol responses https://bedrock-runtime.eu-west-1.amazonaws.com/openai/v1"},
		{aws, choice{Model: "bedrock/openai.gpt-oss-120b"}, "bedrock openai.gpt-oss-120b chat https://bedrock-mantle.eu-west-1.api.aws/v1"},
		{nil, choice{Model: "bedrock/anthropic.m", BaseURL: "https://vpc.test"}, "bedrock anthropic.m anthropic https://vpc.test/anthropic"},
		{google, choice{Provider: "vertex"}, "vertex gemini-3.8-flash gemini https://aiplatform.googleapis.com/v1/projects/p/locations/global/publishers/google"},
		{
			env{"CLOUDSDK_AUTH_ACCESS_TOKEN": "k", "GOOGLE_CLOUD_PROJECT": "p", "CLOUD_ML_REGION": "us-east5"}, choice{Model: "vertex/claude-opus-5"},
			"vertex claude-opus-5 anthropic https://us-east5-aiplatform.googleapis.com/v1/projects/p/locations/us-east5/publishers/anthropic",
		},
		{env{"XAI_API_KEY": "k", "OLLAMA_API_KEY": "k", "ANTHROPIC_AUTH_TOKEN": "k", "AWS_BEARER_TOKEN_BEDROCK": "k"}, choice{}, "xai grok-4.5 chat https://api.x.ai/v1"},
		{env{"ANTHROPIC_API_KEY": "k"}, choice{}, "anthropic claude-sonnet-4-6 anthropic https://api.anthropic.com"},
		{env{"CORP_KEY": "k"}, choice{}, "corp house anthropic https://corp.test"},
		{openAI, choice{Model: "gpt-5", BaseURL: "http://two.test/v1"}, "custom gpt-5 chat http://two.test/v1"},
		{nil, choice{Model: "Qwen/Qwen3-8B", BaseURL: "http://two.test/v1"}, "custom Qwen/Qwen3-8B chat http://two.test/v1"},
		{openAI, choice{BaseURL: "http://one.test/v1"}, "custom only chat http://one.test/v1"},
		{local, choice{}, "ollama llama3:latest ollama http://ollama.test:11434"},
		{local, choice{Provider: "ollama"}, "ollama llama3:latest ollama http://ollama.test:11434"},
		{local, choice{Model: "llama3"}, "ollama llama3 ollama http://ollama.test:11434"},
		{local, choice{Model: "qwen3:8b", API: "chat"}, "ollama qwen3:8b chat http://ollama.test:11434/v1"},
	} {
		c, _ := newCatalog(tt.env)
		r := resolve(t, c, tt.choice)
		if got := strings.Join([]string{r.Model.Vendor, r.Model.Name, r.API, r.BaseURL}, " "); got != tt.want {
			t.Errorf("%+v with %v:\n got %s\nwant %s", tt.choice, tt.env, got, tt.want)
		}
	}
}

func TestOllamaIsFoundWithoutAnyVariable(t *testing.T) {
	c, n := newCatalog(nil)
	n.lists["http://127.0.0.1:11434/api/tags"] = `{"models":[{"name":"qwen3:8b"}]}`
	if model := resolve(t, c, catalog.Choice{}).Model; model.Vendor != "ollama" || model.Name != "qwen3:8b" {
		t.Errorf("got %s/%s", model.Vendor, model.Name)
	}
}

func TestOllamaHost(t *testing.T) {
	for host, want := range map[string]string{
		"":                  "http://127.0.0.1:11434",
		"ollama.com":        "https://ollama.com",
		"box":               "http://box:11434",
		"box:81/ollama/":    "http://box:81/ollama",
		":81":               "http://127.0.0.1:81",
		"0.0.0.0":           "http://127.0.0.1:11434",
		"::1":               "http://[::1]:11434",
		"[::1]:81":          "http://[::1]:81",
		"\"https://box\"\r": "https://box",
	} {
		c, _ := newCatalog(env{"OLLAMA_HOST": host})
		if got := resolve(t, c, catalog.Choice{Model: "ollama/m"}).BaseURL; got != want {
			t.Errorf("OLLAMA_HOST=%q gave %s, want %s", host, got, want)
		}
	}
}

func TestUsageErrors(t *testing.T) {
	type choice = catalog.Choice
	for _, tt := range []struct {
		env    env
		choice choice
		want   string
	}{
		{nil, choice{}, "ollama pull"},
		{env{"OLLAMA_HOST": "bare.test"}, choice{Provider: "ollama"}, "ollama pull"},
		{env{"OPENAI_API_KEY": "hush", "GROQ_API_KEY": "hush"}, choice{}, "GROQ_API_KEY, OPENAI_API_KEY"},
		{nil, choice{Model: "antropic/x"}, `did you mean "anthropic"`},
		{nil, choice{Model: "cluade-opus-5"}, `did you mean "claude-opus-5"`},
		{nil, choice{Model: "anthropic"}, `Provider "anthropic"`},
		{env{"OPENAI_API_KEY": "hush"}, choice{Model: "gpt-oss"}, `Model "PROVIDER/gpt-oss"`},
		{env{"DASHSCOPE_API_KEY": "hush"}, choice{Model: "qwen3"}, `Model "PROVIDER/qwen3"`},
		{env{"OPENAI_API_KEY": "hush"}, choice{Model: "claude-opus-5"}, "set ANTHROPIC_API_KEY"},
		{nil, choice{Provider: "corp"}, "set CORP_KEY"},
		{env{"XAI_API_KEY": "hush\nmore"}, choice{}, "XAI_API_KEY has a line break"},
		{nil, choice{Provider: "bedrock"}, "set AWS_REGION"},
		{env{"AWS_REGION": "other.test/"}, choice{Provider: "bedrock"}, "not a region"},
		{env{"AWS_REGION": "us-east-1"}, choice{Provider: "bedrock"}, "set AWS_BEARER_TOKEN_BEDROCK"},
		{nil, choice{Provider: "vertex"}, "set GOOGLE_CLOUD_PROJECT"},
		{nil, choice{Model: "gpt-5", ServiceTier: "felx"}, "flex"},
		{nil, choice{Model: "claude-opus-5", ServiceTier: "flex"}, "drop ServiceTier"},
		{nil, choice{Model: "azure/d"}, "set AZURE_OPENAI_ENDPOINT"},
		{nil, choice{Model: "m", BaseURL: "user:hush@localhost:8080"}, "BaseURL is not an HTTP address"},
		{env{"OPENAI_BASE_URL": "localhost"}, choice{Model: "gpt-5"}, "OPENAI_BASE_URL is not"},
		{nil, choice{Model: "gpt-5", API: "response"}, `did you mean "responses"`},
		{nil, choice{Model: "claude-opus-5", API: "chat"}, "drop API"},
		{nil, choice{BaseURL: "http://two.test/v1"}, "the server has 2"},
		{nil, choice{BaseURL: "http://down.test/v1"}, "name one with Model"},
		{nil, choice{Model: "ollama/a\tb"}, "control character"},
		{nil, choice{Model: "ollama/m", Header: http.Header{"A": {"hush\r\nB: c"}}}, `header "A"`},
		{nil, choice{Model: "ollama/m", Header: http.Header{"a b": {"c"}}}, `header "a b"`},
	} {
		c, _ := newCatalog(tt.env)
		_, err := c.Resolve(t.Context(), tt.choice)
		_, fromServer := errors.AsType[*llm.Error](err)
		if message := fmt.Sprint(err); fromServer || !strings.Contains(message, tt.want) || !strings.Contains(message, "; ") || strings.Contains(message, "hush") {
			t.Errorf("%+v with %v: got %v, want a usage error with %q and no secret", tt.choice, tt.env, err, tt.want)
		}
	}
}

func TestBadRows(t *testing.T) {
	for want, rows := range map[string][]catalog.Vendor{
		"give it a name":   {{BaseURL: "http://one.test"}},
		"two rows":         {{Name: "a"}, {Name: "a"}},
		"has no address":   {{Name: "a"}},
		"not in the table": {{Name: "a", Models: []catalog.ModelRow{{Name: "m", Like: "anthropic/claud"}}}},
		"unknown API":      {{Name: "a", BaseURL: "http://one.test", API: "soap"}},
	} {
		c, _ := newCatalog(nil)
		c.Custom = rows
		if _, err := c.Resolve(t.Context(), catalog.Choice{Model: "a/m"}); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%+v: got %v, want %q", rows, err, want)
		}
	}
}

func TestAKeyGoesOnlyToItsVendor(t *testing.T) {
	probe, _ := newCatalog(nil)
	variables := env{"AZURE_OPENAI_ENDPOINT": "https://r.test", "AWS_REGION": "r", "GOOGLE_CLOUD_PROJECT": "p"}
	for _, name := range probe.KeyVariables() {
		variables[name] = " <" + name + ">\r\n"
	}
	for _, tt := range []struct {
		choice       catalog.Choice
		header, want string
	}{
		{catalog.Choice{Model: "gpt-5"}, "Authorization", "Bearer <OPENAI_API_KEY>"},
		{catalog.Choice{Model: "openai/m", BaseURL: "http://one.test/v1"}, "Authorization", "Bearer <OPENAI_API_KEY>"},
		{catalog.Choice{Model: "openrouter/openai/gpt-5"}, "Authorization", "Bearer <OPENROUTER_API_KEY>"},
		{catalog.Choice{Model: "claude-opus-5"}, "X-Api-Key", "<ANTHROPIC_API_KEY>"},
		{catalog.Choice{Model: "gemini-2.5-pro"}, "X-Goog-Api-Key", "<GOOGLE_API_KEY>"},
		{catalog.Choice{Provider: "bedrock"}, "Authorization", "Bearer <AWS_BEARER_TOKEN_BEDROCK>"},
		{catalog.Choice{Provider: "vertex"}, "Authorization", "Bearer <CLOUDSDK_AUTH_ACCESS_TOKEN>"},
		{catalog.Choice{Model: "azure/d"}, "Api-Key", "<AZURE_OPENAI_API_KEY>"},
		{catalog.Choice{Model: "corp/claude-opus-5"}, "X-Api-Key", "<CORP_KEY>"},
		{catalog.Choice{Model: "gpt-5", KeyCommand: "<command>"}, "Authorization", "Bearer <command>"},
		{catalog.Choice{Model: "gpt-5", BaseURL: "http://one.test/v1"}, "", ""},
		{catalog.Choice{Model: "claude-opus-5", BaseURL: "http://one.test", API: "anthropic"}, "", ""},
		{catalog.Choice{Model: "ollama/m", API: "chat"}, "Authorization", "Bearer <OLLAMA_API_KEY>"},
	} {
		c, n := newCatalog(variables)
		c.RunKeyCommand = func(_ context.Context, command string) (string, error) { return command + "\r\n", nil }
		_ = call(t, resolve(t, c, tt.choice).Model)
		got, want := http.Header{}, http.Header{}
		if tt.header != "" {
			want.Set(tt.header, tt.want)
		}
		maps.Copy(got, n.requests[0].Header)
		maps.DeleteFunc(got, func(_ string, values []string) bool { return !strings.Contains(values[0], "<") })
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%+v sent other keys (-want +got):\n%s", tt.choice, diff)
		}
	}
}

func TestHeadersFromTheSDKsVariables(t *testing.T) {
	variables := env{
		"ANTHROPIC_AUTH_TOKEN": "token", "ANTHROPIC_CUSTOM_HEADERS": "X-A: 1:2\r\nX-B:3",
		"OPENAI_API_KEY": "k", "OPENAI_ORG_ID": "org", "OPENAI_PROJECT_ID": "project", "XAI_API_KEY": "k",
	}
	for model, want := range map[string]string{"claude-opus-5": "Bearer token|1:2|3|||", "gpt-6-sol": "Bearer k|||org|project|", "grok-4.5": "Bearer k|||||"} {
		c, n := newCatalog(variables)
		_ = call(t, resolve(t, c, catalog.Choice{Model: model}).Model)
		var got []string
		for _, name := range []string{"Authorization", "X-A", "X-B", "OpenAI-Organization", "OpenAI-Project", "X-Api-Key"} {
			got = append(got, n.requests[0].Header.Get(name))
		}
		if strings.Join(got, "|") != want {
			t.Errorf("%s got %q, want %s", model, got, want)
		}
	}
}

func TestGcloudsTokenGoesOnlyToVertex(t *testing.T) {
	for address, want := range map[string]string{"": "Bearer gcloud auth print-access-token", "https://proxy.test": ""} {
		c, n := newCatalog(env{"GOOGLE_CLOUD_PROJECT": "p"})
		c.RunKeyCommand = func(_ context.Context, command string) (string, error) { return command, nil }
		_ = call(t, resolve(t, c, catalog.Choice{Provider: "vertex", BaseURL: address, ServiceTier: llm.TierFlex}).Model)
		if header := n.requests[0].Header; header.Get("Authorization") != want || header.Get("X-Vertex-AI-LLM-Shared-Request-Type") != "flex" {
			t.Errorf("%q got %v", address, header)
		}
	}
}

func TestBadKeyCommand(t *testing.T) {
	for output, failure := range map[string]error{"hush": errors.New("exit status 1"), "": nil, "hush\nhush": nil} {
		c, n := newCatalog(nil)
		c.RunKeyCommand = func(context.Context, string) (string, error) { return output, failure }
		err := call(t, resolve(t, c, catalog.Choice{Model: "gpt-5", KeyCommand: "x"}).Model)
		if e, ok := errors.AsType[*llm.Error](err); !ok || e.Code != llm.CodeAuth || strings.Contains(e.Message, "hush") || len(n.requests) > 0 {
			t.Errorf("output %q: got %v after %d requests, want an auth error before any", output, err, len(n.requests))
		}
	}
}

func TestRowOverABuiltInVendor(t *testing.T) {
	c, n := newCatalog(env{"OPENAI_API_KEY": "personal", "GATEWAY": "shared", "OPENAI_BASE_URL": "http://ignored.test"})
	c.Custom = []catalog.Vendor{{Name: "openai", BaseURL: "http://one.test/v1", KeyEnv: "GATEWAY", Headers: map[string]string{"a": "row", "b": "row"}}}
	_ = call(t, resolve(t, c, catalog.Choice{Header: http.Header{"B": {"flag"}}}).Model)
	req := n.requests[0]
	got := []string{req.URL.String(), req.Header.Get("Authorization"), req.Header.Get("A"), req.Header.Get("B")}
	if want := []string{"http://one.test/v1/chat/completions", "Bearer shared", "row", "flag"}; !slices.Equal(got, want) {
		t.Errorf("sent %q, want %q", got, want)
	}
}

func TestModelsOfAServer(t *testing.T) {
	c, _ := newCatalog(nil)
	got, err := c.Models(t.Context(), catalog.Choice{Provider: "openai", BaseURL: "http://two.test/v1"})
	want := []catalog.ModelInfo{{Provider: "openai", Model: "a"}, {Provider: "openai", Model: "gpt-5"}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v, %v; want %v", got, err, want)
	}
}

func TestPrice(t *testing.T) {
	for text, want := range map[string]*catalog.Price{
		"3,15":                 {Input: 3, Output: 15},
		"0, 0":                 {},
		"[3, 15, 0.3, '3.75']": {Input: 3, Output: 15, CacheRead: 0.3, CacheWrite: 3.75},
		"3":                    nil, "1,2,3,4,5": nil, "-1,2": nil, "NaN,1": nil, "1,Inf": nil, "$1,$2": nil, "1,": nil, "{input: 1}": nil,
	} {
		var row, again catalog.Vendor
		err := yaml.Unmarshal([]byte("price: "+text), &row)
		if want == nil {
			if err == nil {
				t.Errorf("%q was taken for %v", text, row.Price)
			}
			continue
		}
		saved, _ := yaml.Marshal(row)
		if err := errors.Join(err, yaml.Unmarshal(saved, &again)); err != nil || !cmp.Equal(again.Price, want) {
			t.Errorf("%q gave %v, %v; want %v", text, again.Price, err, want)
		}
	}
}

func BenchmarkResolve(b *testing.B) {
	c, _ := newCatalog(env{"XAI_API_KEY": "k"})
	for b.Loop() {
		if _, err := c.Resolve(b.Context(), catalog.Choice{Model: "xai/grok-4.5"}); err != nil {
			b.Fatal(err)
		}
	}
}

func TestOllamaIsAskedAheadOfTheFirstCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, n := newCatalog(env{"OLLAMA_HOST": "ollama.test"})
		n.lists["http://ollama.test:11434/api/show"] = "{}"
		resolved := resolve(t, c, catalog.Choice{Model: "ollama/m"})
		resolved.Prepare(t.Context())
		synctest.Wait()
		ahead := len(n.requests)
		if _ = call(t, resolved.Model); ahead != 1 || len(n.requests) != 2 || n.requests[1].URL.Path != "/api/chat" {
			t.Errorf("%d requests ahead, and %d in all", ahead, len(n.requests))
		}
	})
}
