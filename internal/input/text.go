// Package input reads what a user gives the command.
//
// [Sources.Task] joins the arguments, stdin and the attached files into one task, and
// [ReadText] reads a file of settings. Any path may be a pipe that never ends, so open
// one through [Interruptible] or [Start].
package input

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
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
// Text that is clean already is not copied.
func decode(raw string, from Encoding) (string, error) {
	text, _, err := transform.String(from.Decoder(), raw)
	if err != nil {
		return "", err
	}
	if strings.Contains(text, "\x00") {
		return "", errBinary
	}
	return strings.ReplaceAll(text, "\r\n", "\n"), nil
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
		if err == nil && !utf8.ValidString(text) {
			err = errors.New("it is not UTF-8; save it as UTF-8")
		}
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		return []byte(text), nil
	})
}

func readFile(path string, limit int) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", fmt.Errorf("cannot open %q: %w; check the path", path, errors.Unwrap(err))
	}
	defer file.Close()
	raw, err := readAll("", file, file, limit)
	if errors.Is(err, errTooLarge) {
		err = fmt.Errorf("%s: %w", path, err)
	}
	return raw, err
}

// readAll returns prefix and then file, which it reads through reader. It stops as soon as
// the file is past limit.
func readAll(prefix string, file *os.File, reader io.Reader, limit int) (string, error) {
	reader = io.LimitReader(reader, int64(limit)+1)
	var raw strings.Builder
	raw.WriteString(prefix)
	info, err := file.Stat()
	switch {
	case err != nil || !info.Mode().IsRegular():
		err = copyPipe(&raw, reader)
	case info.Size() > int64(limit):
		return "", errTooLarge
	default:
		raw.Grow(int(info.Size()))
		_, err = io.Copy(&raw, reader)
	}
	if raw.Len()-len(prefix) > limit {
		return "", errTooLarge
	}
	return raw.String(), err
}

// copyPipe is io.Copy for a source of unknown size. It reads all before it writes, so that
// raw grows only once.
func copyPipe(raw *strings.Builder, pipe io.Reader) error {
	var blocks []string
	size := 0
	buffer := make([]byte, 64<<10)
	for {
		n, err := pipe.Read(buffer)
		blocks = append(blocks, string(buffer[:n]))
		size += n
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
	}
	raw.Grow(size)
	for _, block := range blocks {
		raw.WriteString(block)
	}
	return nil
}
