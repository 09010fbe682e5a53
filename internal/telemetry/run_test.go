package telemetry

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"agentctl/pkg/agent"
	"agentctl/pkg/llm"
	"agentctl/pkg/llm/llmtest"
)

func TestSpansUseTheConventionsNames(t *testing.T) {
	for vendor, name := range map[string]string{"bedrock": "aws.bedrock", "vertex": "gcp.vertex_ai"} {
		var exported bytes.Buffer
		collector := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(&exported, r.Body) }))
		variables := map[string]string{"OTEL_EXPORTER_OTLP_ENDPOINT": collector.URL}
		tracer, err := Start(func(name string) string { return variables[name] }, "test")
		if err != nil {
			t.Fatal(err)
		}
		tracer.sender.giveUp = func() {} // however slow the machine is
		model := llmtest.Script(llmtest.Say("ok").WithUsage(llm.Usage{InputTokens: 9, CacheWriteTokens: 7})).Model()
		model.Vendor = vendor
		a, err := agent.New(agent.Config{Model: model})
		if err != nil {
			t.Fatal(err)
		}
		for event := range a.Stream(t.Context(), agent.Task{Text: "hi"}) {
			tracer.Observe("", event)
		}
		if err := tracer.Close(); err != nil {
			t.Error(err)
		}
		collector.Close()
		for _, want := range []string{name, "gen_ai.usage.cache_creation.input_tokens"} {
			if !bytes.Contains(exported.Bytes(), []byte(want)) {
				t.Errorf("the spans of %s lack %s", vendor, want)
			}
		}
	}
}
