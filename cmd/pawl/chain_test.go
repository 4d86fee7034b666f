package main

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"regexp"
	"strings"
	"testing"

	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/stats"
	"pawl/internal/testenv"
)

const (
	// chainTasks is the length of the chain in the benchmark and its chart.
	chainTasks = 20
	// chainGate is the gate of a chain whose checks are on. It fails if any part is wrong.
	chainGate = "! grep -rqs wrong parts"
)

var partNumber = regexp.MustCompile(`Write part (\d+)`)

// taskChain is a plan in which each task writes one part, and depends on the previous task.
type taskChain struct {
	tasks int
	// accuracy is the chance that the worker writes a part correctly, both at the first try and in a repair.
	accuracy float64
	seed     uint64
}

// script returns a model that makes the plan, and then writes each part correctly or not by chance.
func (c taskChain) script(tb testing.TB) modeltest.Script {
	tb.Helper()
	var plan []run.PlanItem
	for n := 1; n <= c.tasks; n++ {
		item := run.PlanItem{ID: fmt.Sprint(n), Task: fmt.Sprint("Write part ", n)}
		if n > 1 {
			item.After = []string{fmt.Sprint(n - 1)}
		}
		plan = append(plan, item)
	}
	input, err := json.Marshal(map[string][]run.PlanItem{"tasks": plan})
	testenv.Must(tb, err)
	random := rand.New(rand.NewPCG(c.seed, 0))
	return func(r modeltest.Request) modeltest.Reply {
		part := partNumber.FindStringSubmatch(r.Get("messages.0").Raw)
		switch {
		case r.N == 0:
			return toolCall("plan", string(input))
		case part == nil, strings.HasPrefix(r.NewText(), "wrote"):
			return modeltest.Say("Done.")
		case random.Float64() < c.accuracy:
			return modeltest.Use("write", "path", "parts/"+part[1], "content", "right")
		default:
			return modeltest.Use("write", "path", "parts/"+part[1], "content", "wrong")
		}
	}
}

// run runs the chain with a gate. It returns the number of correct parts before the first wrong one, and whether the
// run ended as done.
func (c taskChain) run(tb testing.TB, u user, gate string) (correct int, done bool) {
	tb.Helper()
	u.server.Play(c.script(tb))
	result := u.pawl(tb, "goal", "Make the parts", "--strategy", "plan", "--gate", gate, "--model", "mock/free")
	if result.Get("outcome").Str != "done" {
		if result.Get("reason").Str != "question" {
			tb.Fatal(result)
		}
		return len(result.Get(`tasks.#(outcome=done)#`).Array()), false
	}
	// Read the delivered parts from the repository, and do not rely on what Pawl reports.
	parts := testenv.Sh(tb, u.repo, fmt.Sprintf(
		`for n in $(seq %d); do git show %s:parts/$n; echo; done; git branch -qD %[2]s`, c.tasks, result.Get("branch")))
	beforeWrong, _, _ := strings.Cut(parts, "wrong")
	return strings.Count(beforeWrong, "right"), true
}

func TestChecksKeepAWrongPartFromBeingDelivered(t *testing.T) {
	testenv.Integration(t)
	t.Parallel()
	u := newUser(t, nil, "")
	// With this seed, the seventh part is wrong at the first try.
	chain := taskChain{tasks: sampleSize(8, chainTasks), accuracy: 0.9, seed: 2}
	if correct, done := chain.run(t, u, "true"); !done || correct == chain.tasks {
		t.Errorf("without checks, %d parts are correct and done is %t: the seed must give a wrong part", correct, done)
	}
	if correct, done := chain.run(t, u, chainGate); !done || correct != chain.tasks {
		t.Errorf("with checks, %d parts are correct and done is %t", correct, done)
	}
}

// chainSeries is the result of many chains with the same gate.
type chainSeries struct {
	name   string
	metric string
	color  string
	gate   string
	// taskAccuracy is the expected chance that one task ends with a correct part.
	taskAccuracy float64
	// reached[n] counts the runs whose first n parts are correct.
	reached [chainTasks + 1]int
}

// BenchmarkChain compares the arithmetic of `pawl forecast` with the real pipeline. Each iteration runs one seed with
// the checks off and on. If $PAWL_TEST_CHART is set, the benchmark writes a chart to that file.
func BenchmarkChain(b *testing.B) {
	const accuracy = 0.95
	u := newUser(b, nil, "")
	u.program = testenv.Build(b, "pawl/cmd/pawl")
	all := []*chainSeries{{
		name:         "checks off",
		metric:       "%-right-off",
		color:        "#c2410c",
		gate:         "true",
		taskAccuracy: accuracy,
	}, {
		name:         "checks on, one repair",
		metric:       "%-right-on",
		color:        "#15803d",
		gate:         chainGate,
		taskAccuracy: 1 - (1-accuracy)*(1-accuracy),
	}}
	runs := 0
	for b.Loop() {
		chain := taskChain{tasks: chainTasks, accuracy: accuracy, seed: uint64(runs)}
		for _, series := range all {
			correct, done := chain.run(b, u, series.gate)
			if series.gate == chainGate && done && correct < chainTasks {
				b.Fatalf("seed %d is done with a wrong part", chain.seed)
			}
			for n := range correct + 1 {
				series.reached[n]++
			}
		}
		runs++
	}

	for _, series := range all {
		rate := stats.NewRate(series.reached[chainTasks], runs)
		expected := math.Pow(series.taskAccuracy, chainTasks)
		b.ReportMetric(100*rate.Value, series.metric)
		b.Logf("%s: %s, where %.1f%% is expected", series.name, rate, 100*expected)
		if expected < rate.Low || expected > rate.High {
			b.Error("the expected rate is outside the interval")
		}
	}
	if file := os.Getenv("PAWL_TEST_CHART"); file != "" {
		testenv.Must(b, os.WriteFile(file, []byte(chainChart(all, runs)), 0o644))
	}
}

// chainChart draws the share of runs that are still correct after each task, as SVG.
// The expected share is a line, and the measured share is a row of dots.
func chainChart(all []*chainSeries, runs int) string {
	x := func(tasks int) int { return 50 + 24*tasks }
	y := func(share float64) float64 { return 240 - 200*share }
	var svg strings.Builder
	svg.WriteString(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 290" font-family="sans-serif" ` +
		`font-size="13" fill="#444"><rect width="720" height="290" fill="#fff"/>` + "\n")
	fmt.Fprintf(&svg, `<text x="50" y="20">Runs with every task right so far, of %d. `+
		`Dots are measured, and lines expected.</text>`, runs)
	svg.WriteString(`<text x="290" y="280" text-anchor="middle">tasks</text>` + "\n")
	for i := range 5 {
		gridY := y(float64(i) / 4)
		fmt.Fprintf(&svg, `<path d="M50 %.0fH530" stroke="#ddd"/>`, gridY)
		fmt.Fprintf(&svg, `<text x="44" y="%.0f" text-anchor="end">%d%%</text>`, gridY+4, 25*i)
		fmt.Fprintf(&svg, `<text x="%d" y="260" text-anchor="middle">%d</text>`+"\n", x(5*i), 5*i)
	}
	for _, series := range all {
		var line strings.Builder
		for n, reached := range series.reached {
			share := float64(reached) / float64(runs)
			fmt.Fprintf(&svg, `<circle cx="%d" cy="%.1f" r="3" fill="%s"/>`+"\n", x(n), y(share), series.color)
			fmt.Fprintf(&line, "%d,%.1f ", x(n), y(math.Pow(series.taskAccuracy, float64(n))))
		}
		finalShare := float64(series.reached[chainTasks]) / float64(runs)
		fmt.Fprintf(&svg, `<polyline points="%s" fill="none" stroke="%s"/>`, line.String(), series.color)
		fmt.Fprintf(&svg, `<text x="540" y="%.0f" fill="%s">%.0f%% %s</text>`+"\n",
			y(finalShare)+4, series.color, 100*finalShare, series.name)
	}
	svg.WriteString("</svg>\n")
	return svg.String()
}
