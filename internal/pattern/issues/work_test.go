package issues

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pawl/internal/forge"
	"pawl/internal/forge/forgetest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func (f *fixture) childWork() (ids []string) {
	f.t.Helper()
	for _, child := range f.scan().Children {
		ids = append(ids, child.WorkID)
	}
	return ids
}

func TestIssuesAreTakenByPriorityAndThenByAge(t *testing.T) {
	f := newFixture(t)
	for _, label := range []string{"typo", "bug", "Security", "bug", "typo"} {
		f.forge.Tag(f.open(maintainer, maintainer).Number, label)
	}
	f.config.Priority = []string{"security", "bug"}
	if found := f.scan(); found.WorkItem.ID != "issue 3" || found.Children != nil {
		t.Errorf("by default: got %q and %v, want the run itself to take issue 3", found.WorkItem.ID, found.Children)
	}
	f.config.MaxIssues = 4
	if got, want := f.childWork(), []string{"issue 3", "issue 2", "issue 4", "issue 1"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	f.env.assigned = "issue 4"
	if found := f.scan(); found.WorkItem.ID != "issue 4" || found.Children != nil {
		t.Errorf("a child: got %q and %v, want only its own issue", found.WorkItem.ID, found.Children)
	}
}

func TestAnAnsweredRunContinuesAsAChild(t *testing.T) {
	f := newFixture(t)
	issue := f.open(maintainer, maintainer)
	f.endRun(f.scan(), run.Run{ID: "asker", Ending: run.WaitQuestion, Question: "Which color?"})
	f.forge.Comment(maintainer, issue, "Blue.")
	f.open(maintainer, maintainer)
	f.config.MaxIssues = 2
	children := f.scan().Children
	if len(children) != 2 || children[0].Run != "asker" || children[0].Answer != "Blue." || !children[0].Continues {
		t.Errorf("got %+v", children)
	}
}

func TestAnIssueThatSomeoneElseHasTakenIsLeftAlone(t *testing.T) {
	f := newFixture(t)
	issue := f.open(maintainer, maintainer)
	f.forge.Assign(issue.Number, maintainer)
	f.wantSkipped("is assigned to dev")
	f.forge.Assign(issue.Number, forgetest.Bot)
	if found := f.scan(); !found.HasWork {
		t.Errorf("assigned to Pawl: %s", found.Text)
	}

	push := "git push -q " + f.forge.RemoteWithToken() + " HEAD:refs/heads/main HEAD:refs/heads/cart"
	testenv.Sh(t, testenv.Repo(t, map[string]string{"a": "a"}), push)
	pull := f.forge.Propose(outsider, "cart", "Closes #1")
	f.env.publisher.Tracker.Invalidate()
	f.wantSkipped("already has a pull request by ext")
	f.forge.Close(pull)
	f.env.publisher.Tracker.Invalidate()
	if found := f.scan(); !found.HasWork {
		t.Errorf("after the pull request was closed: %s", found.Text)
	}
}

func TestClosedBy(t *testing.T) {
	issue := forge.Issue{URL: "https://git.example.com/dev/shop/-/issues/9"}
	for post, want := range map[string]string{
		"Closes #5":                                          "[5]",
		"FIXES: #5\r\nresolved GH-6":                         "[5 6]",
		"**Fixes** #5, #6 and #7. See #8.":                   "[5 6 7]",
		"Fix issue #5":                                       "[5]",
		"Closes Dev/Shop#5, other/repo#6":                    "[5]",
		"Closes https://git.example.com/dev/shop/-/issues/5": "[5]",
		"Closes https://git.example.com/dev/shop2/issues/5":  "[]",
		"Closes https://other.example.com/dev/shop/issues/5": "[]",
		"<!-- Write something like: Fixes #5 -->":            "[]",
		"Related to #5, and prefixes #6":                     "[]",
	} {
		if got := fmt.Sprint(closedBy(issue, post)); got != want {
			t.Errorf("%q: got %s, want %s", post, got, want)
		}
	}
}

func TestAnswerIsGivenOnlyWhileTheWorkIsWanted(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*forgetest.Site)
		want string
	}{
		"answered": {func(*forgetest.Site) {}, "Blue."},
		"closed":   {func(s *forgetest.Site) { s.Close(1) }, ""},
		"edited":   {func(s *forgetest.Site) { s.Edit(maintainer, 1, "Something else.") }, ""},
		"assigned": {func(s *forgetest.Site) { s.Assign(1, maintainer) }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			issue := f.open(maintainer, maintainer)
			found := f.scan()
			f.endRun(found, run.Run{ID: "asker", Ending: run.WaitQuestion, Question: "Which color?"})
			answer := func(asker run.ID) string {
				scanned := run.Scanned{WorkItem: found.WorkItem, Data: found.Data}
				got, err := f.config.Answer(t.Context(), f.env.publisher, asker, scanned)
				testenv.Must(t, err)
				return got
			}
			f.forge.Comment(outsider, issue, "Red.")
			early := answer("asker")
			f.forge.Comment(maintainer, issue, "Blue.<!-- and red -->")
			c.then(f.forge)
			if got, other := answer("asker"), answer("other"); got != c.want || early+other != "" {
				t.Errorf("got %q, want %q; before the reply %q, and for another run %q", got, c.want, early, other)
			}
		})
	}
}

func wantText(t *testing.T, got string, present, absent []string) {
	t.Helper()
	for _, want := range present {
		if !strings.Contains(got, want) {
			t.Errorf("%q is missing from:\n%s", want, got)
		}
	}
	for _, unwanted := range absent {
		if strings.Contains(got, unwanted) {
			t.Errorf("%q is in:\n%s", unwanted, got)
		}
	}
}
