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
	repos, loops, blows := 3, 4, 5
	if testenv.Soak() {
		repos, loops, blows = 20, 10, 20
	}
	var billed atomic.Int64
	c := newCompany(t, func(r modeltest.Request) modeltest.Reply {
		reply := modeltest.Say("Done.")
		if step(r) < 2 {
			reply = modeltest.Shell(fmt.Sprintf("echo %d >> lib/notes", r.N))
		}
		reply.Usage, reply.Delay = &run.Tokens{Input: int64(len(r.Body) / 4), Output: r.MaxOutput()}, 500*time.Millisecond
		billed.Add(reply.Usage.Input*3000 + reply.Usage.Output*15000)
		return reply
	})
	// Each call bills all that it may, so the cap covers two thirds of the runs.
	runs := repos * loops
	limit := run.Money(runs) * run.Dollar / 4
	c.config = strings.Replace(c.config, "output: 15}", "output: 15}, max_output: 8000", 1) + fmt.Sprintf("budget: {day: %s}\nforges:\n", limit)
	gitea, sync := forgetest.StartGitea(t), []string{"sync"}
	var sites []*forgetest.Site
	for range repos {
		site, files := gitea.NewSite(t), shop("L2", loops)
		testenv.Sh(t, testenv.Repo(t, files), "git push -q "+site.RemoteWithToken()+" main")
		c.config += fmt.Sprintf("  %q: {kind: gitea, token_env: FORGE_TOKEN}\n", strings.TrimPrefix(site.URL, "http://"))
		c.env, sites, sync = append(c.env, "FORGE_TOKEN="+site.Token), append(sites, site), append(sync, site.Remote())
	}
	day := time.Now().UTC().Day()
	desk, workers := c.machine(), []*machine{c.machine().work(), c.machine().work(), c.machine().work()}
	if result := desk.pawl(sync...); result.Get(`#(state=="added")#|#`).Int() != int64(runs) {
		t.Fatal(result)
	}

	random, thaw := rand.New(rand.NewPCG(1, 2)), map[*machine]time.Time{}
	for blow := 0; blow < blows || len(thaw) > 0; time.Sleep(50 * time.Millisecond) {
		for m, at := range thaw {
			if time.Now().After(at) {
				m.signal(syscall.SIGCONT)
				delete(thaw, m)
			}
		}
		// The blows are spread over the work.
		if blow == blows || len(c.model.Requests()) < (blow+1)*runs*2/blows && int64(limit)-billed.Load() > int64(limit)/5 {
			continue
		}
		switch m := workers[random.IntN(len(workers))]; {
		case blow == blows/2:
			c.postgres.Stop()
			c.postgres.Start()
		case blow == blows/2+1:
			c.temporal.Stop()
			c.temporal.Start()
		case blow%3 == 1:
			m.signal(syscall.SIGSTOP)
			thaw[m] = time.Now().Add(20 * time.Second)
		default:
			m.kill()
			m.work()
			delete(thaw, m)
		}
		blow++
	}
	c.await("every slot", time.Duration(runs)*20*time.Second, func() bool { return c.slotsOver() == int64(runs) })

	all, pulls, resumes := desk.pawl("runs", "--limit", "1000"), 0, int64(0)
	for _, site := range sites {
		open, err := site.Adapter(t).OpenPulls(t.Context())
		testenv.Must(t, err)
		pulls += len(open)
	}
	for _, n := range all.Get("#.resumes").Array() {
		resumes += n.Int()
	}
	done, halted := count(all, "done"), count(all, "halted")
	t.Logf("%d done, %d halted, %d resumes, %d pull requests, %s billed of %s", done, halted, resumes, pulls, run.Money(billed.Load()), limit)
	capped := halted > 0 && billed.Load() <= int64(limit)
	if time.Now().UTC().Day() != day {
		capped = billed.Load() <= 2*int64(limit) // Midnight has brought a second day's cap.
	}
	if all.Get("#").Int() != int64(runs) || done+halted != runs || done == 0 || pulls != done || resumes == 0 || !capped {
		t.Error(all.Get("#.[id,loop,outcome,reason,detail,url]"))
	}
}

// BenchmarkWorkers has the same runs, of calls that take a second, done by one worker and then by four.
func BenchmarkWorkers(b *testing.B) {
	const repos, loops, calls = 4, 2, 10
	c := newCompany(b, func(r modeltest.Request) modeltest.Reply {
		reply := modeltest.Say("Done.")
		if step(r) < calls-1 {
			reply = modeltest.Shell(fmt.Sprint("echo ", r.N))
		}
		reply.Delay = time.Second
		return reply
	})
	desk, workers, finished := c.machine(), []*machine{}, 0
	timed := func(n int) float64 {
		for len(workers) < n {
			workers = append(workers, c.machine().work("--parallel", "1"))
		}
		sync := []string{"sync"}
		for range repos {
			sync = append(sync, testenv.Repo(b, shop("L1", loops)))
		}
		time.Sleep(3 * time.Second)
		began := time.Now()
		desk.pawl(sync...)
		finished += repos * loops
		c.await("the calls", time.Hour, func() bool { return len(c.model.Requests()) >= finished*calls })
		c.await("the runs", time.Minute, func() bool { return count(desk.pawl("runs", "--limit", "1000"), "done") == finished })
		return time.Since(began).Seconds()
	}
	for b.Loop() {
		one, four := timed(1), timed(4)
		for _, m := range workers {
			m.kill()
		}
		workers = nil
		for unit, value := range map[string]float64{"ns/op": 0, "one-s": one, "four-s": four, "one/four": one / four} {
			b.ReportMetric(value, unit)
		}
	}
}
