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
	// finishWait is how long more may take to follow a final finish reason.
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

	pending    strings.Builder // the lines of a payload that is not yet whole
	document   bool            // pending is a bare document, which ends with the body
	errorEvent bool
	unfinished bool   // an event has begun, and has given no payload yet
	remark     string // what the server has said in words since the last model data
	first      string // payload
	stray      string // the first line that is no part of a stream

	shape     shape
	decoded   int    // payloads since one last had the shape
	current   string // the line being read, with its end
	eventLine string // the last that named an event other than an error
}

// read returns nil if the reply is whole.
func (s *stream) read(ctx context.Context) error {
	reader := readers.Get().(*bufio.Reader)
	reader.Reset(s.body)
	defer func() {
		reader.Reset(nil)
		readers.Put(reader)
	}()
	for first := true; ; first = false {
		start, readErr := reader.ReadSlice('\n')
		known, err := s.familiar(start)
		if !known {
			if s.current, readErr = restOfLine(reader, start, readErr); first {
				s.current = strings.TrimPrefix(s.current, "\uFEFF")
			}
			err = s.lines(s.current)
		}
		if err = cmp.Or(err, ctx.Err()); err != nil {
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

// lines takes text up to a line feed, in which a carriage return also ends a line.
func (s *stream) lines(text string) error {
	for more := text != ""; more; {
		var line string
		line, text, _ = strings.Cut(text, "\r")
		more = text != "" && text != "\n"
		if err := s.line(strings.TrimSuffix(line, "\n")); err != nil {
			return err
		}
	}
	return nil
}

// familiar takes the lines that make up most of a stream, with no decoding: it
// does with a piece what the decoder did with that of the shape.
func (s *stream) familiar(line []byte) (known bool, err error) {
	switch {
	case s.shape.fixed == nil || s.pending.Len() > 0 || s.errorEvent || s.builder.ended:
		return false, nil
	case string(line) == "\n":
		s.unfinished = false
		return true, nil
	case s.eventLine != "" && string(line) == s.eventLine:
		s.unfinished = true
		return true, nil
	}
	quoted := s.shape.match(line)
	if quoted == nil {
		return false, nil
	}
	piece := gjson.Parse(string(quoted))
	if use := &s.shape.use; use.reasoning {
		s.builder.Reasoning(piece, use.into)
	} else {
		s.builder.Text(piece, use.into)
	}
	s.decoded, s.unfinished = 0, false
	return true, s.progress()
}

// learnShape follows the decoding of any payload, as that may have changed the
// meaning of the old shape. It tries less and less often while none fits.
func (s *stream) learnShape(payload gjson.Result, growth int) {
	s.shape.fixed = nil
	s.decoded++
	if b := s.builder; growth > 0 && growth == b.lastUse.bytes && !b.finished && s.decoded&(s.decoded-1) == 0 {
		before, after, _ := strings.Cut(s.current, payload.Raw)
		if field := strings.TrimSpace(before); (field == "" || field == "data:") && (after == "\n" || after == "\r\n") {
			s.shape.learn(s.current, len(before)-payload.Index, b.lastUse, payload)
		}
	}
}

func (s *stream) line(line string) error {
	if s.document {
		return s.hold(line)
	}
	if data, ok := strings.CutPrefix(line, "data:"); ok {
		return s.data(strings.TrimSpace(data))
	}
	if line = strings.TrimSpace(line); line == "" {
		return s.endEvent()
	}
	if line[0] == '{' || line[0] == '[' {
		if isJSON(line) {
			return s.payload(line)
		}
		s.document = s.first == ""
		return s.hold(line)
	}
	switch field, value, _ := strings.Cut(line, ":"); field {
	case "event":
		s.unfinished, s.errorEvent = true, strings.TrimSpace(value) == "error"
		if !s.errorEvent && strings.TrimSpace(s.current) == line {
			s.eventLine = s.current
		}
	case "error":
		return &report{body: value}
	case "", "id", "retry":
	default:
		s.unfinished, s.stray = true, cmp.Or(s.stray, line)
	}
	return nil
}

// data hands a payload over at once, without waiting for the end of its event.
func (s *stream) data(data string) error {
	s.builder.framed, s.unfinished = true, true
	switch {
	case s.pending.Len() > 0:
		return s.hold(data)
	case data == "[DONE]":
		return s.done()
	case data == "":
		return nil
	case data[0] != '{' && data[0] != '[' && !s.errorEvent:
		if strings.Contains(strings.ToLower(data), "error") {
			return &report{body: data}
		}
		s.remark = data // a keep-alive, if the reply goes on
		return nil
	case isJSON(data):
		return s.payload(data)
	}
	return s.hold(data)
}

func (s *stream) done() error {
	s.unfinished = false
	if !s.endsWithDone || s.builder.ended {
		return nil
	}
	if s.remark != "" && !s.builder.finished {
		return &report{body: s.remark} // gateways send the marker after a failure too
	}
	s.builder.End()
	s.pace()
	return nil
}

func (s *stream) hold(line string) error {
	if s.pending.Len()+len(line) > maxLine {
		return errLineTooLong
	}
	s.pending.WriteString(line)
	s.pending.WriteByte('\n')
	return nil
}

func (s *stream) endEvent() (err error) {
	if s.pending.Len() > 0 {
		text := s.pending.String()
		s.pending.Reset()
		if s.errorEvent || isJSON(text) {
			err = s.payload(text)
		} else if !s.builder.ended {
			err = malformed(text)
		}
	}
	s.errorEvent, s.unfinished = false, false
	return err
}

func (s *stream) payload(text string) error {
	if s.pending.Len() > 0 && !s.builder.ended {
		return malformed(s.pending.String()) // to go on would leave a hole in the reply
	}
	if s.errorEvent {
		return &report{body: text}
	}
	s.first, s.unfinished = cmp.Or(s.first, text), false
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
		return s.progress()
	case isFailure(payload):
		return PayloadError(payload)
	case payload.Get("message").Str != "":
		s.remark = payload.Raw
	}
	return nil
}

// progress follows model data.
func (s *stream) progress() error {
	if s.builder.size > maxReply {
		return errReplyTooLong
	}
	s.remark = ""
	s.pace()
	return nil
}

// pace renews the allowance of waiting time after model data.
func (s *stream) pace() {
	switch {
	case s.builder.ended:
		s.body.allowance = min(s.body.allowance, drainWait)
	case s.builder.final():
		s.body.allowance = min(s.body.idle, finishWait)
	default:
		s.body.allowance = s.body.idle
	}
}

// end judges a stream whose reading stopped with readErr.
func (s *stream) end(readErr error) error {
	torn := s.pending.Len() > 0 && !s.errorEvent && !isJSON(s.pending.String())
	cutInEvent := torn || s.unfinished && s.pending.Len() == 0 // it may have been an error, or more
	if !torn {
		if err := s.endEvent(); err != nil {
			return err
		}
	}
	switch b := s.builder; {
	case b.ended:
		return nil
	case errors.Is(readErr, errLineTooLong):
		return readErr
	case !cutInEvent && (b.final() || b.finished && errors.Is(readErr, io.EOF)):
		return nil
	case !errors.Is(readErr, io.EOF):
	case b.size == 0 && isJSON(s.remark):
		return &report{body: s.remark} // an error with neither a status nor an envelope
	case s.first == "" && len(s.stray) > len("event"): // not a field cut short
		return malformed(s.stray)
	}
	return readErr
}
