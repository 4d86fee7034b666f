package main

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"pawl/internal/forge/forgetest"
	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

func TestEveryRunEndsOnceWithinTheCapWhateverFails(t *testing.T) {
	t.Parallel()
	repos, loops, failures := 3, 4, 5
	if testenv.Soak() {
		repos, loops, failures = 20, 10, 20
	}
	runs := repos * loops
	// Every call bills the maximum, so the cap covers about two thirds of the runs.
	limit := run.Money(runs) * run.Dollar / 4
	var billed atomic.Int64
	c := newCluster(t, func(r modeltest.Request) modeltest.Reply {
		reply := modeltest.Say("Done.")
		if stepIndex(r) < 2 {
			reply = modeltest.Shell(fmt.Sprintf("echo %d >> lib/notes", r.N))
		}
		reply.Usage = &run.Tokens{Input: int64(len(r.Body) / 4), Output: r.MaxOutput()}
		reply.Delay = 500 * time.Millisecond
		billed.Add(reply.Usage.Input*3000 + reply.Usage.Output*15000)
		return reply
	})
	c.config = strings.Replace(c.config, "output: 15}", "output: 15}, max_output: 8000", 1)
	c.config += fmt.Sprintf("budget: {day: %s}\n", limit)
	sites := c.addGiteaRepos(repos, shop("L2", loops))

	startDay := time.Now().UTC().Day()
	admin := c.newMachine()
	workers := []*machine{c.newMachine().startWorker(), c.newMachine().startWorker(), c.newMachine().startWorker()}
	syncArgs := []string{"sync"}
	for _, site := range sites {
		syncArgs = append(syncArgs, site.Remote())
	}
	if result := admin.pawl(syncArgs...); result.Get(`#(state=="added")#|#`).Int() != int64(runs) {
		t.Fatal(result)
	}

	// The failures are spread over the work. Once the cap is nearly spent, all remaining failures are due.
	c.injectFailures(workers, failures, func(i int) bool {
		remaining := limit - run.Money(billed.Load())
		return len(c.model.Requests()) >= (i+1)*runs*2/failures || remaining <= limit/5
	})
	c.awaitSlots(runs, time.Duration(runs)*20*time.Second)

	all := admin.runs()
	done, halted := countOutcome(all, "done"), countOutcome(all, "halted")
	var resumes int64
	for _, n := range all.Get("#.resumes").Array() {
		resumes += n.Int()
	}
	pulls := 0
	for _, site := range sites {
		open, err := site.Adapter(t).OpenPulls(t.Context())
		testenv.Must(t, err)
		pulls += len(open)
	}
	total := run.Money(billed.Load())
	t.Logf("%d done, %d halted, %d resumes, %d pull requests, %s billed of %s", done, halted, resumes, pulls, total, limit)

	capped := halted > 0 && total <= limit
	if time.Now().UTC().Day() != startDay {
		capped = total <= 2*limit // The test ran past midnight, and got a second day's cap.
	}
	eachEndedOnce := all.Get("#").Int() == int64(runs) && done+halted == runs && pulls == done
	if !eachEndedOnce || !capped || done == 0 || resumes == 0 {
		t.Error(all.Get("#.[id,loop,outcome,reason,detail,url]"))
	}
}

// addGiteaRepos creates n repositories with the same files on a real Gitea, and configures new machines for them.
func (c *cluster) addGiteaRepos(n int, files map[string]string) []*forgetest.Site {
	c.tb.Helper()
	gitea := forgetest.StartGitea(c.tb)
	c.config += "forges:\n"
	var sites []*forgetest.Site
	for range n {
		site := gitea.NewSite(c.tb)
		testenv.Sh(c.tb, testenv.Repo(c.tb, files), "git push -q "+site.RemoteWithToken()+" main")
		c.config += fmt.Sprintf("  %q: {kind: gitea, token_env: FORGE_TOKEN}\n", strings.TrimPrefix(site.URL, "http://"))
		c.env = append(c.env, "FORGE_TOKEN="+site.Token)
		sites = append(sites, site)
	}
	return sites
}

// injectFailures causes n failures, each as soon as isDue returns true for its index. It restarts PostgreSQL and
// Temporal once each, and otherwise freezes or kills a random worker. It returns when no worker is frozen any more.
func (c *cluster) injectFailures(workers []*machine, n int, isDue func(i int) bool) {
	const freezeTime = 20 * time.Second
	random := rand.New(rand.NewPCG(1, 2))
	frozenUntil := map[*machine]time.Time{}
	for i := 0; i < n || len(frozenUntil) > 0; {
		time.Sleep(50 * time.Millisecond)
		for worker, until := range frozenUntil {
			if time.Now().After(until) {
				worker.signal(syscall.SIGCONT)
				delete(frozenUntil, worker)
			}
		}
		if i == n || !isDue(i) {
			continue
		}
		worker := workers[random.IntN(len(workers))]
		switch {
		case i == n/2:
			c.postgres.Stop()
			c.postgres.Start()
		case i == n/2+1:
			c.temporal.Stop()
			c.temporal.Start()
		case i%3 == 1:
			worker.signal(syscall.SIGSTOP)
			frozenUntil[worker] = time.Now().Add(freezeTime)
		default:
			worker.kill()
			worker.startWorker()
			delete(frozenUntil, worker)
		}
		i++
	}
}

// BenchmarkWorkers times the same runs on one worker and then on four. Each model call takes a second.
func BenchmarkWorkers(b *testing.B) {
	const repos, loops, calls = 4, 2, 10
	c := newCluster(b, func(r modeltest.Request) modeltest.Reply {
		reply := modeltest.Say("Done.")
		if stepIndex(r) < calls-1 {
			reply = modeltest.Shell(fmt.Sprint("echo ", r.N))
		}
		reply.Delay = time.Second
		return reply
	})
	admin := c.newMachine()
	var workers []*machine
	totalRuns := 0
	secondsWith := func(n int) float64 {
		for len(workers) < n {
			workers = append(workers, c.newMachine().startWorker("--parallel", "1"))
		}
		syncArgs := []string{"sync"}
		for range repos {
			syncArgs = append(syncArgs, testenv.Repo(b, shop("L1", loops)))
		}
		time.Sleep(3 * time.Second) // Let the new workers connect.
		start := time.Now()
		admin.pawl(syncArgs...)
		totalRuns += repos * loops
		c.awaitCalls(totalRuns*calls, time.Hour)
		c.awaitRuns(totalRuns, "done")
		return time.Since(start).Seconds()
	}
	for b.Loop() {
		one := secondsWith(1)
		four := secondsWith(4)
		for _, worker := range workers {
			worker.kill()
		}
		workers = nil
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(one, "one-s")
		b.ReportMetric(four, "four-s")
		b.ReportMetric(one/four, "one/four")
	}
}
