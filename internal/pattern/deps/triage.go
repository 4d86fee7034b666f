package deps

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"pawl/internal/pattern"
	"pawl/internal/pattern/deps/reach"
	"pawl/internal/pattern/deps/verdict"
	"pawl/internal/text"
)

// The names of stored memos. Memos are in the ledger, where only Pawl writes, and `pawl gc` keeps them.
const (
	// verdictsMemo holds the loop's [verdict.Book].
	verdictsMemo = "verdicts"
	// namesMemo holds, by the name of a package, the names that its source has shown code to import it by.
	namesMemo = "import names"
)

// triage is the entries of a scan, with what the loop's verdicts say about them.
type triage struct {
	// entries are in order of risk.
	entries []*entry
	book    verdict.Book
	code    *verdict.Code
}

// newTriage checks the loop's verdicts against the findings of a scan and the code of the base.
func (p Pattern) newTriage(ctx context.Context, env pattern.Environment, result scanResult) (*triage, error) {
	t := &triage{entries: combine(result.Findings), book: verdict.Book{}}
	if !slices.ContainsFunc(t.entries, (*entry).needsVerdict) {
		return t, nil
	}
	var names map[string][]string
	if err := readMemo(ctx, env, namesMemo, &names); err != nil {
		return nil, err
	}
	if err := readMemo(ctx, env, verdictsMemo, &t.book); err != nil {
		return nil, err
	}
	taken := map[string]bool{}
	for _, e := range t.entries {
		if e.subject = p.subject(e, names); taken[e.subject.ID] {
			e.subject.ID += " " + e.name() + " " + e.File // Its files have different fixes.
		}
		taken[e.subject.ID] = true
	}
	files, err := env.Files(ctx)
	if err != nil {
		return nil, err
	}
	if t.code, err = verdict.ReadCode(ctx, env.Store(), env.Base().Commit, files, t.subjects()); err != nil {
		return nil, err
	}
	t.check()
	return t, nil
}

// subject returns what a verdict on an entry depends on. names is the content of namesMemo.
func (p Pattern) subject(e *entry, names map[string][]string) verdict.Subject {
	s := verdict.Subject{ID: e.identity(), IsVulnerability: e.Kind == vulnerable}
	facts := []string{p.Prompt}
	if s.IsVulnerability {
		isCalled := closest(e.Reach).Status == reach.Called
		facts = append(facts, e.AdvisoryDigest, fmt.Sprint(e.DevOnly, isCalled, sortedSet(slices.Clone(e.Through))))
	}
	s.Facts = text.Digest(facts...)
	namesOf := func(name string) []string { return append(verdict.GuessNames(e.Ecosystem, name), names[name]...) }
	for _, m := range e.Moves {
		s.Names = appendNew(s.Names, namesOf(m.Name)...)
	}
	for _, parent := range e.Through {
		s.ParentNames = appendNew(s.ParentNames, namesOf(parent)...)
	}
	if e.isStdlib() {
		s.Names = e.Imports
	}
	return s
}

func (t *triage) subjects() (subjects []verdict.Subject) {
	for _, e := range t.entries {
		if e.needsVerdict() {
			subjects = append(subjects, e.subject)
		}
	}
	return subjects
}

// check brings the entries up to date with the book.
func (t *triage) check() {
	for _, e := range t.entries {
		if e.needsVerdict() {
			e.status, e.uses = t.book.Check(e.subject, t.code), t.code.Uses(e.subject)
		}
	}
	slices.SortFunc(t.entries, byRisk)
}

// due returns the entries that an agent should be asked about, the most urgent first.
func (t *triage) due(force bool) []*entry {
	return slices.DeleteFunc(slices.Clone(t.entries), func(e *entry) bool {
		return !e.needsVerdict() || !force && !e.status.IsDue()
	})
}

// revisions returns what, besides the keys of the findings, makes a new report necessary when it changes.
func (t *triage) revisions() (parts []string) {
	for _, e := range t.entries {
		if withoutAgent := (entry{finding: e.finding}); withoutAgent.exposure() != installed {
			parts = append(parts, fmt.Sprint(e.subject.ID, " ", withoutAgent.exposure()))
		}
		if e.status.Revision != "" {
			parts = append(parts, e.status.Revision)
		}
	}
	return sortedSet(parts)
}

var (
	// questionNumber matches the start of a finding in the agent's task.
	questionNumber = regexp.MustCompile(`(?m)^\[(\d+)\] `)
	// sourcePath matches a path in the source of a release, as package source names it, with any line numbers.
	sourcePath = regexp.MustCompile(`(?:/[^\s\x60]*/)?([\w@.+-]+@[\w.+-]+)-[0-9a-f]{12}` +
		`(/[\w@./+-]*\w)?(?::\d+(?:-\d+)?)?`)
)

// askedNumbers returns the numbers of the findings in the agent's task.
func askedNumbers(questions string) map[int]bool {
	asked := map[int]bool{}
	for _, match := range questionNumber.FindAllStringSubmatch(questions, -1) {
		number, _ := strconv.Atoi(match[1]) // The pattern matches only digits.
		asked[number] = true
	}
	return asked
}

// readAnswers splits the agent's report into its notes on findings and the rest. A place in a package's source cannot
// be checked against the repository, so it loses its line, along with its directory on this machine.
func readAnswers(result pattern.Result, count int) (map[int]pattern.Note, string) {
	return pattern.ReadNotes(sourcePath.ReplaceAllString(result.AgentReport, "$1$2"), count, result.Files)
}

// record stores the agent's answers to the findings that it was asked about. Any other finding keeps its verdict.
func (t *triage) record(
	ctx context.Context, env pattern.Environment, scanned scanResult, questions string, notes map[int]pattern.Note,
) error {
	asked := askedNumbers(questions)
	for _, e := range t.entries {
		if e.needsVerdict() && asked[e.number()] {
			t.book.Record(e.subject, t.code, strings.TrimSpace(notes[e.indexes[0]].Text), scanned.Date)
		}
	}
	t.book.Prune(t.subjects(), scanned.Date)
	t.check()
	return writeMemo(ctx, env, verdictsMemo, t.book)
}

// readMemo decodes one of the loop's memos. It leaves the target alone if there is no such memo.
func readMemo[T any](ctx context.Context, env pattern.Environment, name string, target *T) error {
	memo, err := env.Publisher().Records.Memo(ctx, name)
	if err != nil || memo == "" {
		return err
	}
	if err := json.Unmarshal([]byte(memo), target); err != nil {
		return fmt.Errorf("reading the loop's %s from the ledger: %w", name, err)
	}
	return nil
}

func writeMemo[T any](ctx context.Context, env pattern.Environment, name string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return env.Publisher().Records.SetMemo(ctx, name, string(data))
}
