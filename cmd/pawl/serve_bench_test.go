package main

import (
	"database/sql"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// crowded serves 1,000 loops, none of them due, that have had 100,000 runs. All are copies of a real one, whose page it returns.
func crowded(b *testing.B) (s served, run string) {
	b.Helper()
	u := newUser(b, modeltest.Sequence(modeltest.Shell("seq 100"), modeltest.Say(strings.Repeat("Fine. ", 200))), "")
	u.program = testenv.Build(b, "pawl/cmd/pawl")
	loops := map[string]string{}
	for i := range 1000 {
		loops[fmt.Sprint("l", i)] = fmt.Sprintf("schedule: '%d 0 29 2 *'", i%60)
	}
	u.commitLoops(b, loops)
	id := u.pawl(b, "run", "l0").Get("id").Str
	db, err := sql.Open("sqlite", filepath.Join(u.home, "state/ledger.db"))
	testenv.Must(b, err)
	// Half are of one loop, and one in ten has failed.
	_, err = db.ExecContext(b.Context(), `
		WITH RECURSIVE counter (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM counter WHERE i < 100000),
		copies AS (SELECT i, printf('%010d', i) AS copy, 'l' || IIF(i % 2, 0, i / 2 % 1000) AS name, IIF(i % 10 = 3, 'failed', 'done') AS ending FROM counter)
		INSERT INTO runs (id, epoch, repo, loop, outcome, started, touched, cost, grade, summary)
		SELECT copy, 1, repo, name, ending, started - i * 20000000, touched, cost, grade, json_set(summary, '$.id', copy, '$.loop', name, '$.outcome', ending) FROM copies, runs;
		INSERT OR IGNORE INTO spend (repo, loop, day, cost) SELECT repo, loop, started / 86400000000 * 86400000, SUM(cost) FROM runs GROUP BY 1, 2, 3`)
	testenv.Must(b, err)
	testenv.Must(b, db.Close())
	return u.serve(b), "/runs/" + id
}

// BenchmarkServe gives each page's median time, also as a ratio to /healthz in the same run, and what idling takes.
func BenchmarkServe(b *testing.B) {
	s, run := crowded(b)
	b.Run("idle", func(b *testing.B) {
		time.Sleep(5 * time.Second)
		began, before := time.Now(), cpuTime(b, s.Process.Pid)
		for b.Loop() {
			time.Sleep(6 * time.Second)
		}
		b.ReportMetric(0, "ns/op")
		b.ReportMetric(100*float64(cpuTime(b, s.Process.Pid)-before)/float64(time.Since(began)), "%core")
		b.ReportMetric(testenv.PeakMemory(s.Process.Pid), "peak-MB")
	})
	timed := func(path string) float64 {
		began := time.Now()
		s.ask(http.StatusOK, "GET "+path, "")
		return testenv.Millis(time.Since(began))
	}
	for name, path := range map[string]string{
		"overview": "/", "runs": "/runs", "failed": "/runs?outcome=failed", "none": "/runs?outcome=halted&loop=l0&repo=" + strings.Split(s.loop("l0"), "/")[2],
		"run": run, "loop": s.loop("l0"), "readiness": "/readiness/" + strings.Split(s.loop("l0"), "/")[2], "metrics": "/metrics",
	} {
		b.Run(name, func(b *testing.B) {
			var page, health []float64
			for b.Loop() {
				page, health = append(page, timed(path)), append(health, timed("/healthz"))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(testenv.Median(page), "ms")
			b.ReportMetric(testenv.Median(page)/testenv.Median(health), "page/healthz")
		})
	}
}

// cpuTime is that of a process and of the children that it has waited for.
func cpuTime(b *testing.B, pid int) (total time.Duration) {
	b.Helper()
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	testenv.Must(b, err)
	for _, field := range strings.Fields(string(stat))[13:17] {
		ticks, _ := strconv.Atoi(field)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}
