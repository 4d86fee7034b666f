package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"path"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/tidwall/gjson"

	"pawl/internal/query"
	"pawl/internal/run"
	"pawl/internal/stats"
	"pawl/internal/text"
)

// templateFuncs returns the functions that the templates can call.
func templateFuncs(repoName func(key string) string) template.FuncMap {
	return template.FuncMap{
		"barHeight":     barHeight,
		"base":          path.Base,
		"clock":         clock,
		"comma":         humanize.Comma,
		"count":         text.Count,
		"elapsed":       elapsed,
		"firstLine":     text.FirstLine,
		"formatInput":   formatInput,
		"loopPath":      loopPath,
		"markdown":      markdown,
		"mostUsedCap":   mostUsedCap,
		"multiply":      func(a, b int) int { return a * b },
		"namedRate":     func(name string, rate stats.Rate) namedRate { return namedRate{Name: name, Rate: rate} },
		"percent":       func(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) },
		"relativeTime":  relativeTime,
		"repoName":      repoName,
		"summarizeCall": summarizeCall,
		"taskDepth":     taskDepth,
		"tone":          tone,
		"truncate":      text.TruncateMiddle,
	}
}

// namedRate is a row of a loop's scorecard.
type namedRate struct {
	Name string
	stats.Rate
}

// capUsage is a loop's spend in one period.
type capUsage struct {
	Period run.Period
	Spent  run.Money
	// Cap is zero if the loop has no cap for the period.
	Cap run.Money
}

func (u capUsage) share() float64 { return u.Spent.Dollars() / u.Cap.Dollars() }

// mostUsedCap returns the daily, weekly or monthly cap that a loop is closest to reaching.
// If the loop has no such cap, mostUsedCap returns the spend of the current month.
func mostUsedCap(loop query.ServedLoop) capUsage {
	most := capUsage{Period: run.PerMonth, Spent: loop.Spent[run.PerMonth]}
	for _, c := range loop.Budget.Caps(run.ScopeLoop) {
		if c.Period == run.PerRun || c.Amount <= 0 {
			continue
		}
		usage := capUsage{Period: c.Period, Spent: loop.Spent[c.Period], Cap: c.Amount}
		if most.Cap == 0 || usage.share() > most.share() {
			most = usage
		}
	}
	return most
}

// barHeight returns the height of a day's bar in the spend chart. A day without spend still gets a thin bar.
func barHeight(cost, highest run.Money) float64 {
	const minHeight, maxHeight = 0.6, 40
	return max(minHeight, maxHeight*cost.Dollars()/max(highest, 1).Dollars())
}

// taskDepth returns how far a task is indented, up to the deepest level that the style sheet has.
func taskDepth(name string) int { return min(4, strings.Count(name, "/")) }

// elapsed returns how long a run took, or has taken so far.
func elapsed(r run.Run) string {
	end := cmp.Or(r.Ended, time.Now())
	return text.Duration(end.Sub(r.Started).Round(time.Second))
}

// tone returns the CSS class that colours a run's outcome, a slot's state or the kind of a [query.Need].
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
	return template.HTML(fmt.Sprintf(`<time datetime="%s" title="%s">%s</time>`, stamp, stamp, words))
}

// clock returns an element with a time of day, in UTC. The page's script adds the local time.
func clock(t time.Time) template.HTML {
	stamp := t.UTC().Format(time.RFC3339)
	return template.HTML(fmt.Sprintf(`<time datetime="%s" title="%[1]s">%s</time>`, stamp, t.UTC().Format("15:04:05 UTC")))
}

// formatInput lists the arguments of a tool call. Strings appear as plain text, without JSON's quotes and escapes.
func formatInput(input json.RawMessage) string {
	const maxSize = 20_000
	var lines []string
	for name, value := range gjson.ParseBytes(input).ForEach {
		if name.Str == "" {
			lines = append(lines, value.String()) // The input is not an object.
		} else {
			lines = append(lines, name.Str+": "+value.String())
		}
	}
	return text.TruncateMiddle(strings.Join(lines, "\n"), maxSize)
}
