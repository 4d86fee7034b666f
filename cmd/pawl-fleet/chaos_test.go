package main

import (
	"fmt"
	"math/rand/v2"
	"slices"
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
		repos, loops, failures = 20, 10, 24
	}
	runs := repos * loops
	// Every call bills the maximum, so the cap covers about two thirds of the runs.
	limit := run.Money(runs) * run.Dollar / 4
	var billed, paidCalls atomic.Int64
	c := newCluster(t, func(r modeltest.Request) modeltest.Reply {
		if r.Header.Get("X-Api-Key") != modelKey {
			return refusedKey
		}
		paidCalls.Add(1)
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
	sites := c.addGiteaRepos(forgetest.StartGitea(t), repos, shop("L2", loops))

	startDay := time.Now().UTC().Day()
	admin := c.newMachine()
	link := testenv.NewLink(t, c.database)
	workers := []*machine{c.newMachineVia(link.URL), c.newMachine(), c.newMachine()}
	for _, worker := range workers {
		worker.startWorker()
	}
	c.awaitWorkers(len(workers))
	c.newMachine("MOCK_KEY=sk-stale-0123456789").startWorker()
	syncArgs := []string{"sync"}
	for _, site := range sites {
		syncArgs = append(syncArgs, site.Remote())
	}
	if result := admin.pawl(syncArgs...); result.Get(`#(state=="added")#|#`).Int() != int64(runs) {
		t.Fatal(result)
	}

	// The failures are spread over the work. Once the cap is nearly spent, all remaining failures are due.
	c.injectFailures(workers, c.outages(link, sites), failures, func(i int) bool {
		remaining := limit - run.Money(billed.Load())
		return int(paidCalls.Load()) >= (i+1)*runs*2/(failures+1) || remaining <= limit/10
	})
	c.awaitSlots(runs, time.Duration(runs)*20*time.Second)
	c.await("the resumes", 3*patience, func() bool {
		all := c.allRuns()
		return len(all) > 0 && !slices.ContainsFunc(all, func(r run.Run) bool {
			return r.Outcome == run.Running || r.Outcome != run.Halted && r.AutoResumes()
		})
	})
	recorded := c.checkNoStepIsRepeated()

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
	// Only a call that was in flight when its worker lost the run is made again.
	lost := paidCalls.Load() - recorded
	t.Logf("%d replies recorded, %d lost in flight, %d calls with the stale key",
		recorded, lost, int64(len(c.model.Requests()))-paidCalls.Load())
	if lost > resumes {
		t.Errorf("%d calls were paid for and not recorded, after only %d resumes", lost, resumes)
	}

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
func (c *cluster) addGiteaRepos(gitea *forgetest.Gitea, n int, files map[string]string) []*forgetest.Site {
	c.tb.Helper()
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

// checkNoStepIsRepeated fails if a run has two replies for one step. It returns the number of all replies.
func (c *cluster) checkNoStepIsRepeated() (replies int64) {
	for _, r := range c.allRuns() {
		events, err := c.ledger().Events(c.tb.Context(), r.ID, 0)
		testenv.Must(c.tb, err)
		seen := map[run.Key]bool{}
		for _, event := range events {
			if _, ok := event.Data.(run.Replied); !ok {
				continue
			}
			if replies++; seen[event.Key] {
				c.tb.Errorf("run %s has paid twice for step %d", r.ID, event.Step)
			}
			seen[event.Key] = true
		}
	}
	return replies
}

// outage is a failure that ends by itself.
type outage struct {
	begin, end func()
	length     time.Duration
}

// outages returns the failures of everything but workers. Outside a soak test, they are only two restarts.
func (c *cluster) outages(link *testenv.Link, sites []*forgetest.Site) []outage {
	if !testenv.Soak() {
		return []outage{{c.postgres.Stop, c.postgres.Start, 0}, {c.temporal.Stop, c.temporal.Start, 0}}
	}
	fail := func(failure forgetest.Failure) func() {
		return func() {
			for _, site := range sites {
				site.Fail(failure)
			}
		}
	}
	forgeOutage := outage{fail(forgetest.Failure{Call: "*", Status: 503}), fail(forgetest.Failure{}), 30 * time.Second}
	return []outage{
		forgeOutage,
		{func() { link.Stalled.Store(true) }, func() { link.Stalled.Store(false) }, time.Minute},
		{c.postgres.Stop, c.postgres.Start, 20 * time.Second},
		{c.temporal.Stop, c.temporal.Start, 20 * time.Second},
		forgeOutage,
	}
}

// injectFailures causes n failures, each as soon as isDue returns true for its index. The outages are spread among
// them, and the others freeze or kill a random worker. It returns when everything works again.
func (c *cluster) injectFailures(workers []*machine, outages []outage, n int, isDue func(i int) bool) {
	const freezeTime = 20 * time.Second
	random := rand.New(rand.NewPCG(1, 2))
	ends := map[*outage]time.Time{}
	begin := func(o outage) {
		o.begin()
		ends[&o] = time.Now().Add(o.length)
	}
	gap := n / len(outages)
	for i := 0; i < n || len(ends) > 0; {
		time.Sleep(50 * time.Millisecond)
		for o, at := range ends {
			if time.Now().After(at) {
				o.end()
				delete(ends, o)
			}
		}
		// A worker exits if it cannot connect when it starts, so a service manager would start it again.
		for _, worker := range workers {
			worker.restartIfEnded()
		}
		if i == n || !isDue(i) {
			continue
		}
		switch worker := workers[random.IntN(len(workers))]; {
		case i%gap == gap-1 && i/gap < len(outages):
			begin(outages[i/gap])
		case i%3 == 2:
			begin(outage{func() { worker.signal(syscall.SIGSTOP) }, func() { worker.signal(syscall.SIGCONT) }, freezeTime})
		default:
			worker.kill()
			worker.startWorker()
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
