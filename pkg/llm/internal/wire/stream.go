package wire

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	// maxLine leaves room for what surrounds a value of 32 MiB.
	maxLine = 33 << 20
	// finishWait is how long more may take to follow a trusted finish reason.
	finishWait = 2 * time.Second
	// drainWait is how long the end of the body may take to follow the end
	// marker. Reading that far keeps the connection for the next call.
	drainWait = 100 * time.Millisecond
)

var errLineTooLong = errors.New("a line of over 32 MiB")

var readers = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, 32<<10) }}

// A stream finds the payloads in a body, whatever its content type claims: it
// may hold Server-Sent Events, a JSON value a line, or one JSON document.
type stream struct {
	body         *response
	builder      *Builder
	decoder      Decoder
	endsWithDone bool

	line         string          // the line being read, with its line ending
	pending      strings.Builder // the lines of a payload that is not yet whole
	isDocument   bool            // pending is a bare JSON document, which ends with the body
	inErrorEvent bool
	inEvent      bool // an event has begun, and has given no payload yet
	sawPayload   bool

	// These two explain a stream that ends without a reply.
	notice    string // the last message that came without model data after it
	strayLine string // the first line that is neither JSON nor a field of an event

	// The state of the fast path in shape.go.
	shape     shape
	decoded   int    // payloads decoded since a line last matched the shape
	eventLine string // the last "event:" line, unless it named an error
}

// read passes every payload to the decoder, and returns nil if the reply is whole.
func (s *stream) read(ctx context.Context) error {
	reader := readers.Get().(*bufio.Reader)
	reader.Reset(s.body)
	defer func() {
		reader.Reset(nil)
		readers.Put(reader)
	}()
	for first := true; ; first = false {
		// Repeats are taken where they lie, without a search for the end of each line.
		buffered, _ := reader.Peek(reader.Buffered())
		rest, err := s.takeRepeats(ctx, buffered)
		if err != nil {
			return err
		}
		_, _ = reader.Discard(len(buffered) - len(rest))

		start, readErr := reader.ReadSlice('\n')
		start, err = s.takeRepeats(ctx, start)
		if len(start) > 0 {
			s.line, readErr = restOfLine(reader, start, readErr)
			if first {
				s.line = strings.TrimPrefix(s.line, "\uFEFF")
			}
			err = s.takeLines(s.line)
		}
		if err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
		if readErr != nil {
			return s.end(readErr)
		}
	}
}

// restOfLine goes on from a call of ReadSlice. It returns the line with its end,
// or what there is of it and an error.
func restOfLine(reader *bufio.Reader, piece []byte, err error) (string, error) {
	var start []string
	for length := len(piece); errors.Is(err, bufio.ErrBufferFull); length += len(piece) {
		if length > maxLine {
			return "", errLineTooLong
		}
		start = append(start, string(piece))
		piece, err = reader.ReadSlice('\n')
	}
	if start == nil {
		return string(piece), err
	}
	return strings.Join(append(start, string(piece)), ""), err
}

// takeLines takes text up to a line feed, in which a carriage return also ends a line.
func (s *stream) takeLines(text string) error {
	for more := text != ""; more; {
		var line string
		line, text, _ = strings.Cut(text, "\r")
		more = text != "" && text != "\n"
		if err := s.takeLine(strings.TrimSuffix(line, "\n")); err != nil {
			return err
		}
	}
	return nil
}

func (s *stream) takeLine(line string) error {
	if s.isDocument {
		return s.hold(line)
	}
	if data, ok := strings.CutPrefix(line, "data:"); ok {
		return s.takeData(strings.TrimSpace(data))
	}
	line = strings.TrimSpace(line)
	if line == "" {
		return s.endEvent()
	}
	if line[0] == '{' || line[0] == '[' {
		if isJSON(line) {
			return s.takePayload(line)
		}
		s.isDocument = !s.sawPayload
		return s.hold(line)
	}
	field, value, _ := strings.Cut(line, ":")
	switch field {
	case "event":
		s.inEvent = true
		s.inErrorEvent = strings.TrimSpace(value) == "error"
		if !s.inErrorEvent && strings.TrimSpace(s.line) == line {
			s.eventLine = s.line
		}
	case "error":
		return &serverError{body: value}
	case "", "id", "retry": // a comment, or a field that no wire uses
	default:
		s.inEvent = true
		s.strayLine = cmp.Or(s.strayLine, line)
	}
	return nil
}

// takeData takes the value of a "data:" line. It decodes a whole payload at once,
// without waiting for the end of its event.
func (s *stream) takeData(data string) error {
	s.builder.isEventStream = true
	s.inEvent = true
	switch {
	case s.pending.Len() > 0:
		return s.hold(data)
	case data == "[DONE]":
		return s.takeDone()
	case data == "":
		return nil
	case data[0] != '{' && data[0] != '[' && !s.inErrorEvent:
		if strings.Contains(strings.ToLower(data), "error") {
			return &serverError{body: data}
		}
		s.notice = data // a keep-alive, if the reply goes on
		return nil
	case isJSON(data):
		return s.takePayload(data)
	}
	return s.hold(data)
}

// takeDone takes "[DONE]", which is the end marker on the chat wire.
func (s *stream) takeDone() error {
	s.inEvent = false
	if !s.endsWithDone || s.builder.ended {
		return nil
	}
	if s.notice != "" && !s.builder.finished {
		return &serverError{body: s.notice} // gateways send the marker after a failure too
	}
	s.builder.End()
	s.resetWait()
	return nil
}

// hold keeps a line of a payload that spans several.
func (s *stream) hold(line string) error {
	if s.pending.Len()+len(line) > maxLine {
		return errLineTooLong
	}
	s.pending.WriteString(line)
	s.pending.WriteByte('\n')
	return nil
}

// endEvent takes the payload that the held lines make up, if there are any.
func (s *stream) endEvent() (err error) {
	if s.pending.Len() > 0 {
		text := s.pending.String()
		s.pending.Reset()
		if s.inErrorEvent || isJSON(text) {
			err = s.takePayload(text)
		} else if !s.builder.ended {
			err = malformedError(text)
		}
	}
	s.inErrorEvent = false
	s.inEvent = false
	return err
}

// takePayload decodes an object, or each object of a list.
func (s *stream) takePayload(text string) error {
	if s.pending.Len() > 0 && !s.builder.ended {
		return malformedError(s.pending.String()) // to go on would leave a hole in the reply
	}
	if s.inErrorEvent {
		return &serverError{body: text}
	}
	s.sawPayload = true
	s.inEvent = false
	payload := gjson.Result{Type: gjson.JSON, Raw: text}
	if text[0] == '{' {
		return s.decode(payload)
	}
	for _, item := range payload.ForEach {
		if item.IsObject() {
			if err := s.decode(item); err != nil {
				return err
			}
		}
	}
	return nil
}

// decode gives the decoder one object. After the end marker, only an error still counts.
func (s *stream) decode(payload gjson.Result) error {
	if s.builder.ended {
		for _, part := range []gjson.Result{payload, payload.Get("response")} {
			if isFailure(part) {
				return PayloadError(part)
			}
		}
		return nil
	}
	before := s.builder.size
	s.builder.lastUse.bytes = 0
	if err := s.decoder.Decode(payload); err != nil {
		return err
	}
	s.learnShape(payload, s.builder.size-before)
	switch {
	case s.builder.size > before:
		return s.afterModelData()
	case isFailure(payload):
		return PayloadError(payload)
	case payload.Get("message").Str != "":
		s.notice = payload.Raw
	}
	return nil
}

// afterModelData checks the size of the reply, and restarts the idle timeout.
func (s *stream) afterModelData() error {
	if s.builder.size > maxReply {
		return errReplyTooLong
	}
	s.notice = ""
	s.resetWait()
	return nil
}

// resetWait sets how long the next model data, or the end of the body, may take.
func (s *stream) resetWait() {
	switch {
	case s.builder.ended:
		s.body.waitLeft = min(s.body.waitLeft, drainWait)
	case s.builder.hasTrustedFinish():
		s.body.waitLeft = min(s.body.idleTimeout, finishWait)
	default:
		s.body.waitLeft = s.body.idleTimeout
	}
}

// end returns nil if the reply was whole when reading stopped with readErr.
func (s *stream) end(readErr error) error {
	hasPending := s.pending.Len() > 0
	cutInPayload := hasPending && !s.inErrorEvent && !isJSON(s.pending.String())
	// The lost part of an event may have held an error, or more of the reply.
	cutInEvent := cutInPayload || s.inEvent && !hasPending
	if !cutInPayload {
		if err := s.endEvent(); err != nil {
			return err
		}
	}

	cleanEnd := errors.Is(readErr, io.EOF)
	isFinished := s.builder.hasTrustedFinish() || s.builder.finished && cleanEnd
	switch {
	case s.builder.ended:
		return nil
	case errors.Is(readErr, errLineTooLong):
		return readErr
	case isFinished && !cutInEvent:
		return nil
	case !cleanEnd:
		return readErr
	case s.builder.size == 0 && isJSON(s.notice):
		return &serverError{body: s.notice} // an error with neither a status nor an "error" member
	case !s.sawPayload && len(s.strayLine) > len("event"): // a shorter one may be a field that was cut
		return malformedError(s.strayLine)
	}
	return readErr
}
