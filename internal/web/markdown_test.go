package web

import (
	"strings"
	"testing"
)

func TestMarkdownProducesNoActiveContent(t *testing.T) {
	for source, want := range map[string]string{
		"**bold**":                      "<p><strong>bold</strong></p>",
		"<script>run()</script>":        "<p>&lt;script&gt;run()&lt;/script&gt;</p>",
		"a <img src=x> b":               "<p>a &lt;img src=x&gt; b</p>",
		"![](https://other.test/a.png)": "<p></p>",
		"[a](javascript:run())":         "<p>a</p>",
		"[a](https://other.test)":       `<p><a href="https://other.test" rel="noreferrer">a</a></p>`,
	} {
		html, err := markdown(source)
		if got := strings.TrimSpace(string(html)); err != nil || got != want {
			t.Errorf("%s: got %s, %v, want %s", source, got, err, want)
		}
	}
}
