package tend

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"pawl/internal/deliver"
	"pawl/internal/forge"
	"pawl/internal/forge/forgetest"
	"pawl/internal/git"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

type noRuns struct{}

func (noRuns) Run(context.Context, run.ID) (run.Run, bool)    { return run.Run{}, false }
func (noRuns) CheckUndelivered(context.Context, run.ID) error { return nil }

// idlePulls opens green pull requests that were pushed a day ago. It returns a function that inspects them as a new
// process would, and returns the requests to the forge.
func idlePulls(tb testing.TB, site *forgetest.Site, count int) (inspect func(polling bool) []forgetest.Exchange) {
	tb.Helper()
	ctx, dir := tb.Context(), testenv.Repo(tb, map[string]string{"a": "a"})
	const script = "git remote add origin %s; git push -q origin main; echo b > a; git commit -qam b; " +
		"git push -q origin $(seq -f HEAD:refs/heads/pawl/%%g %d); git rev-parse HEAD"
	head := run.Commit(testenv.Sh(tb, dir, fmt.Sprintf(script, site.RemoteWithToken(), count)))
	repo, err := git.Open(ctx, dir, testenv.Env())
	testenv.Must(tb, err)
	config := deliver.Config{
		Forge:  site.Adapter(tb),
		Repo:   repo,
		Store:  git.OpenStore(testenv.Dir(tb, nil) + "/store"),
		Ledger: testenv.Ledger(tb, time.Now),
		Owner:  ledger.RepoLoop{Repo: repo.Key, Loop: "loop"},
	}
	for i := range count {
		branch := fmt.Sprint("pawl/", i+1)
		pull, err := config.Forge.CreatePull(ctx, forge.Pull{Issue: forge.Issue{Title: "A"}, Branch: branch, Target: "main"})
		testenv.Must(tb, errors.Join(err, config.Ledger.ProposalStore().Save(ctx, run.Proposal{
			Repo: repo.Key, Loop: "loop", Branch: branch, WorkID: branch, Commit: head, Number: pull.Number, URL: pull.URL,
			Status: run.ProposalOpen, Pushed: time.Now().Add(-24 * time.Hour),
		})))
	}
	site.Status(string(head), "success")
	time.Sleep(settleTime)
	return func(polling bool) []forgetest.Exchange {
		before := len(site.Exchanges())
		inspector := Inspector{Publisher: deliver.New(config), Runs: noRuns{}, Polling: polling}
		if needy, idle, err := inspector.Inspect(ctx, ""); len(needy) != 0 || len(idle) != count {
			tb.Fatalf("%d need something and %d are idle: %v", len(needy), len(idle), err)
		}
		return site.Exchanges()[before:]
	}
}

func TestAnIdlePullRequestCostsOneCallAtMost(t *testing.T) {
	t.Parallel()
	inspect := idlePulls(t, forgetest.GitLab(t), 3)
	inspect(false)
	if asked, polled := len(inspect(false)), len(inspect(true)); asked != 1+3 || polled != 1 {
		t.Errorf("an inspection made %d calls, and a poll made %d", asked, polled)
	}
}

// An hour has twelve polls, in one of which the checks of each pull request are due.
func BenchmarkIdleHour(b *testing.B) {
	sites := map[string]func(testing.TB) *forgetest.Site{
		"github": forgetest.GitHub,
		"gitlab": forgetest.GitLab,
		"gitea":  func(tb testing.TB) *forgetest.Site { return forgetest.StartGitea(tb).NewSite(tb) },
	}
	for name, newSite := range sites {
		b.Run(name, func(b *testing.B) {
			inspect := idlePulls(b, newSite(b), 100)
			b.ReportMetric(float64(len(inspect(false))), "first-calls")
			var calls, uncached float64
			for poll := range 12 {
				for _, exchange := range inspect(poll > 0) {
					if calls++; len(exchange.Response) > 0 { // "Not modified" has no body.
						uncached++
					}
				}
			}
			b.ReportMetric(calls, "calls/hour")
			b.ReportMetric(uncached, "uncached/hour")
		})
	}
}
