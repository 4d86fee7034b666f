package web

import (
	"bytes"
	"html/template"
	"slices"
	"sync"

	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/util"

	"pawl/internal/text"
)

// maxMarkdownSize is how much of a text is converted. The middle of a longer text is left out.
const maxMarkdownSize = 100_000

// markdownConverter has no parsers for HTML, so any HTML in a report is shown as text.
var markdownConverter = sync.OnceValue(func() goldmark.Markdown {
	blockParsers := slices.DeleteFunc(parser.DefaultBlockParsers(), func(p util.PrioritizedValue) bool {
		return p.Value == parser.NewHTMLBlockParser()
	})
	inlineParsers := slices.DeleteFunc(parser.DefaultInlineParsers(), func(p util.PrioritizedValue) bool {
		return p.Value == parser.NewRawHTMLParser()
	})
	withoutHTML := parser.NewParser(
		parser.WithBlockParsers(blockParsers...),
		parser.WithInlineParsers(inlineParsers...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...))
	return goldmark.New(goldmark.WithParser(withoutHTML), goldmark.WithExtensions(extension.Table))
})

// htmlPolicy allows no images, because loading an image would reveal to its host that the report is being read.
var htmlPolicy = sync.OnceValue(func() *bluemonday.Policy {
	policy := bluemonday.NewPolicy().AllowElements(
		"p", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "blockquote", "pre", "code",
		"em", "strong", "table", "thead", "tbody", "tr", "th", "td")
	policy.AllowAttrs("href").OnElements("a").AllowURLSchemes("http", "https").RequireNoReferrerOnLinks(true)
	return policy
})

// markdown converts untrusted Markdown to safe HTML.
func markdown(source string) (template.HTML, error) {
	source = text.TruncateMiddle(text.StripControl(source), maxMarkdownSize)
	var html bytes.Buffer
	if err := markdownConverter().Convert([]byte(source), &html); err != nil {
		return "", err
	}
	return template.HTML(htmlPolicy().SanitizeBytes(html.Bytes())), nil
}
