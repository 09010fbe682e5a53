package telemetry

import (
	"cmp"
	"crypto/rand"
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"strings"
	"time"
)

// This file writes OTLP's protobuf by hand. The generated types and their
// run-time library would slow the start of every run, traced or not. The field
// numbers are those of opentelemetry/proto/trace/v1/trace.proto.

type (
	traceID [16]byte
	spanID  [8]byte
)

type spanContext struct {
	trace traceID
	span  spanID
}

type spanKind uint64

const (
	kindInternal spanKind = 1
	kindClient   spanKind = 3
)

type span struct {
	spanContext
	parent     spanID
	name       string
	kind       spanKind
	start, end time.Time
	attributes attributes
	events     []message
	failure    string // the message of the status, if that is an error
}

func startSpan(parent spanContext, kind spanKind, operation, subject string) *span {
	s := &span{
		spanContext: parent,
		parent:      parent.span,
		kind:        kind,
		name:        strings.TrimSpace(operation + " " + subject),
		start:       time.Now(),
	}
	if s.trace == (traceID{}) {
		rand.Read(s.trace[:])
	}
	rand.Read(s.span[:])
	s.attributes.text("gen_ai.operation.name", operation)
	return s
}

// stop sets the span's end, unless it has one.
func (s *span) stop() {
	if s.end.IsZero() {
		s.end = time.Now()
	}
}

func (s *span) fail(code, message string) {
	s.attributes.text("error.type", code)
	s.failure = cmp.Or(message, code)
}

func (s *span) addEvent(name string, with attributes) {
	const maxEvents = 128 // as in OpenTelemetry's own libraries
	if len(s.events) < maxEvents {
		s.events = append(s.events, message{}.time(1, time.Now()).text(2, name).each(3, with))
	}
}

// encode returns the span as a Span message.
func (s *span) encode() message {
	m := message{}.bytes(1, s.trace[:]).bytes(2, s.span[:])
	if s.parent != (spanID{}) {
		m = m.bytes(4, s.parent[:])
	}
	m = m.text(5, s.name)
	m = m.varint(6, uint64(s.kind))
	m = m.time(7, s.start)
	m = m.time(8, s.end)
	m = m.each(9, s.attributes)
	m = m.each(11, s.events)
	if s.failure != "" {
		const statusError = 2
		status := message{}.text(2, s.failure).varint(3, statusError)
		m = m.bytes(15, status)
	}
	return m
}

// exportRequest encodes an ExportTraceServiceRequest.
func exportRequest(resourceAttributes attributes, spans []message) message {
	scope := message{}.text(1, "agentctl")
	scopeSpans := message{}.bytes(1, scope).each(2, spans)
	resource := message{}.each(1, resourceAttributes)
	resourceSpans := message{}.bytes(1, resource).bytes(2, scopeSpans)
	return message{}.bytes(1, resourceSpans)
}

// attributes are encoded KeyValues.
type attributes []message

func (a *attributes) add(key string, value message) {
	*a = append(*a, message{}.text(1, key).bytes(2, value))
}

// text leaves out an empty value.
func (a *attributes) text(key, value string) {
	if value != "" {
		a.add(key, message{}.text(1, value))
	}
}

func (a *attributes) texts(prefix string, values map[string]string) {
	for _, key := range slices.Sorted(maps.Keys(values)) {
		a.text(prefix+key, values[key])
	}
}

func (a *attributes) listOfOne(key, value string) {
	a.add(key, message{}.bytes(5, message{}.bytes(1, message{}.text(1, value))))
}

func (a *attributes) boolean(key string, value bool) {
	var bit uint64
	if value {
		bit = 1
	}
	a.add(key, message{}.varint(2, bit))
}

func (a *attributes) count(key string, value int) { a.add(key, message{}.varint(3, uint64(value))) }

func (a *attributes) number(key string, value float64) {
	a.add(key, message{}.fixed(4, math.Float64bits(value)))
}

// A message is protobuf. Each method appends the field with the given number.
type message []byte

func (m message) tag(field, wireType uint64) message {
	return binary.AppendUvarint(m, field<<3|wireType)
}

func (m message) varint(field, value uint64) message {
	return binary.AppendUvarint(m.tag(field, 0), value)
}

func (m message) fixed(field, value uint64) message {
	return binary.LittleEndian.AppendUint64(m.tag(field, 1), value)
}

func (m message) bytes(field uint64, value []byte) message {
	return append(binary.AppendUvarint(m.tag(field, 2), uint64(len(value))), value...)
}

// text replaces invalid UTF-8, since a collector refuses a whole request for one bad byte.
func (m message) text(field uint64, value string) message {
	return m.bytes(field, []byte(strings.ToValidUTF8(value, "\uFFFD")))
}

func (m message) time(field uint64, value time.Time) message {
	return m.fixed(field, uint64(value.UnixNano()))
}

func (m message) each(field uint64, values []message) message {
	for _, value := range values {
		m = m.bytes(field, value)
	}
	return m
}
