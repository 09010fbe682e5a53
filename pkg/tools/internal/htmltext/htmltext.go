// Package htmltext reduces a web page to the text that a reader would see, with
// Markdown for its headings, lists, code and links.
package htmltext

import (
	"bytes"
	"net/url"
	"strings"
	"unicode"

	"golang.org/x/net/html"
)

// Convert returns the text of page. Links are made absolute against base.
//
// It works on tokens, which keeps it linear on any input. Libraries that build a
// tree take seconds or gigabytes on a small page made for the purpose.
func Convert(page string, base *url.URL) string {
	c := converter{base: base}
	for tokens := html.NewTokenizer(strings.NewReader(page)); tokens.Next() != html.ErrorToken; {
		switch token := tokens.Token(); {
		case c.hiddenBy != "":
			c.skip(token)
		case token.Type == html.TextToken:
			c.text(token.Data)
		case token.Type == html.StartTagToken, token.Type == html.SelfClosingTagToken:
			c.open(token)
		case token.Type == html.EndTagToken:
			c.close(token.Data)
		}
	}
	return string(bytes.TrimSpace(c.out))
}

type converter struct {
	base *url.URL
	out  []byte

	// These are written before the next word, so an element without text leaves no trace.
	breaks int
	space  bool
	prefix []byte

	link         string // the target of the open link
	linkStarted  bool
	preformatted bool
	hiddenBy     string // the name of the element being skipped
	hiddenDepth  int
}

func (c *converter) skip(token html.Token) {
	switch {
	case token.Data != c.hiddenBy:
	case token.Type == html.StartTagToken:
		c.hiddenDepth++
	case token.Type == html.EndTagToken:
		c.hiddenDepth--
		if c.hiddenDepth == 0 {
			c.hiddenBy = ""
		}
	}
}

func (c *converter) open(tag html.Token) {
	c.separate(tag.Data)
	switch tag.Data {
	case "script", "style", "noscript", "template", "svg", "iframe", "nav", "select":
		if tag.Type == html.StartTagToken {
			c.hiddenBy, c.hiddenDepth = tag.Data, 1
		}
	case "h1", "h2", "h3", "h4", "h5", "h6":
		c.prefix = []byte(strings.Repeat("#", int(tag.Data[1]-'0')) + " ")
	case "li":
		c.prefix = []byte("- ")
	case "tr":
		c.prefix = nil
	case "td", "th":
		c.space = true
		c.prefix = append(c.prefix, "| "...) // an empty cell keeps its column
	case "pre":
		c.close("a")
		c.write("```\n")
		c.preformatted = true
	case "img":
		c.text(attribute(tag, "alt"))
	case "a":
		c.close("a")
		if !c.preformatted {
			c.link = c.linkTarget(attribute(tag, "href"))
		}
	}
}

// linkTarget returns href as an absolute URL, or "" if it leads to no other web page.
func (c *converter) linkTarget(href string) string {
	if href == "" || href[0] == '#' {
		return ""
	}
	target, err := c.base.Parse(href)
	if err != nil || !strings.HasPrefix(target.Scheme, "http") {
		return ""
	}
	return target.String()
}

func (c *converter) close(name string) {
	switch name {
	case "a":
		if c.linkStarted {
			c.out = append(c.out, "]("+c.link+")"...)
		}
		c.link, c.linkStarted = "", false
	case "pre":
		if c.preformatted {
			c.out = append(bytes.TrimRight(c.out, "\n"), "\n```"...)
			c.preformatted = false
		}
	case "li", "h1", "h2", "h3", "h4", "h5", "h6", "table":
		c.prefix = nil
	}
	c.separate(name)
}

func (c *converter) separate(name string) {
	switch name {
	case "p", "h1", "h2", "h3", "h4", "h5", "h6", "pre", "table", "blockquote", "title", "hr":
		c.breaks = 2
	case "br", "div", "li", "ul", "ol", "tr", "dt", "dd", "section", "article", "header", "footer", "main", "aside",
		"figcaption", "caption", "summary", "details", "form", "address":
		c.breaks = max(c.breaks, 1)
	}
}

func (c *converter) text(text string) {
	if c.preformatted {
		c.write(text)
		return
	}
	for _, char := range text {
		if unicode.IsSpace(char) {
			c.space = true
		} else {
			c.write(string(char))
		}
	}
}

func (c *converter) write(text string) {
	if c.breaks > 0 {
		c.out = append(c.out, "\n\n"[:c.breaks]...)
	} else if c.space {
		c.out = append(c.out, ' ')
	}
	c.out = append(c.out, c.prefix...)
	if c.link != "" && !c.linkStarted {
		c.out = append(c.out, '[')
		c.linkStarted = true
	}
	c.out = append(c.out, text...)
	c.breaks, c.space, c.prefix = 0, false, nil
}

func attribute(tag html.Token, name string) string {
	for _, attribute := range tag.Attr {
		if attribute.Key == name {
			return strings.TrimSpace(attribute.Val)
		}
	}
	return ""
}
