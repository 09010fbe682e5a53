// Package input reads what a user gives the command.
//
// [Sources.Task] joins the arguments, stdin and the attached files into one task, and
// [ReadText] reads a file of settings. Any path may be a pipe that never ends, so open
// one through [Interruptible] or [Start].
package input

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/transform"
)

// Limit is the most that one run reads, in bytes.
const Limit = 32 << 20

var (
	errTooLarge = errors.New("input is over the limit of 32 MiB; send less, or let the model page through files with --tools read")
	errBinary   = errors.New("it has NUL bytes, so it is not text, an image or a PDF; " +
		"convert it to text, or for UTF-16 pass --encoding utf-16le")
)

// decode turns text as people save it into clean text: no byte-order mark, and
// LF for CRLF. Bytes that are not UTF-8 are left for the caller to judge.
func decode(raw []byte, from Encoding) ([]byte, error) {
	text, _, err := transform.Bytes(from.Decoder(), raw)
	if err != nil {
		return nil, err
	}
	if bytes.IndexByte(text, 0) >= 0 {
		return nil, errBinary
	}
	if bytes.Contains(text, []byte("\r\n")) {
		text = bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))
	}
	return text, nil
}

// ReadText returns the clean text of a file of settings, in which no byte may
// be lost. It returns when ctx ends, even if path is a pipe that never does.
func ReadText(ctx context.Context, path string) ([]byte, error) {
	return Interruptible(ctx, func() ([]byte, error) {
		raw, err := readFile(path, Limit)
		if err != nil {
			return nil, err
		}
		text, err := decode(raw, "")
		if err == nil && !utf8.Valid(text) {
			err = errors.New("it is not UTF-8; save it as UTF-8")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return text, nil
	})
}

func readFile(path string, limit int) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot open %q: %w; check the path", path, errors.Unwrap(err))
	}
	defer file.Close()
	raw, err := readAll(file, file, limit)
	if errors.Is(err, errTooLarge) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return raw, err
}

// readAll reads file through reader, and stops as soon as it is past limit.
func readAll(file *os.File, reader io.Reader, limit int) ([]byte, error) {
	reader = io.LimitReader(reader, int64(limit)+1)
	var raw []byte
	info, err := file.Stat()
	switch {
	case err != nil || !info.Mode().IsRegular():
		raw, err = io.ReadAll(reader)
	case info.Size() > int64(limit):
		return nil, errTooLarge
	default:
		sized := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
		_, err = sized.ReadFrom(reader)
		raw = sized.Bytes()
	}
	if len(raw) > limit {
		return nil, errTooLarge
	}
	return raw, err
}
