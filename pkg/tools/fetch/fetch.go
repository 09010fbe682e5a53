// Package fetch is the tool that reads the web. Give [Tool] to an agent.
//
// It reads at most 5 MiB, for at most a minute, and runs no JavaScript. The address is checked
// as each connection is made, so the check holds after DNS and on redirects. Behind a proxy
// the name can only be looked up beforehand, and only the proxy can guard against a name
// that resolves differently for it.
package fetch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"agentctl/pkg/tools"
	"agentctl/pkg/tools/internal/htmltext"
	"agentctl/pkg/tools/rule"
)

const (
	maxPageSize  = 5 << 20 // after decompression
	fetchTimeout = time.Minute
)

// Tool returns the tool that reads a web page as text. It reaches public addresses
// only, unless an allow rule names the host.
func Tool() tools.Tool { return through(http.ProxyFromEnvironment) }

func through(proxy proxyFunc) tools.Tool {
	return tools.Tool{
		Name:         tools.RoleFetch,
		Role:         tools.RoleFetch,
		Description:  "Get an http or https URL. A web page comes as readable text with its links.",
		Input:        json.RawMessage(`{"type":"object","properties":{"url":{"type":"string"}},"required":["url"],"additionalProperties":false}`),
		MainArgument: "url",
		RuleKind:     rule.URL,
		ReadOnly:     true,
		Run: tools.Typed(func(ctx context.Context, call *tools.Call, in struct{ URL string }) (tools.Output, error) {
			client := &http.Client{Transport: guardedTransport{proxy, call.Rules()}, Timeout: fetchTimeout}
			text, err := fetch(ctx, client, in.URL)
			return tools.Text(text), err
		}),
	}
}

func fetch(ctx context.Context, client *http.Client, address string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || !isWebURL(request.URL) {
		return "", tools.Errorf(tools.CodeInvalidInput,
			"%.200q is not an http or https URL; write it in full, as in https://example.com/", address)
	}
	request.Header.Set("User-Agent", "agentctl")
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	response, err := client.Do(request)
	if denied, ok := errors.AsType[*tools.Error](err); ok {
		return "", denied
	}
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := pageText(response)
	if response.StatusCode >= http.StatusMultipleChoices {
		return "", fmt.Errorf("the server answered %s\n%.2000s", response.Status, text)
	}
	return text, err
}

func isWebURL(u *url.URL) bool {
	return (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

func pageText(response *http.Response) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(response.Body, maxPageSize+1))
	if err != nil {
		return "", fmt.Errorf("the page broke off: %w; try again", err)
	}
	isCut := len(raw) > maxPageSize
	note := ""
	if isCut {
		note = fmt.Sprintf("\n[the page goes on; only its first %d MiB were read]", maxPageSize>>20)
	}
	contentType := response.Header.Get("Content-Type")
	sniffed := http.DetectContentType(raw)
	mediaType, _, err := mime.ParseMediaType(contentType)
	if err != nil {
		mediaType, _, _ = strings.Cut(sniffed, ";")
	}
	if !strings.HasPrefix(sniffed, "text/") && !strings.HasPrefix(mediaType, "text/") {
		return "", fmt.Errorf("the URL gives %s, which is not text", mediaType)
	}
	// The library guesses from the first 1,024 bytes alone, so a guess is used only for what is
	// not UTF-8. A page that we cut may end within a character.
	encoding, _, certain := charset.DetermineEncoding(raw, contentType)
	if certain || !isCut && !utf8.Valid(raw) {
		if raw, err = encoding.NewDecoder().Bytes(raw); err != nil {
			return "", err
		}
	}
	text := strings.TrimPrefix(string(raw), "\uFEFF")
	if mediaType == "text/html" || mediaType == "application/xhtml+xml" {
		text = htmltext.Convert(text, response.Request.URL)
	}
	if text == "" {
		text = "[the page has no text; it may need JavaScript]"
	}
	return text + note, nil
}
