package forge_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"pawl/internal/forge"
	"pawl/internal/forge/forgetest"
	"pawl/internal/testenv"
)

// onFakes are the conformance tests for what Gitea does not have.
var onFakes = map[string]func(suite){
	"mainline":  suite.mainline,
	"queue":     suite.queue,
	"computing": suite.computing,
	"verdicts":  suite.verdicts,
	"rules":     suite.rules,
	"rateLimit": suite.rateLimit,
	"outdated":  suite.outdated,
	"threads":   suite.threads,
}

func TestConformanceOfTheFakes(t *testing.T) {
	for kind, newSite := range map[string]func(testing.TB) *forgetest.Site{
		"github": forgetest.GitHub, "gitlab": forgetest.GitLab,
	} {
		for name, test := range onFakes {
			t.Run(kind+"/"+name, func(t *testing.T) { test(newSuite(t, newSite(t))) })
		}
	}
}

func newSuite(t *testing.T, site *forgetest.Site) suite {
	t.Helper()
	return suite{t, site.Adapter(t), site}
}

// propose pushes main and one commit on top of it, and opens a pull request for that commit.
func (s suite) propose() forge.Pull {
	push := "echo two > a.txt; git commit -qam change; git push -q " + s.site.RemoteWithToken() +
		" HEAD~:refs/heads/main HEAD:refs/heads/pawl/a"
	testenv.Sh(s, testenv.Repo(s, map[string]string{"a.txt": "one\n"}), push)
	return must(s.CreatePull(s.Context(), forge.Pull{Issue: forge.Issue{Title: "A"}, Branch: "pawl/a", Target: "main"}))
}

func (s suite) state(p forge.Pull) forge.State { return must(s.Checks(s.Context(), p)).State() }

func (s suite) mainline() {
	const commit = "0123456789012345678901234567890123456789"
	main := forge.Pull{Head: commit, Target: "main"}
	for _, step := range []struct {
		run  forgetest.Run
		want forge.State
	}{
		{forgetest.Run{Workflow: 2, Event: "schedule", Branch: "main", State: "failure"}, forge.Unknown},
		{forgetest.Run{Workflow: 1, Event: "push", Branch: "main", State: "failure"}, forge.Red},
		{forgetest.Run{Workflow: 2, Event: "schedule", Branch: "main", State: "pending"}, forge.Red},
		{forgetest.Run{Workflow: 1, Event: "push", Branch: "other", State: "success"}, forge.Red},
		{forgetest.Run{Workflow: 1, Event: "push", Branch: "main", State: "success"}, forge.Green},
	} {
		s.site.AddRun(commit, step.run)
		s.equal(fmt.Sprint("after ", step.run), s.state(main))(step.want)
	}
}

func (s suite) queue() {
	ctx, pull := s.Context(), s.propose()
	s.site.SetPolicy(forgetest.Policy{MergeQueue: true})
	stale := pull
	stale.Head = "0123456789012345678901234567890123456789"
	_, refused := forge.AsRefusal(s.Merge(ctx, stale))
	s.equal("a head that has moved", refused, must(s.MergeState(ctx, pull)))(true, forge.Mergeable)
	err := s.Merge(ctx, pull)
	s.equal("queued", errors.Is(err, forge.ErrQueued), must(s.MergeState(ctx, pull)))(true, forge.Queued)
	s.equal("merged", must(s.Pull(ctx, pull.Number)).Merged)(false)
}

func (s suite) computing() {
	pull := s.propose()
	s.site.SetPolicy(forgetest.Policy{Computing: 1})
	s.equal("known at the second try", must(s.MergeState(s.Context(), pull)))(forge.Mergeable)
	s.site.SetPolicy(forgetest.Policy{Computing: 100})
	s.equal("never known", must(s.MergeState(s.Context(), pull)))(forge.Computing)
}

// outdated checks that another obstacle is not taken to mean that a branch may stay behind.
func (s suite) outdated() {
	pull := s.propose()
	moveMain := "git clone -q " + s.site.RemoteWithToken() + " .; git commit -q --allow-empty -m b; git push -q"
	testenv.Sh(s, testenv.Dir(s, nil), moveMain)
	s.site.RequireCurrent()
	want := map[string]string{"github": "not known", "gitlab": "yes"}[s.site.Kind]
	s.site.SetPolicy(forgetest.Policy{Approvals: 1})
	s.equal("without the approval", s.mustBeCurrent(pull))(want)
	s.site.SetPolicy(forgetest.Policy{})
	s.equal("with no other obstacle", s.mustBeCurrent(pull))("yes")
}

// threads checks that two conversations about one line stay apart.
func (s suite) threads() {
	ctx, pull := s.Context(), s.propose()
	s.site.Review(dev, pull.Number, "a.txt", "Why?")
	s.site.Review(dev, pull.Number, "a.txt", "Rename this")
	testenv.Must(s, s.Reply(ctx, pull.Number, s.onCode(pull)[0], "Because."))
	all := s.onCode(pull)
	s.equal("threads", all[1].Thread == all[0].Thread, all[2].Thread == all[0].Thread)(false, true)
}

func (s suite) verdicts() {
	pull := s.propose()
	last := func() forge.Comment {
		reviews := must(s.Reviews(s.Context(), pull.Number))
		return reviews[len(reviews)-1]
	}
	s.site.RequestChanges(dev, pull.Number)
	objection := last()
	s.equal("an objection", objection.Author.Login, objection.RequestsChanges)(dev, true)
	s.site.Approve(dev, pull.Number)
	for _, old := range []bool{false, true} {
		s.site.SetPolicy(forgetest.Policy{OldServer: old})
		s.equal("an approval", last().Author, last().Approves, last().At.After(objection.At))(objection.Author, true, true)
	}
}

// wantObstacles checks that the obstacles are exactly those that contain the given texts, in order.
func (s suite) wantObstacles(want ...string) {
	s.Helper()
	got := must(s.Obstacles(s.Context(), ""))
	matches := len(got) == len(want)
	for i := 0; matches && i < len(got); i++ {
		matches = strings.Contains(got[i].Text, want[i])
	}
	if !matches {
		s.Errorf("got the obstacles %v, want %q", got, want)
	}
}

func (s suite) rules() {
	lacks := []string{"workflow", "api"}
	s.site.SetPolicy(forgetest.Policy{MergeQueue: true, Signatures: true, Approvals: 2, Lacks: lacks})
	if s.site.Kind == "gitlab" {
		s.wantObstacles("scope `api`", "role Maintainer", "approving reviews (2)", "merge train", "signed commits")
		return
	}
	s.wantObstacles("scope `workflow`", "approving reviews (2)", "merge queue", "signed commits")
	s.site.AllowOnly(forgetest.Rebase)
	s.site.SetPolicy(forgetest.Policy{Signatures: true})
	s.wantObstacles("signed commits", "forbid each merge method")
}

func (s suite) rateLimit() {
	s.site.SetPolicy(forgetest.Policy{RateLimit: 1})
	must(s.Me(s.Context()))
	_, err := s.Me(s.Context())
	limit, _ := errors.AsType[*forge.StatusError](err)
	s.equal("the end of the limit", limit != nil && time.Until(limit.Until) > 50*time.Minute)(true)
}

func (s suite) forks() {
	ctx := s.Context()
	s.propose()
	s.equal("with write access", must(s.Fork(ctx)))(forge.Fork{})
	s.wantObstacles()
	s.site.MakeReadOnly()
	s.equal("without", must(s.Fork(ctx)))(forge.Fork{IsNeeded: true})
	s.wantObstacles("may not push")
	testenv.Must(s, s.CreateFork(ctx))
	s.equal("forked", strings.HasPrefix(must(s.Fork(ctx)).Project, bot+"/"))(true)
}

func TestEveryCurrentWorkflowCounts(t *testing.T) {
	s := newSuite(t, forgetest.GitHub(t))
	pull := s.propose()
	s.site.Status(string(pull.Head), "success") // This is a scanner outside GitHub Actions.
	for _, step := range []struct {
		state string
		want  forge.State
	}{
		{"action_required", forge.Pending},
		{"startup_failure", forge.Red},
		{"cancelled", forge.Pending},
		{"success", forge.Green},
	} {
		s.site.AddRun(string(pull.Head), forgetest.Run{Workflow: 1, Event: "pull_request", State: step.state})
		s.equal(step.state, s.state(pull))(step.want)
	}
	s.site.SetPolicy(forgetest.Policy{Token: forgetest.Actions, Lacks: []string{"actions=read"}})
	s.equal("without the right to see workflows", s.state(pull))(forge.Pending)
}

func TestAFineGrainedTokenSeesCI(t *testing.T) {
	s := newSuite(t, forgetest.GitHub(t))
	pull := s.propose()
	s.site.SetPolicy(forgetest.Policy{Token: forgetest.FineGrained})
	s.site.Job(string(pull.Head), "error")
	checks := must(s.Checks(t.Context(), pull))
	s.equal("a failed job", checks.State(), checks[0].Name)(forge.Red, "build")
	s.site.Job(string(pull.Head), "")
	s.equal("a job that passed", s.state(pull))(forge.Green)

	s = newSuite(t, forgetest.GitHub(t))
	pull = s.propose()
	s.site.SetPolicy(forgetest.Policy{Token: forgetest.FineGrained})
	s.site.AddRun(string(pull.Head), forgetest.Run{Workflow: 1, Event: "pull_request", State: "success"})
	s.site.Status(string(pull.Head), "failure")
	s.equal("another app's check that fails", s.state(pull))(forge.Pending)
}

func TestMissingPermissionsAreNamed(t *testing.T) {
	s := newSuite(t, forgetest.GitHub(t))
	lacks := []string{"contents=write", "pull_requests=write", "issues=write", "statuses=read", "actions=read"}
	s.site.SetPolicy(forgetest.Policy{Token: forgetest.FineGrained, Lacks: lacks})
	s.wantObstacles("Contents: write", "Pull requests: write", "Issues: write", "Commit statuses: read",
		"Actions: read", "Actions: write", "Checks: read")
	_, err := s.CreateIssue(t.Context(), forge.Issue{Title: "A"})
	s.equal("a refused write", strings.HasSuffix(fmt.Sprint(err), "give the token the permission issues=write"))(true)

	s.site.SetPolicy(forgetest.Policy{Token: forgetest.Actions})
	s.wantObstacles("starts no workflows")
	_, err = s.CreatePull(t.Context(), forge.Pull{Branch: "pawl/a", Target: "main"})
	s.equal("the setting is named", strings.HasSuffix(fmt.Sprint(err), forge.AllowActionsPulls))(true)
	s.equal("what the probes created", len(must(s.Issues(t.Context(), forge.Filter{Author: bot}))))(0)
}

func TestABotOnGitLabIsNoMaintainer(t *testing.T) {
	s := newSuite(t, forgetest.GitLab(t))
	thread := forge.Thread{Number: s.site.Open(dev, "A", "")}
	s.site.Comment(forgetest.Coverage, thread, "Coverage has dropped.")
	s.equal("a bot", must(s.CanWrite(t.Context(), must(s.Comments(t.Context(), thread))[0].Author)))(false)
}

func TestASecondaryRateLimitHasAnEnd(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"message": "You have exceeded a secondary rate limit."}`, http.StatusForbidden)
	}))
	defer server.Close()
	endpoint := forge.Endpoint{URL: server.URL, Client: forge.NewClient()}
	_, err := endpoint.Fetch(t.Context(), forge.Attachment{}, nil)
	limit, ok := errors.AsType[*forge.StatusError](err)
	if !ok || time.Until(limit.Until).Round(time.Minute) != time.Minute {
		t.Errorf("got %v, want a limit that ends in a minute", err)
	}
}

// cachedSuite returns a suite whose adapter is like that of a new process with a cache in dir.
func cachedSuite(t *testing.T, site *forgetest.Site, dir string) suite {
	t.Helper()
	site.UseCache(dir)
	return newSuite(t, site)
}

func TestAnIdlePullRequestDoesNotCountAgainstGitHubsLimit(t *testing.T) {
	site, dir := forgetest.GitHub(t), t.TempDir()
	pull := newSuite(t, site).propose()
	look := func() (counted int, state forge.State) {
		s, before := cachedSuite(t, site, dir), site.Counted()
		state = s.state(must(s.OpenPulls(t.Context()))[0])
		return site.Counted() - before, state
	}
	equal := newSuite(t, site).equal
	counted, _ := look()
	equal("at first", counted)(4)
	counted, state := look()
	equal("while idle", counted, state)(0, forge.Unknown)
	site.Status(string(pull.Head), "failure")
	counted, state = look()
	equal("after a change", counted, state)(1, forge.Red)
	testenv.Sh(t, dir, "for f in *; do echo '{\"head' > $f; done")
	counted, state = look()
	equal("with a damaged cache", counted, state)(4, forge.Red)
}

func TestTheCacheHidesNoPage(t *testing.T) {
	s := cachedSuite(t, forgetest.GitHub(t), t.TempDir())
	thread := forge.Thread{Number: s.site.Open(dev, "A", "")}
	for n := 1; n <= 102; n++ {
		s.site.Comment(dev, thread, "More")
		if n >= 100 {
			s.equal("comments", len(must(s.Comments(t.Context(), thread))))(n)
		}
	}
}
