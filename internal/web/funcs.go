package web

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"html/template"
	"math"
	"path"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"pawl/internal/bench/report"
	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/runlog"
	"pawl/internal/served"
	"pawl/internal/stats"
	"pawl/internal/text"
)

// templateFuncs returns the functions that the templates can call.
func templateFuncs(repos *served.Set) template.FuncMap {
	return template.FuncMap{
		"activeTime":         activeTime,
		"barHeight":          barHeight,
		"base":               path.Base,
		"benchPath":          benchPath,
		"benchReport":        func(r run.Run) report.Report { return report.New(r) },
		"day":                report.Day,
		"clock":              clock,
		"comma":              humanize.Comma,
		"program":            func() string { return text.Program },
		"count":              text.Count,
		"date":               date,
		"firstLine":          text.FirstLine,
		"formatInput":        formatInput,
		"hasUndeliveredWork": hasUndeliveredWork,
		"isDue":              func(t time.Time) bool { return !t.After(time.Now()) },
		"isServed":           func(name string) bool { _, ok := repos.Lookup(name); return ok },
		"loopPath":           loopPath,
		"markdown":           markdown,
		"money":              money,
		"mostUsedCap":        mostUsedCap,
		"multiply":           func(a, b int) int { return a * b },
		"namedRate":          func(name string, rate stats.Rate) namedRate { return namedRate{Name: name, Rate: rate} },
		"once":               rand.Text,
		"percent":            func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
		"prose":              prose,
		"readinessPath":      readinessPath,
		"relativeTime":       relativeTime,
		"repoName":           repos.NameOf,
		"spend":              func(r run.Run) string { return r.SpendAs(money) },
		"summarizeCall":      summarizeCall,
		"taskDepth":          taskDepth,
		"testList":           newTestList,
		"tone":               tone,
		"truncate":           text.TruncateMiddle,
	}
}

// money formats an amount in whole cents, so that the amounts on a page line up. It rounds up, like [run.Money.String].
func money(m run.Money) string {
	if m > 0 && m < run.Cent {
		return "<" + run.Cent.String()
	}
	return ((m + run.Cent - 1) / run.Cent * run.Cent).String()
}

// testList is a row in a gate's results.
type testList struct {
	Label, Tone string
	Names       []string
}

func newTestList(label, tone string, names []string) testList { return testList{label, tone, names} }

// namedRate is a row of a loop's scorecard.
type namedRate struct {
	Name string
	stats.Rate
}

// capUsage is a loop's spend in one period.
type capUsage struct {
	Period run.Period
	Spent  run.Money
	Cap    run.Money
	// HasCap is false if the loop has no cap for the period. A cap of zero allows no spend.
	HasCap bool
}

func (u capUsage) share() float64 {
	if u.Cap == 0 {
		return math.Inf(1)
	}
	return u.Spent.Dollars() / u.Cap.Dollars()
}

// mostUsedCap returns the daily, weekly or monthly cap that a loop is closest to reaching.
// If the loop has no such cap, mostUsedCap returns the spend of the current month.
func mostUsedCap(loop query.ServedLoop) capUsage {
	most := capUsage{Period: run.PerMonth, Spent: loop.Spent[run.PerMonth]}
	for _, c := range loop.Budget.Caps(run.ScopeLoop) {
		if c.Period == run.PerRun {
			continue
		}
		usage := capUsage{Period: c.Period, Spent: loop.Spent[c.Period], Cap: c.Amount, HasCap: true}
		if !most.HasCap || usage.share() > most.share() {
			most = usage
		}
	}
	return most
}

// barHeight returns the height of a bar in a chart of spend. A cost of zero still gets a thin bar.
func barHeight(cost, highest run.Money) float64 {
	const minHeight, maxHeight = 0.6, 40
	return max(minHeight, maxHeight*cost.Dollars()/max(highest, 1).Dollars())
}

// taskDepth returns how far a task is indented, up to the deepest level that the style sheet has.
func taskDepth(name string) int { return min(4, strings.Count(name, "/")) }

// activeTime returns for how long a run has been running.
func activeTime(r runlog.Record) string {
	active, known := r.ActiveTime(time.Now())
	if !known {
		return "unknown"
	}
	return text.Duration(active.Round(time.Second))
}

// tone returns the CSS class that colours a run's outcome, a slot's state or the kind of a [inbox.Need].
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

// relativeTime returns an element such as "3 minutes ago" or "in 2 days". The page's script adds the local time.
func relativeTime(t time.Time) template.HTML {
	now := time.Now()
	words := strings.TrimSpace(humanize.RelTime(t, now, "ago", ""))
	if t.After(now.Add(time.Second)) {
		words = "in " + words
	}
	stamp := t.UTC().Format(time.RFC3339)
	return template.HTML(fmt.Sprintf(`<time datetime="%s">%s</time>`, stamp, words))
}

// date returns an element with a day and a time, in UTC. The page's script adds the local time.
func date(t time.Time) template.HTML {
	stamp := t.UTC().Format(time.RFC3339)
	return template.HTML(fmt.Sprintf(`<time datetime="%s">%s</time>`, stamp, t.UTC().Format("2006-01-02 15:04")))
}

// clock returns an element with a time of day, in UTC. The page's script adds the local time.
func clock(t time.Time) template.HTML {
	stamp := t.UTC().Format(time.RFC3339)
	return template.HTML(fmt.Sprintf(`<time datetime="%s">%s</time>`, stamp, t.UTC().Format("15:04:05 UTC")))
}

// formatInput lists the arguments of a tool call. Strings appear as plain text, without JSON's quotes and escapes.
func formatInput(input json.RawMessage) string {
	var lines []string
	for name, value := range gjson.ParseBytes(input).ForEach {
		if name.Str == "" {
			lines = append(lines, value.String()) // The input is not an object.
		} else {
			lines = append(lines, name.Str+": "+value.String())
		}
	}
	return strings.Join(lines, "\n")
}
