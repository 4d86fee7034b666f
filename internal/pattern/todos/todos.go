// Package todos is the pattern that keeps a repository's TODO comments sorted. The agent sees each of them once.
package todos

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"pawl/internal/git"
	"pawl/internal/glob"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

// batch is the most comments that one run gives the agent. The rest are new to the next.
const batch = 100

const task = `Sort and rank the numbered comments below. Read the code around them as far as you need.
Your report is one line for each, the most urgent first: its number, then bug, debt, stale or question, then why in a few words.
For example: "[3] bug: an empty cart divides by zero."`

// Sorter is the pattern.
type Sorter struct {
	Prompt  string
	Exclude []string
}

// todo is one comment. It is stored with the run, so its JSON names never change.
type todo struct {
	// Key goes by the words alone, so a comment that moves keeps it.
	Key  string `json:"key"`
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
	learnt
	// Asked is its number in this run's task, or 0.
	Asked int `json:"asked,omitempty"`
}

// learnt is what earlier runs know of a comment.
type learnt struct {
	// Since is the day that it was written, if git knows.
	Since string `json:"since,omitempty"`
	// Sort is empty until the agent has seen it.
	Sort string `json:"sort,omitempty"`
	Why  string `json:"why,omitempty"`
}

// remembered is a comment as a run's list of findings has it.
func (t todo) remembered() string {
	return strings.Join([]string{t.Key, t.Since, t.Sort, t.Why}, "\t")
}

var (
	// piece matches a string, or else the start of a comment in the notation of any common language.
	piece   = regexp.MustCompile(`("""|'''|^\s*(?:[;%]|\* |REM\b|(?:TODO|FIXME|HACK|XXX)[:(])|(?:^|\s)-- |//|#|/\*|<!--|\(\* |\{- )|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|` + "`[^`]*`" + `|[a-z]+://\S+`)
	marker  = regexp.MustCompile(`(?:^|[^\w.])((?:TODO|FIXME|HACK|XXX)\b.*)`)
	closer  = regexp.MustCompile(`\s*(\*/|-->|\*\)|-\}|"""|''').*`)
	foreign = regexp.MustCompile(`(?i)(^|/)(vendor|vendored|third[_-]party|node_modules|bower_components|\.yarn|\.?venv|site-packages|dist|\.pawl)/|\.(min\.\w+|map|lock|svg|pb\.go)$|-lock\.\w+$`)
)

// Scan implements [pattern.Pattern].
func (s Sorter) Scan(ctx context.Context, site pattern.Site) (pattern.Findings, error) {
	lines, err := site.Store().Grep(ctx, site.Base().Commit, "TODO", "FIXME", "HACK", "XXX")
	last, lastErr := site.Last(ctx)
	if err := cmp.Or(err, lastErr); err != nil {
		return pattern.Findings{}, run.ErrorScan.Errorf("%w", err)
	}
	todos := s.read(lines, last.Findings)
	if len(todos) == 0 {
		return pattern.Findings{Clean: true, Text: "there is no TODO, FIXME, HACK or XXX comment"}, nil
	}
	var asked, keys []string
	backlog := 0
	for i := range todos {
		if t := &todos[i]; t.Sort == "" && len(asked) < batch {
			asked = append(asked, "")
			t.Asked = len(asked)
		} else if t.Sort == "" {
			backlog++
		}
		keys = append(keys, todos[i].Key)
	}
	date(ctx, site, todos)
	for _, t := range todos {
		if t.Asked > 0 {
			asked[t.Asked-1] = fmt.Sprintf("[%d] %s:%d (%s): %s", t.Asked, t.Path, t.Line, cmp.Or(t.Since, "of unknown age"), t.Text)
		}
	}
	slices.Sort(keys)
	r := report{todos: todos}
	found := pattern.Findings{HasWork: true, Text: strings.Join(asked, "\n"), Digest: text.Digest(append(keys, fmt.Sprint(backlog))...), Report: r.String(), Keys: r.keys()}
	found.Data, err = json.Marshal(todos)
	return found, err
}

// read picks the comments out of some lines, with what is remembered of each.
func (s Sorter) read(lines []git.Line, remembered []string) (todos []todo) {
	known, copies := map[string]learnt{}, map[string]int{}
	for _, line := range remembered {
		if f := strings.SplitN(line, "\t", 4); len(f) == 4 {
			known[f[0]] = learnt{f[1], f[2], f[3]}
		}
	}
	for _, line := range lines {
		if len(line.Text) > 1000 || foreign.MatchString(line.Path) || glob.Match(s.Exclude, line.Path) {
			continue
		}
		m := marker.FindStringSubmatch(comment(strings.TrimPrefix(line.Text, "\ufeff")))
		if m == nil {
			continue
		}
		words := text.Line(closer.ReplaceAllString(m[1], ""), 200)
		copies[words]++
		key := text.Digest(words, fmt.Sprint(copies[words]))[:12]
		todos = append(todos, todo{Key: key, Path: line.Path, Line: line.Number, Text: words, learnt: known[key]})
	}
	return todos
}

// comment returns the part of a line that is one.
func comment(line string) string {
	for _, at := range piece.FindAllStringSubmatchIndex(line, -1) {
		if at[2] >= 0 {
			return line[at[0]:]
		}
	}
	return ""
}

// date asks blame about the comments that go to the agent. Where it has no answer, as in a partial clone, their age stays unknown.
func date(ctx context.Context, site pattern.Site, todos []todo) {
	lines := map[string][]int{}
	for _, t := range todos {
		if t.Asked > 0 && t.Since == "" {
			lines[t.Path] = append(lines[t.Path], t.Line)
		}
	}
	written := map[string]map[int]time.Time{}
	for path, numbers := range lines {
		written[path], _ = site.Store().Blame(ctx, site.Base().Commit, path, numbers)
	}
	for i, t := range todos {
		if at, ok := written[t.Path][t.Line]; ok {
			todos[i].Since = at.Format(time.DateOnly)
		}
	}
}

// Task implements [pattern.Pattern]. It is empty if no comment is new.
func (s Sorter) Task(scanned run.Scanned) string {
	if scanned.Findings == "" {
		return ""
	}
	return pattern.WithData(task, s.Prompt, "The comments, which are", scanned.Findings)
}
