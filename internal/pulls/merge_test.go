package pulls

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"time"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/forge/forgetest"
	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/secret"
	"pawl/internal/testenv"
)

// propose opens a pull request of three commits that Pawl may merge, in a clone of a site.
func propose(t *testing.T, site *forgetest.Site, body string) (d merger, dir string, open deliver.Pull) {
	t.Helper()
	ctx, dir := t.Context(), testenv.Repo(t, map[string]string{"a": "a"})
	script := "git remote add origin " + site.RemoteWithToken() + "; git push -q origin main 2>/dev/null\n" +
		"git checkout -qb work\n" +
		"for n in 1 2 3; do echo $n > task$n; git add -A; " +
		"git commit -qm \"Task $n\" -m '" + deliver.Trailer + "run'; done\n" +
		"git rev-parse HEAD"
	commit := run.Commit(testenv.Sh(t, dir, script))
	repo, err := git.Open(ctx, dir, testenv.Env())
	testenv.Must(t, err)
	d = merger{deliver.New(deliver.Config{
		Forge: site.Adapter(t), Repo: repo, Store: git.OpenStore(testenv.Dir(t, nil) + "/store"),
		Ledger: testenv.Ledger(t, time.Now), Owner: ledger.RepoLoop{Repo: repo.Key, Loop: "loop"},
		Redact: secret.Known{"hunter2_0123"}.Redact,
	})}
	start, err := repo.Fetch(ctx, "main")
	testenv.Must(t, errors.Join(err, d.Store.Import(ctx, repo, commit)))
	_, err = d.PullRequest(ctx, deliver.Change{
		Run:       "run",
		Base:      start.Base,
		Commit:    commit,
		Branch:    "pawl/loop",
		Title:     body,
		Body:      body,
		AutoMerge: true,
	})
	testenv.Must(t, err)
	d.Tracker.Invalidate()
	all, err := d.Tracker.Open(ctx)
	testenv.Must(t, err)
	return d, dir, all[0]
}

func TestARevertTakesBackEveryCommitOfAMerge(t *testing.T) {
	forgetest.Each(t, func(t *testing.T, newSite func(testing.TB) *forgetest.Site) {
		styles := []forgetest.MergeStyle{forgetest.MergeCommit, forgetest.Squash, forgetest.Rebase, forgetest.FastForward}
		for _, style := range styles {
			t.Run(string(style), func(t *testing.T) {
				ctx, site := t.Context(), newSite(t)
				if !site.AllowOnly(style) {
					t.Skip("the forge does not merge this way")
				}
				d, dir, open := propose(t, site, "Tasks")
				if style != forgetest.FastForward {
					testenv.Sh(t, dir, "git checkout -q main; echo b > b; git add b; git commit -qm other; git push -q origin main")
				}
				before, err := d.Repo.Fetch(ctx, "main")
				testenv.Must(t, err)
				site.Status(string(open.Commit), "success")
				merged, err := d.merge(ctx, open, before.Base)
				testenv.Must(t, err)

				// CI may have run on each commit of the change. Only the commit before the whole change counts.
				commits := testenv.Sh(t, dir, "git rev-list "+string(before.Commit+".."+merged.Commit))
				for commit := range strings.FieldsSeq(commits) {
					site.Status(commit, "failure")
				}
				broken, err := d.brokenMerges(ctx, "main")
				if err != nil || len(broken) != 1 {
					t.Fatalf("got the broken merges %v, and %v", broken, err)
				}
				site.Status(string(before.Commit), "failure")
				if again, err := d.brokenMerges(ctx, "main"); err != nil || len(again) != 0 {
					t.Errorf("with CI red before the merge, got the broken merges %v, and %v", again, err)
				}

				_, err = d.revert(ctx, broken[0], merged, "", d.Store.Squash)
				testenv.Must(t, err)
				left := testenv.Sh(t, dir, "git fetch -q; git diff --stat origin/pawl/revert-1 "+string(before.Commit))
				if left != "" {
					t.Errorf("the revert leaves\n%s", left)
				}
			})
		}
	})
}

func TestARevertKeepsWhatWasMergedIntoAFastForwardedBranch(t *testing.T) {
	ctx, site := t.Context(), forgetest.GitLab(t)
	site.AllowOnly(forgetest.FastForward)
	d, dir, open := propose(t, site, "Tasks")
	target := testenv.Sh(t, dir, "git checkout -q main; echo b > b; git add b; git commit -qm other; "+
		"git push -q origin main; git rev-parse HEAD")
	site.UpdateBranch(open.Number)
	site.Merge(open.Number)
	d.Tracker.Invalidate()
	merged, err := d.Tracker.Last(ctx, "")
	testenv.Must(t, err)
	if before, err := d.commitBeforeMerge(ctx, merged.Proposal); string(before) != target {
		t.Errorf("got %s and %v, want %s", before, err, target)
	}
}

func TestTheTimeOfAMergeIsTheForges(t *testing.T) {
	site := forgetest.GitHub(t)
	d, _, open := propose(t, site, "Tasks")
	site.Merge(open.Number)
	forgetest.NextSecond()
	site.Comment(forgetest.Dev, forge.Thread{Number: open.Number, Pull: true}, "Thanks.")
	d.Tracker.Invalidate()
	merged, err := d.Tracker.Last(t.Context(), "")
	if err != nil || merged.MergedAt.IsZero() || !merged.MergedAt.Before(merged.Remote.Updated) {
		t.Errorf("merged at %s, and last changed at %s: %v", merged.MergedAt, merged.Remote.Updated, err)
	}
}

func TestAPullStaysPawlsUntilItHasSaidOtherwise(t *testing.T) {
	site := forgetest.GitHub(t)
	d, _, open := propose(t, site, "Tasks")
	for _, failure := range []forgetest.Failure{{Call: "POST /comments", Status: http.StatusForbidden}, {}} {
		site.Fail(failure)
		_, declined := errors.AsType[deliver.DeclinedError](d.leaveToMaintainers(t.Context(), open, "it is large"))
		known, err := d.Records.Proposals(t.Context())
		testenv.Must(t, err)
		if said := failure.Status == 0; declined != said || known[0].AutoMerge == said {
			t.Errorf("with %+v: declined is %v, and AutoMerge is %v", failure, declined, known[0].AutoMerge)
		}
	}
}

func TestNoSecretReachesTheForge(t *testing.T) {
	const words = "The key is hunter2_0123"
	ctx, site := t.Context(), forgetest.GitHub(t)
	d, _, open := propose(t, site, words)
	_, reportErr := d.Report(ctx, deliver.Report{Text: words})
	_, againErr := d.Report(ctx, deliver.Report{Text: `Still hunter2\_0123`})
	_, closeErr := Withdraw(ctx, d.Tracker, words)
	thread := forge.Thread{Number: open.Number, Pull: true}
	postErr := d.Discussion.Post(ctx, thread, deliver.Marker{Kind: deliver.MarkerSettled}, words)
	testenv.Must(t, errors.Join(reportErr, againErr, closeErr, postErr))
	marked := 0
	for _, exchange := range site.Exchanges() {
		if request := string(exchange.Request); strings.Contains(request, "hunter2") {
			t.Errorf("%s %s: %s", exchange.Method, exchange.URL, request)
		} else if strings.Contains(request, secret.Mark) {
			marked++
		}
	}
	if marked != 5 {
		t.Errorf("%d writes have the mark", marked)
	}
}
