package forge_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"pawl/internal/forge"
	"pawl/internal/forge/forgetest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

const dev, bot, ext = forgetest.Dev, forgetest.Bot, forgetest.Ext

// suite runs the conformance tests with one adapter on one repository.
type suite struct {
	*testing.T
	forge.Forge
	site *forgetest.Site
}

var conformance = map[string]func(suite){
	"issues":      suite.issues,
	"paging":      suite.paging,
	"history":     suite.history,
	"pulls":       suite.pulls,
	"failures":    suite.failures,
	"followUps":   suite.followUps,
	"settings":    suite.settings,
	"attachments": suite.attachments,
	"forks":       suite.forks,
}

func TestConformance(t *testing.T) {
	forgetest.Each(t, func(t *testing.T, newSite func(testing.TB) *forgetest.Site) {
		for name, test := range conformance {
			t.Run(name, func(t *testing.T) {
				site := newSite(t)
				test(suite{t, site.Adapter(t), site})
			})
		}
		if site := newSite(t); site.Kind == "gitea" {
			t.Run("skipped", func(t *testing.T) { newSuite(t, site).skipped() })
			t.Run("organisation", func(t *testing.T) { testOrganisation(t, site) })
		}
	})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// equal compares two lists of values, as in s.equal("what", got1, got2)(want1, want2).
func (s suite) equal(what string, got ...any) func(want ...any) {
	return func(want ...any) {
		s.Helper()
		if !slices.Equal(got, want) {
			s.Errorf("%s: got %v, want %v", what, got, want)
		}
	}
}

func (s suite) issues() {
	ctx := s.Context()
	s.equal("me", must(s.Me(ctx)))(bot)
	empty := s.site.Open(ext, "Theirs", "")
	created := must(s.CreateIssue(ctx, forge.Issue{Title: "Ours", Body: "Привет"}))
	created.Body, created.Open = "Closed now", false
	testenv.Must(s, s.EditIssue(ctx, created))
	mine := must(s.Issues(ctx, forge.Filter{Author: bot}))
	s.equal("an author's issues", len(mine), mine[0].Number, mine[0].Body, mine[0].Open, mine[0].URL != "")(
		1, created.Number, "Closed now", false, true)
	created.Open = true
	testenv.Must(s, s.EditIssue(ctx, created))
	s.equal("reopened", must(s.Issue(ctx, created.Number)).Open)(true)
	s.equal("no body", must(s.Issue(ctx, empty)).Body)("")
	_, err := s.Issue(ctx, 99)
	s.equal("missing", forge.IsNotFound(err))(true)

	thread := forge.Thread{Number: empty}
	s.site.Comment(dev, thread, "First")
	s.site.Edit(ext, empty, "Not a comment")
	testenv.Must(s, s.Comment(ctx, thread, "Second"))
	s.site.Comment(ext, thread, "Third")
	var comments []any
	for _, c := range must(s.Comments(ctx, thread)) {
		comments = append(comments, c.Author.Login, c.Body, must(s.CanWrite(ctx, c.Author)))
	}
	s.equal("comments", comments...)(dev, "First", true, bot, "Second", true, ext, "Third", false)
}

func (s suite) paging() {
	n := 210 // This is three pages on GitHub and GitLab.
	if testenv.Soak() {
		n = 1000
	} else if s.site.Kind == "gitea" {
		n = 110 // This is three pages on Gitea.
	}
	for i := range n {
		s.site.Label(dev, s.site.Open(dev, fmt.Sprint(i), ""))
	}
	s.site.Open(dev, "Not labelled", "")
	seen := map[int]bool{}
	for _, issue := range must(s.Issues(s.Context(), forge.Filter{Label: forgetest.Label})) {
		seen[issue.Number] = true
	}
	s.equal("labelled", len(seen))(n)
	before := len(s.site.Exchanges())
	unknown := must(s.Issues(s.Context(), forge.Filter{Label: "other"}))
	s.equal("with a label that does not exist", len(unknown), len(s.site.Exchanges())-before <= 2)(0, true)
}

func (s suite) history() {
	number := s.site.Open(ext, "Theirs", "Before")
	s.site.Label(dev, number)
	read := func() forge.History {
		return must(s.History(s.Context(), must(s.Issue(s.Context(), number)), forgetest.Label, false))
	}
	h := read()
	s.equal("labelled", h.Labelled.By.Login, time.Since(h.Labelled.At) < time.Minute, len(h.Edits))(dev, true, 0)
	s.site.Comment(ext, forge.Thread{Number: number}, "No edit")
	s.equal("commented on", len(read().Edits))(0)
	s.site.Edit(ext, number, "After")
	h = read()
	s.equal("edited", len(h.Edits) == 1 && !h.Edits[0].At.Before(h.Labelled.At) && h.Edits[0].By.Login != dev)(true)
}

func (s suite) pulls() {
	ctx := s.Context()
	dir := testenv.Repo(s, map[string]string{"a.txt": "one\n"})
	push := func(branch string) run.Commit {
		script := "echo " + branch + " > a.txt; date +%N >> a.txt; git commit -qam change; " +
			"git push -q " + s.site.RemoteWithToken() + " HEAD:refs/heads/" + branch + " 2>/dev/null; git rev-parse HEAD"
		return run.Commit(strings.TrimSpace(testenv.Sh(s, dir, script)))
	}
	push("main")
	first := push("pawl/a")
	created := must(s.CreatePull(ctx, forge.Pull{
		Issue:  forge.Issue{Title: "A change", Body: "Why"},
		Branch: "pawl/a",
		Target: "main",
		Draft:  true,
	}))
	open := must(s.OpenPulls(ctx))
	p := open[0]
	s.equal("opened", len(open), p.Number, p.Title, p.Body, p.Branch, p.Target, p.Head, p.Draft, p.Author.Login)(
		1, created.Number, "A change", "Why", "pawl/a", "main", first, true, bot)
	s.equal("among the issues", len(must(s.Issues(ctx, forge.Filter{Author: bot}))))(0)
	p.Draft, p.Body = false, "Ready"
	testenv.Must(s, s.EditPull(ctx, p))
	p = must(s.Pull(ctx, p.Number))
	s.equal("edited", p.Draft, p.Body, p.Title, p.Open)(false, "Ready", "A change", true)

	s.equal("no checks", must(s.Checks(ctx, p)).State())(forge.Unknown)
	states := map[string]forge.State{"pending": forge.Pending, "failure": forge.Red, "success": forge.Green}
	for word, state := range states {
		s.site.Status(string(first), word)
		s.equal(word, must(s.Checks(ctx, p)).State())(state)
	}
	p.Head = push("pawl/a")
	s.equal("the checks of an earlier commit", must(s.Checks(ctx, p)).State())(forge.Unknown)

	s.site.Review(dev, p.Number, "a.txt", "Rename this")
	thread := forge.Thread{Number: p.Number, Pull: true}
	review := append(must(s.Reviews(ctx, p.Number)), must(s.Comments(ctx, thread))...)[0]
	s.equal("review", review.Author.Login, review.Body, review.Path, review.Line)(dev, "Rename this", "a.txt", 1)

	push("pawl/b")
	other := must(s.CreatePull(ctx, forge.Pull{Issue: forge.Issue{Title: "Another"}, Branch: "pawl/b", Target: "main"}))
	testenv.Must(s, s.Retarget(ctx, other.Number, "pawl/a"))
	other = must(s.Pull(ctx, other.Number))
	s.equal("retargeted", other.Target, other.Title, other.Open)("pawl/a", "Another", true)
	other.Open = false
	testenv.Must(s, s.EditPull(ctx, other))
	stale := p
	stale.Head = first
	s.equal("merging a head that has moved", forge.HasStatus(s.Merge(ctx, stale), http.StatusConflict))(true)
	testenv.Must(s, s.Merge(ctx, p))
	merged, closed := must(s.Pull(ctx, p.Number)), must(s.Pull(ctx, other.Number))
	s.equal("merged", merged.Open, merged.Merged, merged.Head, merged.Merge != "")(false, true, p.Head, true)
	s.equal("when merged", time.Since(merged.MergedAt).Abs() < time.Minute, closed.MergedAt.IsZero())(true, true)
	s.site.Status(string(merged.Merge), "failure")
	s.equal("the checks of the merge", must(s.Checks(ctx, forge.Pull{Head: merged.Merge})).State())(forge.Red)
	s.equal("closed", closed.Open, closed.Merged, len(must(s.OpenPulls(ctx))))(false, false, 0)
	s.equal("closed, by author", len(must(s.ClosedPulls(ctx, bot))), len(must(s.ClosedPulls(ctx, dev))))(2, 0)
}

func (s suite) settings() {
	ctx := s.Context()
	number := s.site.Open(dev, "Taken", "")
	s.site.Tag(number, "Security")
	s.site.Assign(number, dev)
	issue := must(s.Issue(ctx, number))
	s.equal("an issue", issue.HasLabel("security"), issue.HasLabel("bug"), fmt.Sprint(issue.Assignees), issue.IsPull)(
		true, false, "[dev]", false)

	push := "echo two > a.txt; git commit -qam change; git push -q " + s.site.RemoteWithToken() +
		" HEAD~:refs/heads/main HEAD:refs/heads/pawl/a"
	testenv.Sh(s, testenv.Repo(s, map[string]string{"a.txt": "one\n"}), push)
	pull := must(s.CreatePull(ctx, forge.Pull{
		Issue: forge.Issue{Title: "A", Body: "B"}, Branch: "pawl/a", Target: "main",
	}))
	for range 2 { // A delivery may be repeated.
		testenv.Must(s, errors.Join(
			s.AddLabel(ctx, pull.Number, "Security"), s.AddLabel(ctx, pull.Number, "needs review"),
			s.Assign(ctx, pull.Number, dev), s.Assign(ctx, pull.Number, bot), s.RequestReview(ctx, pull.Number, dev)))
	}
	for _, err := range []error{s.Assign(ctx, pull.Number, "nobody"), s.RequestReview(ctx, pull.Number, "nobody")} {
		if _, refused := forge.AsRefusal(err); !refused {
			s.Errorf("an unknown user: got %v, want a refusal", err)
		}
	}
	after := must(s.Pull(ctx, pull.Number))
	s.equal("a pull request", fmt.Sprint(s.site.Settings(pull.Number)), after.Title, after.Body)(
		"{[dev] [bot dev] [Security needs review] []}", "A", "B")
}

func (s suite) followUps() {
	ctx := s.Context()
	dir := testenv.Repo(s, map[string]string{"a.txt": "one\n", forgetest.WorkflowPath: forgetest.Workflow})
	push := "git push -q " + s.site.RemoteWithToken()
	testenv.Sh(s, dir, push+" main; echo two > a.txt; git commit -qam two; "+push+" HEAD:refs/heads/pawl/a")
	pull := must(s.CreatePull(ctx, forge.Pull{Issue: forge.Issue{Title: "A"}, Branch: "pawl/a", Target: "main"}))

	s.site.Job(string(pull.Head), "building\nerror: it broke\n")
	checks, jobs := must(s.Checks(ctx, pull)), must(s.FailedJobs(ctx, pull))
	s.equal("a failed job", checks.State(), len(jobs), jobs[0].Name, jobs[0].IsRerun)(forge.Red, 1, "build", false)
	log := must(s.JobLog(ctx, jobs[0]))
	defer log.Close()
	s.equal("its check and its log", strings.Contains(checks[0].Name, jobs[0].Check),
		strings.Contains(string(must(io.ReadAll(log))), "it broke"))(true, true)
	if err := s.Rerun(ctx, jobs[0]); s.site.Kind == "gitea" {
		s.equal("a rerun is refused", err != nil, forge.IgnoreRefusal(err))(true, nil)
		s.site.Token = s.site.OwnerToken
		owner := s.site.Adapter(s)
		job := must(owner.FailedJobs(ctx, pull))[0]
		log := must(owner.JobLog(ctx, job))
		defer log.Close()
		s.equal("as the owner", strings.HasPrefix(job.LogPath, "/api/"), strings.Contains(checks[0].Name, job.Check),
			strings.Contains(string(must(io.ReadAll(log))), "it broke"))(true, true, true)
	} else {
		s.equal("during a rerun", err, len(must(s.FailedJobs(ctx, pull))))(nil, 0)
		s.site.Job(string(pull.Head), "error: again")
		s.equal("after a rerun", must(s.FailedJobs(ctx, pull))[0].IsRerun)(true)
	}

	s.site.Review(dev, pull.Number, "a.txt", "Why?")
	testenv.Must(s, s.Reply(ctx, pull.Number, s.onCode(pull)[0], "Because."))
	testenv.Must(s, s.Reply(ctx, pull.Number, s.onCode(pull)[1], "And more."))
	thread := s.onCode(pull)
	s.equal("a thread", len(thread), thread[2].Thread, thread[2].Body, thread[2].Path, thread[2].Resolved)(
		3, thread[0].Thread, "And more.", "a.txt", false)
	if s.site.Kind != "gitea" {
		s.site.Resolve(pull.Number)
		s.equal("resolved", s.onCode(pull)[0].Resolved, s.onCode(pull)[2].Resolved)(true, true)
	}

	testenv.Sh(s, dir, "git checkout -q HEAD~; touch b.txt; git add b.txt; git commit -qm b; "+push+" HEAD:main")
	s.equal("without the rule", s.mustBeCurrent(pull))("no")
	s.site.RequireCurrent()
	s.equal("with the rule", s.mustBeCurrent(pull))("yes")
}

// onCode returns the comments on the code of a pull request.
func (s suite) onCode(pull forge.Pull) []forge.Comment {
	ctx, thread := s.Context(), forge.Thread{Number: pull.Number, Pull: true}
	all := append(must(s.Reviews(ctx, pull.Number)), must(s.Comments(ctx, thread))...)
	return slices.DeleteFunc(all, func(c forge.Comment) bool { return c.Thread == "" })
}

func (s suite) mustBeCurrent(pull forge.Pull) string {
	required, known, err := s.MustBeCurrent(s.Context(), pull)
	testenv.Must(s, err)
	switch {
	case required:
		return "yes"
	case known:
		return "no"
	default:
		return "not known"
	}
}

func (s suite) attachments() {
	ctx := s.Context()
	thread := forge.Thread{Number: s.site.Open(dev, "A crash", "See https://files.invalid/user-attachments/files/1/a.log")}
	s.site.Attach(dev, thread.Number, "", "crash.log", []byte("panic"))
	s.site.Attach(dev, thread.Number, "More", "huge.log", make([]byte, forge.MaxAttachment+1))

	files := must(s.Attachments(ctx, forge.Post{Thread: thread, Text: must(s.Issue(ctx, thread.Number)).Body}))
	s.equal("of the issue", len(files), files[0].Name, string(must(s.Download(ctx, files[0]))))(1, "crash.log", "panic")
	comment := must(s.Comments(ctx, thread))[0]
	files = must(s.Attachments(ctx, forge.Post{Thread: thread, CommentID: comment.ID, Text: comment.Body}))
	_, err := s.Download(ctx, files[0])
	s.equal("of a comment", len(files), files[0].Name, errors.Is(err, forge.ErrTooLarge))(1, "huge.log", true)
}

func (s suite) failures() {
	ctx := s.Context()
	s.site.Fail(forgetest.Failure{Call: "POST /issues", Status: http.StatusBadGateway, After: true})
	_, err := s.CreateIssue(ctx, forge.Issue{Title: "Once"})
	s.equal("a write whose response is lost", err != nil, len(must(s.Issues(ctx, forge.Filter{Author: bot}))))(true, 1)

	s.site.Fail(forgetest.Failure{Call: "GET /issues", Status: http.StatusInternalServerError})
	_, err = s.Issues(ctx, forge.Filter{Author: bot})
	s.equal("a list that fails", forge.HasStatus(err, http.StatusInternalServerError))(true)

	s.site.Fail(forgetest.Failure{
		Call:   "GET /issues",
		Status: http.StatusForbidden,
		Header: http.Header{"X-Ratelimit-Remaining": {"0"}, "X-Ratelimit-Reset": {"4000000000"}},
	})
	_, err = s.Issues(ctx, forge.Filter{Author: bot})
	limit, _ := errors.AsType[*forge.StatusError](err)
	s.equal("a rate limit has its end", limit != nil && limit.Until.Unix() == 4000000000)(true)
	s.equal("a rate limit counts as forbidden", forge.HasStatus(err, http.StatusForbidden))(false)

	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
		s.Error("a redirect to another host was followed")
	}))
	defer elsewhere.Close()
	s.site.Fail(forgetest.Failure{
		Call:   "GET /user",
		Status: http.StatusFound,
		Header: http.Header{"Location": {elsewhere.URL}},
	})
	_, err = s.Me(ctx)
	s.equal("a redirect", err != nil)(true)
}

// skipped is for Gitea, whose combined state is a success even if every job was skipped.
func (s suite) skipped() {
	pull := s.propose()
	s.site.Status(string(pull.Head), "skipped")
	s.equal("a skipped job", s.state(pull))(forge.Unknown)
}

// testOrganisation is for Gitea, which tells only an admin who may write to an organisation's repository.
func testOrganisation(t *testing.T, site *forgetest.Site) {
	site.MoveToOrganisation()
	s := newSuite(t, site)
	canWrite := func(login string) (bool, error) {
		return s.CanWrite(t.Context(), must(s.Issue(t.Context(), site.Open(login, "A", ""))).Author)
	}
	s.equal("a stranger", must(canWrite(ext)))(false)
	can, err := canWrite(dev)
	s.equal("a member", can, strings.Contains(fmt.Sprint(err), "an admin"))(false, true)
}

func TestAGitHubActionsTokenHasALogin(t *testing.T) {
	site := forgetest.GitHub(t)
	site.Fail(forgetest.Failure{Call: "GET /user", Status: http.StatusForbidden})
	if me := must(site.Adapter(t).Me(t.Context())); me != "github-actions[bot]" {
		t.Error(me)
	}
}
