package bench

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"pawl/internal/model/modeltest"
	"pawl/internal/testenv"
)

// BenchmarkFreeExit times a loop whose precheck immediately finds no work, in a workspace that already exists.
// It compares that with `pawl help`, which only starts the program.
func BenchmarkFreeExit(b *testing.B) {
	pawl := buildPawl(b).install(b, testenv.Repo(b, map[string]string{
		".pawl/loops/idle.md": "---\nlevel: L1\nbudget: {run: $1}\nprecheck: \"true\"\n---\nLook.\n",
	}))
	runIdleLoop := func() trial {
		t := pawl.launch(b, modeltest.Sequence(modeltest.Say("Unexpected.")), pawl.command[0], "run", "idle")
		if len(t.requests) > 0 || !strings.Contains(t.output, "no-work") {
			b.Fatal(t.output)
		}
		return t
	}
	runIdleLoop() // The first run creates the workspace.
	var exits, helps []trial
	for b.Loop() {
		exits = append(exits, runIdleLoop())
		helps = append(helps, pawl.launch(b, nil, pawl.command[0], "help"))
	}
	exit := median(exits, trial.wallTime)
	report(b, map[string]float64{"exit-ms": exit, "exit/help": exit / median(helps, trial.wallTime)})
}

// BenchmarkLargeRepository compares the start of a repeated run on 100,000 files with `git status` on the same files.
// It also compares steps that write a file with the same steps in a repository of two files, with a model that needs a
// second for each reply.
func BenchmarkLargeRepository(b *testing.B) {
	const modelDelay = time.Second
	files := map[string]string{}
	for n := range 100_000 {
		files[fmt.Sprintf("src/%d/%d/%d.txt", n/1000, n/20%50, n%20)] = fmt.Sprintln(n)
	}
	pawl := buildPawl(b)
	large := pawl.install(b, testenv.Repo(b, files))
	small := pawl.install(b, smallRepo(b))
	first := large.runSteps(b, 1, writeCommand, 0)
	var largeRuns, smallRuns, statuses []trial
	for b.Loop() {
		largeRuns = append(largeRuns, large.runSteps(b, 5, writeCommand, modelDelay))
		smallRuns = append(smallRuns, small.runSteps(b, 5, writeCommand, modelDelay))
		statuses = append(statuses, large.launch(b, nil, "git", "status", "--porcelain"))
	}
	start := median(largeRuns, trial.startUp)
	largeGap := median(largeRuns, trial.medianGap)
	smallGap := median(smallRuns, trial.medianGap)
	report(b, map[string]float64{
		"first-start-ms":  first.start,
		"start-ms":        start,
		"start/status":    start / median(statuses, trial.wallTime),
		"gap-ms":          largeGap,
		"step/small-step": (testenv.Millis(modelDelay) + largeGap) / (testenv.Millis(modelDelay) + smallGap),
	})
}

// BenchmarkLongRun compares the last 200 of 2,000 steps with the first 200, in rounds of 20 steps.
func BenchmarkLongRun(b *testing.B) {
	const steps, compared = 2000, 200
	pawl := buildPawl(b)
	for name, command := range map[string]string{"echo": echoCommand, "write": writeCommand} {
		b.Run(name, func(b *testing.B) {
			script := func(r modeltest.Request) modeltest.Reply {
				if r.N >= steps || r.N%20 == 19 {
					return modeltest.Say("So far, so good.")
				}
				return modeltest.Shell(fmt.Sprintf(command, r.N))
			}
			var trials []trial
			for b.Loop() {
				t := pawl.install(b, smallRepo(b)).launch(b, script, append(pawl.command, "--steps", "20", "--rounds", "101")...)
				if len(t.gaps) != steps {
					b.Fatal(t.output)
				}
				trials = append(trials, t)
			}
			first := median(trials, func(t trial) float64 { return testenv.Median(t.gaps[:compared]) })
			last := median(trials, func(t trial) float64 { return testenv.Median(t.gaps[steps-compared:]) })
			report(b, map[string]float64{"first-ms": first, "last-ms": last, "last/first": last / first})
		})
	}
}

// BenchmarkResume compares the time to the first request of a resumed run of 200 steps with that of a new run.
// Both use a workspace that already exists.
func BenchmarkResume(b *testing.B) {
	pawl := buildPawl(b).install(b, smallRepo(b))
	// A refused key ends the run in a state from which it can be resumed again.
	refusal := modeltest.Reply{Status: http.StatusUnauthorized}
	pawl.launch(b, func(r modeltest.Request) modeltest.Reply {
		if r.N == 200 {
			return refusal
		}
		return modeltest.Shell(fmt.Sprintf(writeCommand+"; seq 100", r.N))
	}, pawl.command...)
	id := gjson.Get(pawl.launch(b, nil, pawl.command[0], "runs", "--json").output, "0.id").Str

	var freshRuns, resumedRuns []trial
	for b.Loop() {
		resumedRuns = append(resumedRuns, pawl.launch(b, modeltest.Sequence(refusal), pawl.command[0], "resume", id))
		freshRuns = append(freshRuns, pawl.launch(b, modeltest.Sequence(modeltest.Say("Done.")), pawl.command...))
	}
	fresh := median(freshRuns, trial.startUp)
	resumed := median(resumedRuns, trial.startUp)
	if fresh == 0 || resumed == 0 {
		b.Fatal(freshRuns[0].output, resumedRuns[0].output)
	}
	report(b, map[string]float64{"resume-ms": resumed, "resume/fresh": resumed / fresh})
}
