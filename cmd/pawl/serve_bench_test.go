package main

import (
	"fmt"
	"os"
	"strconv"
	"strings"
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

// serveLargeHistory serves 1,000 loops that are not due, with 100,000 copies of one real run.
// It also returns the path of the real run's page.
func serveLargeHistory(b *testing.B) (s serveProcess, runPage string) {
	b.Helper()
	u := newUser(b, modeltest.Sequence(modeltest.Shell("seq 100"), modeltest.Say(strings.Repeat("Fine. ", 200))), "")
	u.program = testenv.Build(b, "pawl/cmd/pawl")
	loops := map[string]string{}
	for i := range 1000 {
		loops[fmt.Sprint("l", i)] = fmt.Sprintf("schedule: '%d 0 29 2 *'", i%60)
	}
	u.commitLoops(b, loops)
	id := u.pawl(b, "run", "l0").Get("id").Str
	u.alterLedger(b, copyRunSQL)
	return u.serve(b), "/runs/" + id
}

// BenchmarkServe reports the CPU and memory that an idle server uses, and the median time of each page, both in
// milliseconds and as a ratio to /healthz.
func BenchmarkServe(b *testing.B) {
	s, runPage := serveLargeHistory(b)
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

	timeGet := func(path string) float64 {
		start := time.Now()
		s.get(path)
		return testenv.Millis(time.Since(start))
	}
	repo := s.repoName()
	for name, path := range map[string]string{
		"overview":  "/",
		"runs":      "/runs",
		"failed":    "/runs?outcome=failed",
		"none":      "/runs?outcome=halted&loop=l0&repo=" + repo,
		"run":       runPage,
		"loop":      s.loopPage("l0"),
		"readiness": "/readiness/" + repo,
		"metrics":   "/metrics",
	} {
		b.Run(name, func(b *testing.B) {
			var pageTimes, healthTimes []float64
			for b.Loop() {
				pageTimes = append(pageTimes, timeGet(path))
				healthTimes = append(healthTimes, timeGet("/healthz"))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(testenv.Median(pageTimes), "ms")
			b.ReportMetric(testenv.Median(pageTimes)/testenv.Median(healthTimes), "page/healthz")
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
