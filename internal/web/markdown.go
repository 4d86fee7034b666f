package web

import (
	"bytes"
	"html/template"
	"regexp"
	"slices"
	"sync"

	"github.com/microcosm-cc/bluemonday"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer/html"
	gtext "github.com/yuin/goldmark/text"
	"github.com/yuin/goldmark/util"

	"pawl/internal/text"
)

// maxMarkdownSize is how much of a text is converted. The middle of a longer text is left out.
const maxMarkdownSize = 100_000

// newConverter returns a converter that has no parser for HTML, so that any HTML in the text is shown as text.
func newConverter(options []parser.Option, extras ...goldmark.Option) goldmark.Markdown {
	blocks := slices.DeleteFunc(parser.DefaultBlockParsers(), func(p util.PrioritizedValue) bool {
		return p.Value == parser.NewHTMLBlockParser() || p.Value == parser.NewListItemParser()
	})
	blocks = append(blocks, util.Prioritized(numberedItemParser{parser.NewListItemParser()}, 400))
	base := goldmark.WithParser(parser.NewParser(append(options, parser.WithBlockParsers(blocks...))...))
	return goldmark.New(append([]goldmark.Option{base, goldmark.WithExtensions(extension.Table)}, extras...)...)
}

// fullConverter is for the text that Pawl writes, in which everything that is not meant as Markdown is escaped.
var fullConverter = sync.OnceValue(func() goldmark.Markdown {
	inlines := slices.DeleteFunc(parser.DefaultInlineParsers(), func(p util.PrioritizedValue) bool {
		return p.Value == parser.NewRawHTMLParser()
	})
	return newConverter([]parser.Option{parser.WithInlineParsers(inlines...)})
})

// literalConverter is for the text that a model or a user writes, which is full of names like __init__.py and
// src/**/*.go. Within a line, only code spans and bold words are Markdown, and every other character is kept.
var literalConverter = sync.OnceValue(func() goldmark.Markdown {
	inlines := parser.WithInlineParsers(
		util.Prioritized(parser.NewCodeSpanParser(), 100),
		util.Prioritized(boldParser{parser.NewEmphasisParser()}, 500))
	return newConverter([]parser.Option{inlines},
		goldmark.WithExtensions(extension.Linkify),
		goldmark.WithRendererOptions(html.WithHardWraps(), html.WithWriter(literalWriter{html.DefaultWriter})))
})

// literalWriter resolves neither backslashes nor entities.
type literalWriter struct{ html.Writer }

func (l literalWriter) Write(w util.BufWriter, source []byte) { l.RawWrite(w, source) }

var (
	boldStart = regexp.MustCompile(`^[\s(]\*\*[^\s*/.]`)
	boldEnd   = regexp.MustCompile(`^[^\s*/]\*\*[.,:;!?)]*(\s|$)`)
)

// boldParser accepts only two stars, at the start or the end of a word.
type boldParser struct{ parser.InlineParser }

func (p boldParser) Parse(parent ast.Node, block gtext.Reader, context parser.Context) ast.Node {
	line, _ := block.PeekLine()
	around := string(block.PrecendingCharacter()) + string(line[:min(len(line), 16)])
	if !boldStart.MatchString(around) && !boldEnd.MatchString(around) {
		return nil
	}
	return p.InlineParser.Parse(parent, block, context)
}

var itemNumber = regexp.MustCompile(`^\s*(\d+)[.)]`)

// numberedItemParser gives each item of a list the number that it has in the text.
type numberedItemParser struct{ parser.BlockParser }

func (p numberedItemParser) Open(
	parent ast.Node, reader gtext.Reader, context parser.Context,
) (ast.Node, parser.State) {
	line, _ := reader.PeekLine()
	item, state := p.BlockParser.Open(parent, reader, context)
	if number := itemNumber.FindSubmatch(line); item != nil && number != nil {
		item.SetAttributeString("value", number[1])
	}
	return item, state
}

// htmlPolicy allows no images, because loading an image would reveal to its host that the report is being read.
var htmlPolicy = sync.OnceValue(func() *bluemonday.Policy {
	policy := bluemonday.NewPolicy().AllowElements(
		"p", "br", "hr", "h1", "h2", "h3", "h4", "h5", "h6", "ul", "ol", "li", "blockquote", "pre", "code",
		"em", "strong", "table", "thead", "tbody", "tr", "th", "td")
	policy.AllowAttrs("href").OnElements("a").AllowURLSchemes("http", "https").RequireNoReferrerOnLinks(true)
	policy.AllowAttrs("value").Matching(bluemonday.Integer).OnElements("li")
	return policy
})

// markdown converts Markdown that Pawl has written to safe HTML.
func markdown(source string) (template.HTML, error) { return convert(fullConverter(), source) }

// prose converts the text of a model or a user to safe HTML.
func prose(source string) (template.HTML, error) { return convert(literalConverter(), source) }

func convert(converter goldmark.Markdown, source string) (template.HTML, error) {
	source = text.TruncateMiddle(text.StripControl(source), maxMarkdownSize)
	var converted bytes.Buffer
	if err := converter.Convert([]byte(source), &converted); err != nil {
		return "", err
	}
	return template.HTML(htmlPolicy().SanitizeBytes(converted.Bytes())), nil
}
