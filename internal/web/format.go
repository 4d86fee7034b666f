package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/microcosm-cc/bluemonday"
	"github.com/tidwall/gjson"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/util"

	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/service"
	"pawl/internal/stats"
	"pawl/internal/text"
	"pawl/internal/tool"
)

func functions(svc *service.Service) template.FuncMap {
	return template.FuncMap{
		"markdown": markdown, "when": when, "tone": tone, "input": callInput, "loopPath": loopPath, "repoName": svc.Repos.NameOf,
		"line": text.FirstLine, "clip": text.TruncateMiddle, "count": text.Count, "base": path.Base, "comma": humanize.Comma,
		"summary": func(call run.ToolCall) string { return tool.Summary([]run.ToolCall{call}) },
		"percent": func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
		"depth":   func(name string) int { return min(4, strings.Count(name, "/")) },
		"took": func(r run.Run) string {
			return text.Duration(cmp.Or(r.Ended, time.Now()).Sub(r.Started).Round(time.Second))
		},
		"height":   func(cost, most run.Money) float64 { return max(0.6, 40*cost.Dollars()/max(most, 1).Dollars()) },
		"times":    func(a, b int) int { return a * b },
		"tightest": tightest,
		"rate":     func(name string, rate stats.Rate) namedRate { return namedRate{name, rate} },
	}
}

type namedRate struct {
	Name string
	stats.Rate
}

// use is what a loop has spent in a period, and its cap on that, if it has one.
type use struct {
	Period     run.Period
	Spent, Cap run.Money
}

// tightest returns the cap that a loop has used the most of, or else its month.
func tightest(l query.ServedLoop) use {
	most := use{Period: run.PerMonth, Spent: l.Spent[run.PerMonth]}
	for _, c := range l.Budget.Caps(run.ScopeLoop) {
		if c.Period != run.PerRun && c.Amount > 0 && (most.Cap == 0 || l.Spent[c.Period].Dollars()/c.Amount.Dollars() > most.Spent.Dollars()/most.Cap.Dollars()) {
			most = use{c.Period, l.Spent[c.Period], c.Amount}
		}
	}
	return most
}

// tone is the colour of a state.
func tone(state string) string {
	switch run.Outcome(state) {
	case run.Done, run.Outcome(run.SlotRan):
		return "good"
	case run.Running, "review":
		return "live"
	case run.Waiting, run.Halted, run.Interrupted, run.Outcome(run.SlotMissed), "paused":
		return "warn"
	case run.Failed, run.Violation, run.Errored, "broken":
		return "bad"
	default:
		return "quiet"
	}
}

// when says how long ago a time is, or how far ahead. The page's script adds the reader's own clock time.
func when(t time.Time) template.HTML {
	words := humanize.RelTime(t, time.Now(), "ago", "")
	if t.After(time.Now().Add(time.Second)) {
		words = "in " + words
	}
	return template.HTML(fmt.Sprintf(`<time datetime="%s" title="%[1]s">%s</time>`, t.UTC().Format(time.RFC3339), strings.TrimSpace(words)))
}

// callInput lays out a call's input, with each text as it is and not as JSON has it.
func callInput(raw json.RawMessage) string {
	var lines []string
	for key, value := range gjson.ParseBytes(raw).ForEach {
		lines = append(lines, strings.TrimPrefix(key.Str+": "+value.String(), ": "))
	}
	return text.TruncateMiddle(strings.Join(lines, "\n"), 20_000)
}

// converter knows no HTML, so any that is in a report is text like the rest.
var converter = sync.OnceValues(func() (goldmark.Markdown, *bluemonday.Policy) {
	without := func(all []util.PrioritizedValue, html any) []util.PrioritizedValue {
		return slices.DeleteFunc(all, func(v util.PrioritizedValue) bool { return v.Value == html })
	}
	p := parser.NewParser(
		parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
		parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...))
	// There are no images, which would tell their host that the report is being read.
	allowed := bluemonday.NewPolicy().AllowElements(strings.Fields("p br hr h1 h2 h3 h4 h5 h6 ul ol li blockquote pre code em strong table thead tbody tr th td")...)
	allowed.AllowAttrs("href").OnElements("a").AllowURLSchemes("http", "https").RequireNoReferrerOnLinks(true)
	return goldmark.New(goldmark.WithParser(p), goldmark.WithExtensions(extension.Table)), allowed
})

func markdown(source string) (template.HTML, error) {
	var out bytes.Buffer
	md, allowed := converter()
	err := md.Convert([]byte(text.TruncateMiddle(text.StripControl(source), 100_000)), &out)
	return template.HTML(allowed.SanitizeBytes(out.Bytes())), err
}
