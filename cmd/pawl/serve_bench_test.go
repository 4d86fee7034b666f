package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// copyRunSQL makes 100,000 copies of the ledger's only run. Half belong to the loop l0, and one in ten has failed.
const copyRunSQL = `
	WITH RECURSIVE counter (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM counter WHERE i < 100000),
	copies AS (
		SELECT i, printf('%010d', i) AS copy, 'l' || IIF(i % 2, 0, i / 2 % 1000) AS name,
			IIF(i % 10 = 3, 'failed', 'done') AS ending
		FROM counter)
	INSERT INTO runs (id, epoch, repo, loop, outcome, started, touched, cost, grade, summary)
	SELECT copy, 1, repo, name, ending, started - i * 20000000, touched, cost, grade,
		json_set(summary, '$.id', copy, '$.loop', name, '$.outcome', ending)
	FROM copies, runs;

	INSERT OR IGNORE INTO spend (repo, loop, day, cost)
	SELECT repo, loop, started / 86400000000 * 86400000, SUM(cost) FROM runs GROUP BY 1, 2, 3`

// largeHistory is a server with 1,000 loops that are not due, and 100,000 copies of one real run.
type largeHistory struct {
	serveProcess
	// paths has the path of each page that is measured.
	paths map[string]string
}

func serveLargeHistory(b *testing.B, program string) largeHistory {
	b.Helper()
	u := newUser(b, modeltest.Sequence(modeltest.Shell("seq 100"), modeltest.Say(strings.Repeat("Fine. ", 200))), "")
	u.program = program
	// The baseline does not know every key of the usual configuration.
	testenv.Sh(b, u.home, "sed -i /brief/d config.yaml")
	loops := map[string]string{}
	for i := range 1000 {
		loops[fmt.Sprint("l", i)] = fmt.Sprintf("schedule: '%d 0 29 2 *'", i%60)
	}
	u.commitLoops(b, loops)
	// Half of the loops declare a level that they have to earn, which is more work to show.
	testenv.Sh(b, u.repo, "sed -i s/L1/L2/ .pawl/loops/*[13579].md; git commit -qam L2")
	id := u.pawl(b, "run", "l0").Get("id").Str
	u.alterLedger(b, copyRunSQL)
	s := u.serve(b)
	repo := s.repoName()
	return largeHistory{s, map[string]string{
		"overview":  "/",
		"runs":      "/runs",
		"failed":    "/runs?outcome=failed",
		"none":      "/runs?outcome=halted&loop=l0&repo=" + repo,
		"run":       "/runs/" + id,
		"loop":      s.loopPage("l0"),
		"readiness": "/readiness/" + repo,
		"metrics":   "/metrics",
	}}
}

func (s serveProcess) timeGet(path string) float64 {
	start := time.Now()
	s.get(path)
	return testenv.Millis(time.Since(start))
}

// BenchmarkServe reports the CPU and memory that an idle server uses, and the median time of each page, both in
// milliseconds and as a ratio to the same page of the program that PAWL_TEST_BASELINE names.
func BenchmarkServe(b *testing.B) {
	if os.Getenv("PAWL_TEST_BASELINE") == "" {
		b.Skip("`make bench` builds the program to compare with")
	}
	s := serveLargeHistory(b, testenv.Build(b, "pawl/cmd/pawl"))
	b.Run("idle", func(b *testing.B) {
		pid := s.cmd.Process.Pid
		time.Sleep(5 * time.Second) // Let the server finish starting.
		start := time.Now()
		cpuBefore := cpuTime(b, pid)
		for b.Loop() {
			time.Sleep(6 * time.Second)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(100*float64(cpuTime(b, pid)-cpuBefore)/float64(time.Since(start)), "%core")
		b.ReportMetric(testenv.PeakMemory(pid), "peak-MB")
	})

	baseline := serveLargeHistory(b, os.Getenv("PAWL_TEST_BASELINE"))
	for _, name := range slices.Sorted(maps.Keys(s.paths)) {
		b.Run(name, func(b *testing.B) {
			var times, baselineTimes []float64
			for b.Loop() {
				for range 5 {
					times = append(times, s.timeGet(s.paths[name]))
					baselineTimes = append(baselineTimes, baseline.timeGet(baseline.paths[name]))
				}
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(testenv.Median(times), "ms")
			b.ReportMetric(testenv.Median(times)/testenv.Median(baselineTimes), "page/baseline")
		})
	}
}

// BenchmarkLargeRun reports how long Chromium takes to show the pages of a run with 2,000 steps and a diff of 20,000
// lines, both in milliseconds and as a ratio to the page of a run with two steps and one changed line.
func BenchmarkLargeRun(b *testing.B) {
	var steps atomic.Int64
	u := newUser(b, func(r modeltest.Request) modeltest.Reply {
		if !strings.Contains(r.Get("messages.0").Raw, "Write much") {
			return obedient(r)
		}
		switch step := steps.Add(1); {
		case step < 1999:
			return modeltest.Shell(fmt.Sprint("echo ", step))
		case step == 1999:
			return modeltest.Shell(`sed -i s/+/*/ total.sh; seq -f 'const v%g = f("a", 1); // b' 20000 > large.js`)
		default:
			return modeltest.Say("Finished.")
		}
	}, "")
	u.program = testenv.Build(b, "pawl/cmd/pawl")
	small := u.goal(b, "Multiply")
	large := u.goal(b, "Write much", "--model", "mock/free", "--steps", "200", "--rounds", "20", "--proof", "off")
	s := u.serve(b)
	if got := s.field(large, "[outcome,steps]"); got != `["done",2000]` {
		b.Fatalf("the outcome and the steps are %s", got)
	}
	tab := openBrowser(b, s)
	timeOpen := func(path string) float64 {
		start := time.Now()
		tab.open(path)
		tab.await(`document.querySelector(".lines")`)
		tab.eval(`await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)))`)
		return testenv.Millis(time.Since(start))
	}
	for _, page := range []struct{ name, path string }{
		{"run", large}, {"all-steps", large + "?all"}, {"diff", large + "/diff"}, {"file", large + "/diff?file=large.js"},
	} {
		b.Run(page.name, func(b *testing.B) {
			var times, smallTimes []float64
			for b.Loop() {
				times, smallTimes = append(times, timeOpen(page.path)), append(smallTimes, timeOpen(small))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(testenv.Median(times), "ms")
			b.ReportMetric(testenv.Median(times)/testenv.Median(smallTimes), "page/small")
		})
	}
}

// cpuTime returns the CPU time of a process and of the children that it has waited for.
func cpuTime(b *testing.B, pid int) time.Duration {
	b.Helper()
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	testenv.Must(b, err)
	var total time.Duration
	// The fields are utime, stime, cutime and cstime, in ticks of 10 ms.
	for _, field := range strings.Fields(string(stat))[13:17] {
		ticks, err := strconv.Atoi(field)
		testenv.Must(b, err)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}
