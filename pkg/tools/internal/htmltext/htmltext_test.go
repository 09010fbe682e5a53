package htmltext_test

import (
	"net/url"
	"testing"

	"agentctl/pkg/tools/internal/htmltext"
)

func TestConvert(t *testing.T) {
	base := &url.URL{Scheme: "https", Host: "example.com", Path: "/docs/"}
	for page, want := range map[string]string{
		"<title>T</title><h2>A &amp;\n B</h2><p>one <b>two</b>,<br>three":                       "T\n\n## A & B\n\none two,\nthree",
		"<script>if (a<b) x('</p>')</script><style>p{}</style><svg><svg></svg>x</svg><!--c-->y": "y",
		"<ul><li>a<li></li><li><p>b</ul>c":                                                      "- a\n\n- b\nc",
		`see <a href="x?a=1&amp;b"> it</a> <a href="#top">up</a> <a href="/i"></a>`:             "see [it](https://example.com/docs/x?a=1&b) up",
		"a<pre>if x {\n\t<i>y</i>\n}\n</pre>b":                                                  "a\n\n```\nif x {\n\ty\n}\n```\n\nb",
		"<table><tr><th>k<th>v<tr><td>1<td><td>2</table>":                                       "| k | v\n| 1 | | 2",
	} {
		if got := htmltext.Convert(page, base); got != want {
			t.Errorf("Convert(%q) = %q, want %q", page, got, want)
		}
	}
}
