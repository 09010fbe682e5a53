package telemetry

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
)

// settings are what OpenTelemetry's standard variables say.
type settings struct {
	url      string // empty when nothing is to be exported
	header   http.Header
	resource attributes
	parent   spanContext // zero without TRACEPARENT
	// content lets prompts, answers and the arguments and results of tools into spans.
	content bool
	// caveat is a warning that spans are exported in another way than the variables ask.
	caveat error
}

func readSettings(getenv func(string) string, version string) (s settings, err error) {
	forTraces := func(name string) string {
		return cmp.Or(getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), getenv("OTEL_EXPORTER_OTLP_"+name))
	}
	isDisabled := strings.EqualFold(getenv("OTEL_SDK_DISABLED"), "true") || getenv("OTEL_TRACES_EXPORTER") == "none"
	if isDisabled || forTraces("ENDPOINT") == "" {
		return s, nil
	}
	parent, sampled := parseTraceparent(getenv("TRACEPARENT"))
	if !sampled {
		return s, nil
	}
	if forTraces("PROTOCOL") == "grpc" {
		return s, errors.New("OTLP over gRPC is not supported; " +
			"set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf, and name the collector's HTTP port, usually 4318")
	}
	endpoint, err := url.Parse(strings.TrimSpace(forTraces("ENDPOINT")))
	if err != nil || !isHTTP(endpoint) {
		return s, errors.New("the OTLP endpoint is no URL; write it as http://localhost:4318")
	}
	if getenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT") == "" {
		endpoint = endpoint.JoinPath("v1", "traces")
	}
	s = settings{url: endpoint.String(), header: http.Header{}, parent: parent}
	if forTraces("PROTOCOL") == "http/json" {
		s.caveat = errors.New("http/json is not supported, so spans go out as protobuf; " +
			"set OTEL_EXPORTER_OTLP_TRACES_PROTOCOL=http/protobuf")
	}

	if err := eachPair(forTraces("HEADERS"), s.header.Set); err != nil {
		return settings{}, fmt.Errorf("the OTLP headers %w", err)
	}
	s.header.Set("Content-Type", "application/x-protobuf")
	s.header.Set("User-Agent", "agentctl/"+version)

	resource := map[string]string{"service.name": "agentctl", "service.version": version}
	if err := eachPair(getenv("OTEL_RESOURCE_ATTRIBUTES"), func(key, value string) { resource[key] = value }); err != nil {
		return settings{}, fmt.Errorf("OTEL_RESOURCE_ATTRIBUTES %w", err)
	}
	resource["service.name"] = cmp.Or(getenv("OTEL_SERVICE_NAME"), resource["service.name"])
	s.resource.texts("", resource)

	switch strings.ToLower(getenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT")) {
	case "true", "span_only", "span_and_event":
		s.content = true
	}
	return s, nil
}

func isHTTP(address *url.URL) bool {
	return (address.Scheme == "http" || address.Scheme == "https") && address.Host != ""
}

// eachPair reads a list such as a=1,b=two%20words. Its error quotes nothing,
// since a header holds a key.
func eachPair(list string, visit func(key, value string)) error {
	for pair := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		key, escaped, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		key = strings.TrimSpace(key)
		if !found || key == "" || err != nil {
			return errors.New("cannot be read; write them as KEY=VALUE,KEY=VALUE, with %2C for a comma and %25 for a percent sign")
		}
		visit(key, value)
	}
	return nil
}

// parseTraceparent reads the W3C form VERSION-TRACE-SPAN-FLAGS. As that standard
// asks, any other text starts a new trace.
func parseTraceparent(text string) (parent spanContext, sampled bool) {
	var version, flags [1]byte
	parts := strings.Split(strings.TrimSpace(text), "-")
	for i, field := range [][]byte{version[:], parent.trace[:], parent.span[:], flags[:]} {
		if i >= len(parts) || len(parts[i]) != hex.EncodedLen(len(field)) {
			return spanContext{}, true
		}
		if _, err := hex.Decode(field, []byte(parts[i])); err != nil {
			return spanContext{}, true
		}
	}
	if version[0] == 0xff || parent.trace == (traceID{}) || parent.span == (spanID{}) {
		return spanContext{}, true
	}
	return parent, flags[0]&1 == 1
}
