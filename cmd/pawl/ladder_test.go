package main

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"strings"
	"testing"

	"pawl/internal/model/modeltest"
	"pawl/internal/run"
	"pawl/internal/testenv"
)

// scriptedWorker is a model of known skill and price. Each try, and each repair, takes two calls.
type scriptedWorker struct {
	// skill is the chance that a try is right.
	skill float64
	// callCost is in dollars.
	callCost float64
}

const workerModels = "  mock/cheap: {price: {input: 1, output: 5}}\n  mock/dear: {price: {input: 5, output: 25}}\n"

var (
	workerUsage     = run.Tokens{Input: 500, Output: 900}
	scriptedWorkers = map[string]scriptedWorker{"cheap": {0.4, 0.005}, "dear": {0.7, 0.025}}
)

// odds are the expected results of one attempt.
type odds struct {
	// right and subtle are the chances of an accepted change that is right, and of one that is wrong.
	right, subtle, failed float64
	cost                  float64
}

// odds returns what to expect under a gate that notices a share of the wrong results.
func (w scriptedWorker) odds(detection float64) odds {
	noticed := (1 - w.skill) * detection
	return odds{
		right:  w.skill * (1 + noticed),
		subtle: (1 - w.skill) * (1 - detection) * (1 + noticed),
		failed: noticed * noticed,
		cost:   2 * w.callCost * (1 + noticed),
	}
}

// setup is one way to spend the money, with its results so far.
type setup struct {
	name      string
	args      []string
	detection float64
	// expected has the chance of a right change, and the cost of a run.
	expected odds

	solved int
	cost   float64
}

func newSetups(detection float64) []*setup {
	cheap, dear := scriptedWorkers["cheap"].odds(detection), scriptedWorkers["dear"].odds(detection)
	ladder := odds{right: cheap.right + cheap.failed*dear.right, cost: cheap.cost + cheap.failed*dear.cost}
	// Nothing here tells a right change from a subtly wrong one, so the choice among those is blind.
	anyPasses := 1 - cheap.failed*cheap.failed*cheap.failed
	three := odds{right: anyPasses * cheap.right / (cheap.right + cheap.subtle), cost: 3 * cheap.cost}
	return []*setup{
		{name: "cheap", args: []string{"--model", "mock/cheap"}, detection: detection, expected: cheap},
		{name: "expensive", args: []string{"--model", "mock/dear"}, detection: detection, expected: dear},
		{
			name: "ladder", args: []string{"--model", "mock/cheap", "--escalate", "mock/dear"},
			detection: detection, expected: ladder,
		},
		{
			name: "3 attempts", args: []string{"--model", "mock/cheap", "--attempts", "3"},
			detection: detection, expected: three,
		},
	}
}

// run runs one seeded task, and reads from the delivered branch whether it is solved.
func (s *setup) run(tb testing.TB, u user, seed uint64) {
	tb.Helper()
	random := rand.New(rand.NewPCG(seed, uint64(len(s.name))))
	u.server.Play(func(r modeltest.Request) modeltest.Reply {
		reply := modeltest.Say("Done.")
		if repliesSoFar(r)%2 == 0 {
			answer := "right"
			if random.Float64() >= scriptedWorkers[r.Get("model").Str].skill {
				if answer = "subtle"; random.Float64() < s.detection {
					answer = "wrong"
				}
			}
			reply = modeltest.Use("write", "path", "answer", "content", answer)
		}
		reply.Usage = &workerUsage
		return reply
	})
	goal := []string{"goal", "Answer", "--gate", "! grep -s wrong answer", "--proof", "off"}
	result := u.pawl(tb, append(goal, s.args...)...)
	s.cost += result.Get("cost_usd").Float()
	switch branch := result.Get("branch").Str; {
	case branch == "" && result.Get("reason").Str != "gate":
		tb.Fatal(result)
	case branch != "" && testenv.Sh(tb, u.repo, "git show "+branch+":answer; git branch -qD "+branch) == "right":
		s.solved++
	}
}

// BenchmarkLadder compares the arithmetic of a ladder and of attempts with the real pipeline. Each iteration runs one
// seeded task in each setup. If $PAWL_TEST_CHART is set, the benchmark writes a chart to that file.
func BenchmarkLadder(b *testing.B) {
	u := newUser(b, nil, workerModels)
	u.program = testenv.Build(b, "pawl/cmd/pawl")
	setups := append(newSetups(1), newSetups(0.7)...)
	runs := 0
	for b.Loop() {
		for _, s := range setups {
			s.run(b, u, uint64(runs))
		}
		runs++
	}
	for _, s := range setups {
		rate, want := float64(s.solved)/float64(runs), s.expected.right
		b.Logf("%s, with a gate that notices %.0f%%: %.0f%% solved (%.0f%% expected), $%.3f for each ($%.3f expected)",
			s.name, 100*s.detection, 100*rate, 100*want, s.cost/float64(s.solved), s.expected.cost/want)
		if math.Abs(rate-want) > 3*math.Sqrt(want*(1-want)/float64(runs)) {
			b.Errorf("%s is more than three standard deviations from the expected rate", s.name)
		}
	}
	if file := os.Getenv("PAWL_TEST_CHART"); file != "" {
		testenv.Must(b, os.WriteFile(file, []byte(ladderChart(setups, runs)), 0o644))
	}
}

// ladderChart draws a bar for each measured figure, with a mark at the expected one, as SVG.
func ladderChart(setups []*setup, runs int) string {
	const rateLeft, costLeft, width, maxCost = 130, 440, 220, 0.1
	var svg strings.Builder
	svg.WriteString(`<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 740 330" font-family="sans-serif" ` +
		`font-size="13" fill="#444"><rect width="740" height="330" fill="#fff"/>` + "\n")
	fmt.Fprintf(&svg, `<text x="10" y="20">Scripted workers on %d tasks. Bars are measured, and marks expected.</text>`,
		runs)
	fmt.Fprintf(&svg, `<text x="%d" y="46">solved</text><text x="%d" y="46">cost per solved task</text>`+"\n",
		rateLeft, costLeft)
	bar := func(left, y int, measured, expected float64, color, label string) {
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.0f" height="16" fill="%s"/>`, left, y-13, width*measured, color)
		fmt.Fprintf(&svg, `<path d="M%.0f %dv22" stroke="#111" stroke-width="2"/>`, float64(left)+width*expected, y-16)
		fmt.Fprintf(&svg, `<text x="%d" y="%d">%s</text>`+"\n", left+width+18, y, label)
	}
	y := 46
	for i, s := range setups {
		if i == 0 || s.detection != setups[i-1].detection {
			y += 30
			fmt.Fprintf(&svg, `<text x="10" y="%d" font-weight="bold">A gate that notices %.0f%% of the wrong results</text>`,
				y, 100*s.detection)
		}
		y += 26
		rate, cost := float64(s.solved)/float64(runs), s.cost/float64(s.solved)
		fmt.Fprintf(&svg, `<text x="10" y="%d">%s</text>`, y, s.name)
		bar(rateLeft, y, rate, s.expected.right, "#86c79b", fmt.Sprintf("%.0f%%", 100*rate))
		bar(costLeft, y, cost/maxCost, s.expected.cost/s.expected.right/maxCost, "#f0b48f", fmt.Sprintf("$%.3f", cost))
	}
	svg.WriteString("</svg>\n")
	return svg.String()
}
