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

func TestProseKeepsWhatTheModelWrote(t *testing.T) {
	for _, source := range []string{
		"edit __init__.py and _private_ names",
		"match src/**/*.go, **/a/**/b, *.js and *.ts",
		"pass **kwargs and **options, or 2 * 3 * 4",
		`the pattern \d+\.\* in C:\_tmp`,
		"a[0](x) and ![b](c)",
		"[1]: a note",
	} {
		html, err := prose(source)
		if got := strings.TrimSpace(string(html)); err != nil || got != "<p>"+source+"</p>" {
			t.Errorf("%s: got %s, %v", source, got, err)
		}
	}
	for source, want := range map[string]string{
		"It is **very `bold`**, and &amp;": "<strong>very <code>bold</code></strong>, and &amp;amp;",
		"3. a\n7. b":                       `<li value="3">a</li>` + "\n" + `<li value="7">b</li>`,
		"a <b>\nc":                         "a &lt;b&gt;<br>",
		"[a](https://other.test)":          `[a](<a href="https://other.test" rel="noreferrer">https://other.test</a>)`,
	} {
		if html, err := prose(source); err != nil || !strings.Contains(string(html), want) {
			t.Errorf("%s: got %s, %v, want %s", source, html, err, want)
		}
	}
}
