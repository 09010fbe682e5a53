// Otlp reads an OTLP request on stdin as the OpenTelemetry collector does, and
// prints one JSON object for each span.
package main

import (
	"encoding/json"
	"io"
	"log"
	"os"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

func main() {
	request, err := io.ReadAll(os.Stdin)
	if err != nil {
		log.Fatal(err)
	}
	traces, err := new(ptrace.ProtoUnmarshaler).UnmarshalTraces(request)
	if err != nil {
		log.Fatal(err)
	}
	out := json.NewEncoder(os.Stdout)
	for _, resource := range traces.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				events := map[string]any{}
				for _, event := range span.Events().All() {
					events[event.Name()] = event.Attributes().AsRaw()
				}
				if err := out.Encode(map[string]any{
					"name": span.Name(), "kind": span.Kind().String(), "status": span.Status().Code().String(),
					"trace": span.TraceID().String(), "id": span.SpanID().String(), "parent": span.ParentSpanID().String(),
					"start": span.StartTimestamp(), "end": span.EndTimestamp(),
					"attributes": span.Attributes().AsRaw(), "resource": resource.Resource().Attributes().AsRaw(), "events": events,
				}); err != nil {
					log.Fatal(err)
				}
			}
		}
	}
}
