package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

func report(b *testing.B, metrics map[string]float64) {
	b.Helper()
	b.ReportMetric(0, "ns/op")
	for unit, value := range metrics {
		b.ReportMetric(value, unit)
	}
}

// BenchmarkFreeExit times a loop whose precheck finds nothing at once, in a kept workspace, beside a program that only starts.
func BenchmarkFreeExit(b *testing.B) {
	p := pawl(b).settle(b, testenv.Repo(b, map[string]string{".pawl/loops/idle.md": "---\nlevel: L1\nbudget: {run: $1}\nprecheck: \"true\"\n---\nLook.\n"}))
	exit := func() trial {
		t := p.launch(b, modeltest.Sequence(modeltest.Say("Unasked.")), p.command[0], "run", "idle")
		if len(t.requests) > 0 || !strings.Contains(t.output, "no-work") {
			b.Fatal(t.output)
		}
		return t
	}
	exit()
	var exits, helps []trial
	for b.Loop() {
		exits, helps = append(exits, exit()), append(helps, p.launch(b, nil, p.command[0], "help"))
	}
	wall := func(t trial) float64 { return t.wall }
	report(b, map[string]float64{"exit-ms": median(exits, wall), "exit/help": median(exits, wall) / median(helps, wall)})
}

// BenchmarkLargeRepository times later runs on 100,000 files, beside `git status` there. With a model that takes
// a second, it compares steps that write a file with the same steps in a repository of two files.
func BenchmarkLargeRepository(b *testing.B) {
	const write = "echo %d | tee out.txt"
	files := map[string]string{}
	for n := range 100_000 {
		files[fmt.Sprintf("src/%d/%d/%d.txt", n/1000, n/20%50, n%20)] = fmt.Sprintln(n)
	}
	a := pawl(b)
	large, small := a.settle(b, testenv.Repo(b, files)), a.settle(b, smallRepo(b))
	first := large.steps(b, 1, write, 0)
	var larges, smalls, statuses []trial
	for b.Loop() {
		larges, smalls = append(larges, large.steps(b, 5, write, time.Second)), append(smalls, small.steps(b, 5, write, time.Second))
		statuses = append(statuses, large.launch(b, nil, "git", "status", "--porcelain"))
	}
	report(b, map[string]float64{
		"first-start-ms": first.start, "start-ms": median(larges, trial.startUp),
		"start/status": median(larges, trial.startUp) / median(statuses, func(t trial) float64 { return t.wall }),
		"gap-ms":       median(larges, trial.gap), "step/small-step": (1000 + median(larges, trial.gap)) / (1000 + median(smalls, trial.gap)),
	})
}

// BenchmarkLongRun compares the last 200 of 2,000 steps with the first 200, in rounds of 20.
func BenchmarkLongRun(b *testing.B) {
	const steps, part = 2000, 200
	a := pawl(b)
	for name, command := range map[string]string{"echo": "echo %d", "write": "echo %d | tee out.txt"} {
		b.Run(name, func(b *testing.B) {
			var trials []trial
			for b.Loop() {
				trials = append(trials, a.settle(b, smallRepo(b)).launch(b, func(r modeltest.Request) modeltest.Reply {
					if r.N >= steps || r.N%20 == 19 {
						return modeltest.Say("So far, so good.")
					}
					return modeltest.Shell(fmt.Sprintf(command, r.N))
				}, append(a.command, "--steps", "20", "--rounds", "101")...))
				if t := trials[len(trials)-1]; len(t.gaps) != steps {
					b.Fatal(t.output)
				}
			}
			first := median(trials, func(t trial) float64 { return testenv.Median(t.gaps[:part]) })
			last := median(trials, func(t trial) float64 { return testenv.Median(t.gaps[steps-part:]) })
			report(b, map[string]float64{"first-ms": first, "last-ms": last, "last/first": last / first})
		})
	}
}

// BenchmarkResume compares the time to the next request of a resumed run of 200 steps with that of a fresh run, both in a kept workspace.
func BenchmarkResume(b *testing.B) {
	p := pawl(b).settle(b, smallRepo(b))
	// A refusal of the key ends a run, and leaves it to be resumed again.
	refusal := modeltest.Reply{Status: 401}
	p.launch(b, func(r modeltest.Request) modeltest.Reply {
		if r.N == 200 {
			return refusal
		}
		return modeltest.Shell(fmt.Sprintf("echo %d | tee out.txt; seq 100", r.N))
	}, p.command...)
	id := gjson.Get(p.launch(b, nil, p.command[0], "runs", "--json").output, "0.id").Str
	var fresh, resumed []trial
	for b.Loop() {
		resumed = append(resumed, p.launch(b, modeltest.Sequence(refusal), p.command[0], "resume", id))
		fresh = append(fresh, p.launch(b, modeltest.Sequence(modeltest.Say("Done.")), p.command...))
	}
	if median(fresh, trial.startUp) == 0 || median(resumed, trial.startUp) == 0 {
		b.Fatal(fresh[0].output, resumed[0].output)
	}
	report(b, map[string]float64{"resume-ms": median(resumed, trial.startUp), "resume/fresh": median(resumed, trial.startUp) / median(fresh, trial.startUp)})
}
