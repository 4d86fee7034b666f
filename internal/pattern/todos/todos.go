// Package todos is the pattern that classifies and ranks a repository's TODO comments.
// The agent sees each comment only once, and later runs remember what it said.
package todos

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/text"
)

// batchSize is the maximum number of comments that one run gives the agent. The next run gets the rest.
const batchSize = 100

const task = "Sort and rank the numbered comments below. Read the code around them as far as you need.\n" +
	"Your report is one line for each, the most urgent first: " +
	"its number, then bug, debt, stale or question, then why in a few words.\n" +
	`For example: "[3] bug: an empty cart divides by zero."`

// Pattern implements [pattern.Reporter] for a todos loop.
type Pattern struct {
	// Prompt is the text that the loop adds to the task.
	Prompt string
	// Exclude lists glob patterns for the files to ignore.
	Exclude []string
}

// todo is one comment. It is stored with the run, so its JSON names must not change.
type todo struct {
	// Key depends only on the comment's text, so a comment keeps its key when it moves.
	Key  string `json:"key"`
	Path string `json:"path"`
	Line int    `json:"line"`
	Text string `json:"text"`
	assessment
	// Number is the comment's number in this run's task, or 0 if it is not in the task.
	Number int `json:"asked,omitempty"`
}

// assessment is the information about a comment that each run passes on to the next.
type assessment struct {
	// Since is the date on which the comment was written, if git knows it.
	Since string `json:"since,omitempty"`
	// Category is empty until the agent has seen the comment.
	Category string `json:"sort,omitempty"`
	// Why is the agent's explanation.
	Why string `json:"why,omitempty"`
}

// encodeKeys returns the keys that a run stores for its findings. Each includes the comment's assessment.
func encodeKeys(todos []todo) []string {
	keys := make([]string, len(todos))
	for i, t := range todos {
		keys[i] = strings.Join([]string{t.Key, t.Since, t.Category, t.Why}, "\t")
	}
	return keys
}

// decodeKeys returns the assessments that [encodeKeys] stored, by the key of their comment.
func decodeKeys(keys []string) map[string]assessment {
	known := map[string]assessment{}
	for _, key := range keys {
		if fields := strings.SplitN(key, "\t", 4); len(fields) == 4 {
			known[fields[0]] = assessment{Since: fields[1], Category: fields[2], Why: fields[3]}
		}
	}
	return known
}

// Scan implements [pattern.Pattern].
func (p Pattern) Scan(ctx context.Context, env pattern.Environment) (pattern.Findings, error) {
	lines, err := env.Store().Search(env.Base().Commit).Grep(ctx, "TODO", "FIXME", "HACK", "XXX")
	if err != nil {
		return pattern.Findings{}, run.ErrorScan.Errorf("%w", err)
	}
	last, err := env.Last(ctx)
	if err != nil {
		return pattern.Findings{}, run.ErrorScan.Errorf("%w", err)
	}
	todos := findTodos(lines, p.Exclude, decodeKeys(last.Findings))
	if len(todos) == 0 {
		return pattern.Findings{Clean: true, Text: "there is no TODO, FIXME, HACK or XXX comment"}, nil
	}
	backlog := numberBatch(todos)
	addDates(ctx, env, todos)
	data, err := json.Marshal(todos)
	if err != nil {
		return pattern.Findings{}, err
	}
	return pattern.Findings{
		HasWork: true,
		Text:    describeBatch(todos),
		Digest:  digest(todos, backlog),
		Report:  report{todos: todos}.String(),
		Keys:    encodeKeys(todos),
		Data:    data,
	}, nil
}

// numberBatch numbers the new comments that fit in one batch, and returns how many are left for later runs.
func numberBatch(todos []todo) (backlog int) {
	numbered := 0
	for i, t := range todos {
		switch {
		case t.Category != "":
		case numbered < batchSize:
			numbered++
			todos[i].Number = numbered
		default:
			backlog++
		}
	}
	return backlog
}

// describeBatch lists the numbered comments for the agent, one on each line.
func describeBatch(todos []todo) string {
	var lines []string
	for _, t := range todos {
		if t.Number > 0 {
			since := cmp.Or(t.Since, "of unknown age")
			lines = append(lines, fmt.Sprintf("[%d] %s:%d (%s): %s", t.Number, t.Path, t.Line, since, t.Text))
		}
	}
	return strings.Join(lines, "\n")
}

// digest identifies the work. It includes the backlog, so that each batch counts as new work.
func digest(todos []todo, backlog int) string {
	var keys []string
	for _, t := range todos {
		keys = append(keys, t.Key)
	}
	slices.Sort(keys)
	return text.Digest(append(keys, strconv.Itoa(backlog))...)
}

// addDates uses git blame to date the numbered comments. If blame fails, as it does in a partial clone, their age stays
// unknown.
func addDates(ctx context.Context, env pattern.Environment, todos []todo) {
	undated := map[string][]int{}
	for _, t := range todos {
		if t.Number > 0 && t.Since == "" {
			undated[t.Path] = append(undated[t.Path], t.Line)
		}
	}
	written := map[string]map[int]time.Time{}
	for path, lines := range undated {
		written[path], _ = env.Store().Search(env.Base().Commit).Blame(ctx, path, lines)
	}
	for i, t := range todos {
		if at, ok := written[t.Path][t.Line]; ok {
			todos[i].Since = at.Format(time.DateOnly)
		}
	}
}

// AgentPrompt implements [pattern.Pattern]. The task is empty if no comment is new.
func (p Pattern) AgentPrompt(scanned run.Scanned) string {
	if scanned.Findings == "" {
		return ""
	}
	return pattern.FormatPrompt(task, p.Prompt, "The comments, which are", scanned.Findings)
}
