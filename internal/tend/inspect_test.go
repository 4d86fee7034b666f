package tend

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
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
// process would, with its responses cached in a directory, and returns the requests to the forge.
func idlePulls(
	tb testing.TB, site *forgetest.Site, count int,
) (inspect func(cacheDir string, polling bool) []forgetest.Exchange) {
	tb.Helper()
	ctx, dir := tb.Context(), testenv.Repo(tb, map[string]string{"a": "a"})
	const script = "exec 2>/dev/null; git remote add origin %s; git push -q origin main; for n in $(seq %d); do " +
		"git checkout -qb pawl/$n main; echo $n > a; git commit -qam $n; git rev-parse HEAD; done; git push -q --all origin"
	heads := strings.Fields(testenv.Sh(tb, dir, fmt.Sprintf(script, site.RemoteWithToken(), count)))
	repo, err := git.Open(ctx, dir, testenv.Env())
	testenv.Must(tb, err)
	config := deliver.Config{
		Forge:  site.Adapter(tb),
		Repo:   repo,
		Store:  git.OpenStore(testenv.Dir(tb, nil) + "/store"),
		Ledger: testenv.Ledger(tb, time.Now),
		Owner:  ledger.RepoLoop{Repo: repo.Key, Loop: "loop"},
	}
	for i, head := range heads {
		branch := fmt.Sprint("pawl/", i+1)
		pull, err := config.Forge.CreatePull(ctx, forge.Pull{Issue: forge.Issue{Title: "A"}, Branch: branch, Target: "main"})
		testenv.Must(tb, errors.Join(err, config.Ledger.ProposalStore().Save(ctx, run.Proposal{
			Repo: repo.Key, Loop: "loop", Branch: branch, WorkID: branch, Commit: run.Commit(head),
			Number: pull.Number, URL: pull.URL, Status: run.ProposalOpen, Pushed: time.Now().Add(-24 * time.Hour),
		})))
		site.Status(head, "success")
	}
	time.Sleep(settleTime)
	return func(cacheDir string, polling bool) []forgetest.Exchange {
		before := len(site.Exchanges())
		site.UseCache(cacheDir)
		config.Forge = site.Adapter(tb)
		inspector := Inspector{Publisher: deliver.New(config), Runs: noRuns{}, Polling: polling}
		if needy, idle, err := inspector.Inspect(ctx, ""); len(needy) != 0 || len(idle) != count {
			tb.Fatalf("%d need something and %d are idle: %v", len(needy), len(idle), err)
		}
		return site.Exchanges()[before:]
	}
}

// uncached counts the responses other than "not modified", which has no body.
func uncached(exchanges []forgetest.Exchange) int {
	return len(slices.DeleteFunc(exchanges, func(x forgetest.Exchange) bool { return len(x.Response) == 0 }))
}

func TestAnIdlePullRequestCostsOneCallAtMost(t *testing.T) {
	t.Parallel()
	inspect, cache := idlePulls(t, forgetest.GitLab(t), 3), t.TempDir()
	inspect(cache, false)
	if asked, polled := len(inspect(cache, false)), len(inspect(cache, true)); asked != 1+3 || polled != 1 {
		t.Errorf("an inspection made %d calls, and a poll made %d", asked, polled)
	}
}

func TestAnIdlePullRequestCostsNoUncachedCallOnGitHub(t *testing.T) {
	t.Parallel()
	inspect, cache := idlePulls(t, forgetest.GitHub(t), 3), t.TempDir()
	inspect(cache, false)
	if n := uncached(inspect(cache, false)); n != 0 {
		t.Errorf("an inspection made %d uncached calls", n)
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
			inspect, cache := idlePulls(b, newSite(b), 100), b.TempDir()
			b.ReportMetric(float64(len(inspect(cache, false))), "calls/first-look")
			var hour []forgetest.Exchange
			for poll := range 12 {
				hour = append(hour, inspect(cache, poll > 0)...)
			}
			b.ReportMetric(float64(len(hour)), "calls/hour")
			b.ReportMetric(float64(uncached(hour)), "uncached/hour")
			b.ReportMetric(float64(uncached(inspect(b.TempDir(), false))), "uncached/new-token")
			b.ReportMetric(0, "ns/op")
		})
	}
}
