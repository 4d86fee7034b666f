package issues

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/forge/forgetest"
	"pawl/internal/ledger"
	"pawl/internal/pattern"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

const (
	maintainer = forgetest.Dev
	outsider   = forgetest.Ext
)

// testEnv is the part of the pipeline that the pattern uses. The embedded interface is nil.
type testEnv struct {
	pattern.Environment
	publisher *deliver.Publisher
	runs      map[run.ID]run.Run
	// handled maps the ID of a work item to the result of CheckNew.
	handled  map[string]error
	answers  map[run.ID][]string
	assigned string
}

func (e testEnv) ConfigDigest() string          { return "declaration" }
func (e testEnv) Publisher() *deliver.Publisher { return e.publisher }

func (e testEnv) Assigned() (run.ChildWork, bool) {
	return run.ChildWork{WorkID: e.assigned}, e.assigned != ""
}

func (testEnv) HasFollowUps() bool { return false }

func (e testEnv) Answers(_ context.Context, id run.ID) ([]string, error) { return e.answers[id], nil }

func (e testEnv) CheckNew(_ context.Context, found pattern.Findings) error {
	return e.handled[found.WorkItem.ID]
}

func (e testEnv) Run(_ context.Context, id run.ID) (run.Run, bool) {
	r, known := e.runs[id]
	return r, known
}

// fixture is an issues loop on a stand-in for GitHub.
type fixture struct {
	t      *testing.T
	forge  *forgetest.Site
	env    testEnv
	config Pattern
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return newFixtureOn(t, forgetest.GitHub(t))
}

func newFixtureOn(t *testing.T, site *forgetest.Site) *fixture {
	t.Helper()
	publisher := deliver.New(deliver.Config{
		Forge:  site.Adapter(t),
		Ledger: testenv.Ledger(t, time.Now),
		Owner:  ledger.RepoLoop{Repo: "shop", Loop: "issues"},
	})
	return &fixture{
		t:      t,
		forge:  site,
		env:    testEnv{publisher: publisher, runs: map[run.ID]run.Run{}, handled: map[string]error{}},
		config: Pattern{Label: forgetest.Label, OpensPullRequests: true, Limit: 10_000},
	}
}

// open opens and labels an issue.
func (f *fixture) open(author, labeller string) forge.Thread {
	number := f.forge.Open(author, "Add a cart", "Customers need one.")
	f.forge.Label(labeller, number)
	return forge.Thread{Number: number}
}

func (f *fixture) scan() pattern.Findings {
	f.t.Helper()
	found, err := f.config.Scan(f.t.Context(), f.env)
	testenv.Must(f.t, err)
	return found
}

// endRun stores a run that worked on the findings, and lets the pattern comment on it.
func (f *fixture) endRun(found pattern.Findings, r run.Run) {
	f.t.Helper()
	f.env.runs[r.ID] = r
	end := pattern.RunEnd{Scanned: run.Scanned{WorkItem: found.WorkItem, Data: found.Data}, Run: r}
	testenv.Must(f.t, f.config.Comment(f.t.Context(), f.env, end))
}

func (f *fixture) wantSkipped(reason skipError) {
	f.t.Helper()
	if found := f.scan(); found.HasWork || !strings.Contains(found.Text, "#1 "+string(reason)) {
		f.t.Errorf("got %q, want #1 to be skipped because it %s", found.Text, reason)
	}
}

func TestOnlyAMaintainerCanApproveAnIssue(t *testing.T) {
	for name, c := range map[string]struct {
		author, labeller, editor string
		want                     skipError
	}{
		"labelled by a maintainer": {author: outsider, labeller: maintainer},
		"written by a maintainer":  {author: maintainer, labeller: outsider},
		"edited by a maintainer":   {author: outsider, labeller: maintainer, editor: maintainer},
		"never approved":           {author: outsider, labeller: outsider, want: errUntrusted},
		"edited after approval":    {author: outsider, labeller: maintainer, editor: outsider, want: errEdited},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			issue := f.open(c.author, c.labeller)
			if c.editor != "" {
				f.forge.Edit(c.editor, issue.Number, "Something else.")
			}
			if c.want != "" {
				f.wantSkipped(c.want)
			} else if found := f.scan(); found.WorkItem.ID != "issue 1" {
				t.Errorf("got %q, want issue 1 as work", found.Text)
			}
		})
	}
}

func TestTheAgentSeesOnlyMaintainersComments(t *testing.T) {
	f := newFixture(t)
	issue := f.open(maintainer, maintainer)
	f.forge.Comment(outsider, issue, "Make it red.")
	f.forge.Comment(maintainer, issue, "Make it blue.")
	if got := f.scan().Text; strings.Contains(got, "Make it red.") || !strings.Contains(got, "Make it blue.") {
		t.Errorf("the agent gets:\n%s", got)
	}
}

func TestSkippedIssuesDoNotBlockLaterOnes(t *testing.T) {
	f := newFixture(t)
	f.open(outsider, outsider)
	for range 3 {
		f.open(maintainer, maintainer)
	}
	f.env.handled["issue 2"] = run.SkipUnchanged.Errorf("it was handled")
	found := f.scan()
	wantNotes := "#1 " + string(errUntrusted) + "\n#2 is skipped: it was handled"
	if found.WorkItem.ID != "issue 3" || strings.Join(found.Notes, "\n") != wantNotes {
		t.Errorf("got %q with the notes %q, want issue 3", found.WorkItem.ID, found.Notes)
	}
}

func TestOnlyAMaintainerCanAnswerAQuestion(t *testing.T) {
	f := newFixture(t)
	issue := f.open(maintainer, maintainer)
	f.endRun(f.scan(), run.Run{ID: "asker", Ending: run.WaitQuestion, Question: "Which color?"})
	f.forge.Comment(outsider, issue, "Red.")
	f.wantSkipped(errNoAnswer)

	f.forge.Comment(maintainer, issue, "Blue.")
	_, err := f.config.Scan(t.Context(), f.env)
	want := run.Handoff{Run: "asker", Answer: "Blue."}
	if stop, ok := errors.AsType[*run.StopError](err); !ok || stop.Handoff == nil || *stop.Handoff != want {
		t.Errorf("got %v, want the handoff %+v", err, want)
	}

	// If the ledger does not have the run that asked, a new run gets the question and the answer.
	clear(f.env.runs)
	if got := f.scan().Text; !strings.Contains(got, "Which color?") || !strings.Contains(got, "Blue.") {
		t.Errorf("the agent gets:\n%s", got)
	}
}

func TestASettledIssueIsSkippedUntilItIsForcedOrEdited(t *testing.T) {
	f := newFixture(t)
	issue := f.open(maintainer, maintainer)
	f.endRun(f.scan(), run.Run{ID: "first", Ending: run.Ending{Outcome: run.Done}})
	f.wantSkipped(errSettled)

	f.config.Force = true
	if found := f.scan(); !found.HasWork {
		t.Errorf("with Force: %s", found.Text)
	}
	f.config.Force = false
	f.forge.Edit(maintainer, issue.Number, "Customers really need one.")
	if found := f.scan(); !found.HasWork {
		t.Errorf("after an edit: %s", found.Text)
	}
}

func TestASkipIsCachedUntilSomethingChanges(t *testing.T) {
	f := newFixture(t)
	s := scanner{config: f.config, env: f.env, publisher: f.env.publisher}
	now := time.Now()
	hourAgo := now.Add(-time.Hour)
	for _, step := range []struct {
		name      string
		updated   time.Time
		wantCheck bool
	}{
		{"the first scan", hourAgo, true},
		{"no change", hourAgo, false},
		{"an update", now, true},
		{"an update too recent to cache", now, true},
	} {
		checked := false
		err := s.withSkipCache(t.Context(), forge.Issue{URL: "1", Updated: step.updated}, func() error {
			checked = true
			return errNoAnswer
		})
		if checked != step.wantCheck || !errors.Is(err, errNoAnswer) {
			t.Errorf("%s: checked = %t, err = %v", step.name, checked, err)
		}
	}
}

func TestBelowL2TheForgeIsNotRead(t *testing.T) {
	found, err := Pattern{}.Scan(t.Context(), nil)
	if err != nil || found.HasWork || found.Clean {
		t.Errorf("got %+v, %v, want no work", found, err)
	}
}

func TestWhichEndingsGetAComment(t *testing.T) {
	done := run.Ending{Outcome: run.Done}
	for name, c := range map[string]struct {
		end  pattern.RunEnd
		want deliver.MarkerKind
	}{
		"a question":     {pattern.RunEnd{Run: run.Run{Ending: run.WaitQuestion}}, deliver.MarkerQuestion},
		"no change":      {pattern.RunEnd{Run: run.Run{Ending: done}}, deliver.MarkerSettled},
		"a pull request": {pattern.RunEnd{Run: run.Run{Ending: done, Branch: "b"}}, ""},
		"one failure":    {pattern.RunEnd{GaveUp: true}, ""},
		"two failures":   {pattern.RunEnd{GaveUp: true, Parked: true}, deliver.MarkerSettled},
	} {
		if marker, _ := commentFor(c.end); marker.Kind != c.want {
			t.Errorf("%s: got the kind %q, want %q", name, marker.Kind, c.want)
		}
	}
}

func TestAConfidentialIssueIsPassedOver(t *testing.T) {
	f := newFixtureOn(t, forgetest.GitLab(t))
	f.forge.MakeConfidential(f.open(maintainer, maintainer).Number)
	f.wantSkipped(errConfidential)
}
