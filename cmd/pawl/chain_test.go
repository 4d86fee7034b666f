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
	chainTasks = 20
	// chainGate is the check that is switched on: no part is wrong.
	chainGate = "! grep -rqs wrong parts"
)

var partNumber = regexp.MustCompile(`Write part (\d+)`)

// chain runs a plan whose worker is right by chance, at the first try and at the repair alike.
// It returns how many parts are right before the first that is not, and whether the run was done.
func chain(tb testing.TB, u user, seed uint64, right float64, gate string) (sound int, done bool) {
	tb.Helper()
	var plan []run.PlanItem
	for n := 1; n <= chainTasks; n++ {
		if plan = append(plan, run.PlanItem{ID: fmt.Sprint(n), Task: fmt.Sprint("Write part ", n)}); n > 1 {
			plan[n-1].After = []string{fmt.Sprint(n - 1)}
		}
	}
	input, err := json.Marshal(map[string][]run.PlanItem{"tasks": plan})
	testenv.Must(tb, err)
	random := rand.New(rand.NewPCG(seed, 0))
	u.server.Play(func(r modeltest.Request) modeltest.Reply {
		part := partNumber.FindStringSubmatch(r.Get("messages.0").Raw)
		switch {
		case r.N == 0:
			return call("plan", string(input))
		case part == nil, strings.HasPrefix(r.News(), "wrote"):
			return modeltest.Say("Done.")
		case random.Float64() < right:
			return modeltest.Use("write", "path", "parts/"+part[1], "content", "right")
		default:
			return modeltest.Use("write", "path", "parts/"+part[1], "content", "wrong")
		}
	})
	result := u.pawl(tb, "goal", "Make the parts", "--strategy", "plan", "--gate", gate, "--model", "mock/free")
	if done = result.Get("outcome").Str == "done"; !done {
		if result.Get("reason").Str != "question" {
			tb.Fatal(result)
		}
		return len(result.Get(`tasks.#(outcome=done)#`).Array()), false
	}
	// What was delivered is read from the repository, not from what Pawl says of it.
	parts := testenv.Sh(tb, u.repo, fmt.Sprintf(`for n in $(seq %d); do git show %s:parts/$n; echo; done; git branch -qD %[2]s`, chainTasks, result.Get("branch")))
	before, _, _ := strings.Cut(parts, "wrong")
	return strings.Count(before, "right"), true
}

func TestChecksKeepAWrongPartFromBeingDone(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil, "")
	if sound, done := chain(t, u, 2, 0.9, "true"); !done || sound == chainTasks {
		t.Errorf("unchecked, %d parts are right, and done is %t: the seed must give a wrong one", sound, done)
	}
	if sound, done := chain(t, u, 2, 0.9, chainGate); !done || sound != chainTasks {
		t.Errorf("checked, %d parts are right, and done is %t", sound, done)
	}
}

// BenchmarkChain holds the arithmetic of `pawl forecast` against the real pipeline. Each iteration is one seed,
// run with the checks off and on. With PAWL_TEST_CHART it draws the result into that file.
func BenchmarkChain(b *testing.B) {
	const right = 0.95
	u := newUser(b, nil, "")
	u.program = testenv.Build(b, "pawl/cmd/pawl")
	// reached counts the runs whose first n parts are right.
	var (
		off, on [chainTasks + 1]int
		runs    int
	)
	for ; b.Loop(); runs++ {
		for gate, reached := range map[string]*[chainTasks + 1]int{"true": &off, chainGate: &on} {
			sound, done := chain(b, u, uint64(runs), right, gate)
			if gate == chainGate && done && sound < chainTasks {
				b.Fatalf("seed %d is done with a wrong part", runs)
			}
			for n := range sound + 1 {
				reached[n]++
			}
		}
	}
	lines := []chartLine{{"checks off", "#c2410c", right, off[:]}, {"checks on, one repair", "#15803d", 1 - (1-right)*(1-right), on[:]}}
	for i, line := range lines {
		rate, expected := stats.NewRate(line.reached[chainTasks], runs), math.Pow(line.each, chainTasks)
		b.ReportMetric(100*rate.Value, []string{"%-right-off", "%-right-on"}[i])
		if b.Logf("%s: %s, where %.1f%% is expected", line.name, rate, 100*expected); expected < rate.Low || expected > rate.High {
			b.Error("that is outside the interval")
		}
	}
	if file := os.Getenv("PAWL_TEST_CHART"); file != "" {
		testenv.Must(b, os.WriteFile(file, []byte(chart(lines)), 0o644))
	}
}

type chartLine struct {
	name, color string
	each        float64
	reached     []int
}

// chart draws, as SVG, the expected share of runs that are right so far as a line, and the measured one as dots.
func chart(lines []chartLine) string {
	x := func(n int) int { return 50 + 24*n }
	y := func(share float64) float64 { return 240 - 200*share }
	var svg strings.Builder
	draw := func(format string, args ...any) { fmt.Fprintf(&svg, format+"\n", args...) }
	draw(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 720 290" font-family="sans-serif" font-size="13" fill="#444"><rect width="720" height="290" fill="#fff"/>`)
	draw(`<text x="50" y="20">Runs with every task right so far, of %d. Dots are measured, and lines expected.</text><text x="290" y="280" text-anchor="middle">tasks</text>`, lines[0].reached[0])
	for i := range 5 {
		draw(`<path d="M50 %.0fH530" stroke="#ddd"/><text x="44" y="%.0f" text-anchor="end">%d%%</text><text x="%d" y="260" text-anchor="middle">%d</text>`, y(float64(i)/4), y(float64(i)/4)+4, 25*i, x(5*i), 5*i)
	}
	for _, line := range lines {
		var points string
		share := 1.0
		for n, reached := range line.reached {
			share, points = float64(reached)/float64(line.reached[0]), points+fmt.Sprintf("%d,%.1f ", x(n), y(math.Pow(line.each, float64(n))))
			draw(`<circle cx="%d" cy="%.1f" r="3" fill="%s"/>`, x(n), y(share), line.color)
		}
		draw(`<polyline points="%s" fill="none" stroke="%s"/><text x="540" y="%.0f" fill="%[2]s">%.0[4]f%% %[5]s</text>`, points, line.color, y(share)+4, 100*share, line.name)
	}
	return svg.String() + "</svg>\n"
}
