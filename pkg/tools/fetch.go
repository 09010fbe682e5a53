package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"golang.org/x/net/html/charset"

	"agentctl/pkg/tools/internal/htmltext"
)

const (
	maxPageSize  = 5 << 20 // after decompression
	fetchTimeout = time.Minute
)

// Fetch returns a tool that reads a web page as text. It reaches public addresses
// only, unless an allow rule of its Set names the host.
func Fetch() Tool { return fetchThrough(http.ProxyFromEnvironment) }

func fetchThrough(proxy proxyFunc) Tool {
	client := &http.Client{Transport: guardedTransport{proxy}, Timeout: fetchTimeout}
	return Tool{
		Name:         fetchName,
		Description:  "Get an http or https URL. A web page comes as readable text with its links.",
		Input:        json.RawMessage(`{"type":"object","properties":{"url":{"type":"string"}},"required":["url"],"additionalProperties":false}`),
		MainArgument: "url",
		ReadOnly:     true,
		Run: decoded(func(ctx context.Context, in struct{ URL string }) (string, error) {
			return fetch(ctx, client, in.URL)
		}),
	}
}

func fetch(ctx context.Context, client *http.Client, address string) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil || request.URL.Scheme != "http" && request.URL.Scheme != "https" || request.URL.Hostname() == "" {
		return "", Errorf(CodeInvalidInput, "%.200q is not an http or https URL; write it in full, as in https://example.com/", address)
	}
	request.Header.Set("User-Agent", "agentctl")
	request.Header.Set("Accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
	response, err := client.Do(request)
	if denied, ok := errors.AsType[*Error](err); ok {
		return "", denied
	} else if err != nil {
		return "", err
	}
	defer response.Body.Close()
	text, err := pageText(response)
	if response.StatusCode >= http.StatusMultipleChoices {
		return "", fmt.Errorf("the server answered %s\n%.2000s", response.Status, text)
	}
	return text, err
}

func pageText(response *http.Response) (string, error) {
	raw, err := io.ReadAll(io.LimitReader(response.Body, maxPageSize+1))
	if err != nil {
		return "", fmt.Errorf("the page broke off: %w; try again", err)
	}
	note := ""
	if len(raw) > maxPageSize {
		note = fmt.Sprintf("\n[the page goes on; only its first %d MiB were read]", maxPageSize>>20)
	}
	contentType, sniffed := response.Header.Get("Content-Type"), http.DetectContentType(raw)
	mediaType, _, err := mime.ParseMediaType(contentType)
	if err != nil {
		mediaType, _, _ = strings.Cut(sniffed, ";")
	}
	if !strings.HasPrefix(sniffed, "text/") && !strings.HasPrefix(mediaType, "text/") {
		return "", fmt.Errorf("the URL gives %s, which is not text", mediaType)
	}
	// The library's guess rests on the first 1,024 bytes alone.
	if encoding, _, certain := charset.DetermineEncoding(raw, contentType); certain || note == "" && !utf8.Valid(raw) {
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

type proxyFunc func(*http.Request) (*url.URL, error)

// guardedTransport applies the rules and the address check to every request, and
// so to every redirect.
type guardedTransport struct{ proxy proxyFunc }

func (g guardedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, host := request.Context(), request.URL.Hostname()
	// Such a name is mapped to another before it is dialled, out of the rules' sight.
	if !isASCII(host) {
		return nil, Errorf(CodeInvalidInput, "the host %q is not ASCII; write its xn-- form", host)
	}
	rules := rulesFor(ctx, fetchName)
	if err := denial(rules.Judge(request.URL.String())); err != nil {
		return nil, err
	}
	proxy, err := g.proxy(request)
	if err != nil {
		return nil, err
	}
	var dialer net.Dialer
	switch {
	case rules.NamesHost(request.URL):
	case proxy != nil:
		// The proxy does the dialling, so the name can only be checked beforehand.
		if err := checkName(ctx, host); err != nil {
			return nil, err
		}
	default:
		dialer.Control = func(_, address string, _ syscall.RawConn) error {
			dialled, _ := netip.ParseAddrPort(address) // the zero address is not public
			return checkAddress(host, dialled.Addr())
		}
	}
	// A kept connection could carry a later request past the check.
	transport := &http.Transport{Proxy: http.ProxyURL(proxy), DialContext: dialer.DialContext, DisableKeepAlives: true}
	return transport.RoundTrip(request)
}

func checkName(ctx context.Context, host string) error {
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return Errorf(CodeDenied, "%s does not resolve here, so it is not known to be public; the user can permit it with --allow 'fetch(%[1]s)'", host)
	}
	for _, address := range addresses {
		if err := checkAddress(host, address); err != nil {
			return err
		}
	}
	return nil
}

func checkAddress(host string, address netip.Addr) error {
	if isPublic(address) {
		return nil
	}
	if strings.Contains(host, ":") {
		host = "[" + host + "]"
	}
	return Errorf(CodeDenied, "%s is a local or private address; the user can permit it with --allow 'fetch(%[1]s)'", host)
}
