package report

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"testing"

	"pawl/internal/run"
	"pawl/internal/stats"
)

// benchmark returns a benchmark from lines like "a/cheap 1 SSf-". Those have a model, the cents that a trial costs, and
// a letter for each task: S is solved, R is solved after a repair, f is a false done, and anything else has failed.
func benchmark(lines ...string) run.Run {
	scores := &run.Scores{}
	for _, line := range lines {
		var model, results string
		var cents run.Money
		_, _ = fmt.Sscan(line, &model, &cents, &results) // A mistake fails the test that has it.
		worker := run.Worker{Model: model, Agent: run.Agent{Name: run.BuiltInAgent}}
		scores.Candidates = append(scores.Candidates, run.Candidate{Worker: worker})
		for i, letter := range results {
			if i == len(scores.Tasks) {
				scores.Tasks = append(scores.Tasks, run.TaskScored{ID: fmt.Sprintf("%02d", i), Title: "A | b <c>"})
			}
			trial := run.Trial{Ending: run.FailGate, Cost: cents * run.Cent, Retried: true}
			switch letter {
			case 'S', 'R':
				trial.Ending, trial.Solved, trial.Proof, trial.Retried = run.Success, true, run.Proven, letter == 'R'
			case 'f':
				trial.Ending, trial.Proof, trial.Retried = run.Success, run.Unproven, false
			}
			scores.Tasks[i].Trials = append(scores.Tasks[i].Trials, trial)
		}
	}
	return run.Run{Ending: run.Success, Scores: scores}
}

func TestSignTest(t *testing.T) {
	// These are twice the tail of the binomial distribution.
	for _, test := range []struct {
		a, b int
		want float64
	}{{0, 0, 1}, {3, 3, 1}, {5, 0, 2.0 / 32}, {0, 6, 2.0 / 64}, {9, 1, 22.0 / 1024}} {
		if got := signTest(test.a, test.b); math.Abs(got-test.want) > 1e-12 {
			t.Errorf("%d to %d: got %g, want %g", test.a, test.b, got, test.want)
		}
	}
	if p := signTest(260, 240); p < 0.39 || p > 0.40 {
		t.Errorf("260 to 240: got %g", p)
	}
}

func TestRecommendation(t *testing.T) {
	for _, test := range []struct {
		lines          []string
		config, better string
	}{
		{[]string{"a/cheap 1 SSSSSSSSS-", "a/dear 5 SSSSSSSSSS"}, "model: a/cheap\n", ""},
		// A small sample cannot tell these apart, which is no reason to recommend the one that seldom works.
		{[]string{"a/cheap 1 S----", "a/dear 9 SSSSS"}, "model: a/dear\n", ""},
		{[]string{"a/cheap 1 S------", "a/dear 9 SSSSSSS"}, "model: a/dear\n", "a/dear"},
		{[]string{"a/cheap 1 SSSff", "a/dear 9 -----"}, "model: a/cheap\nproof: require\n", ""},
		{[]string{"a/cheap 1 --f", "a/dear 9 ---"}, "", ""},
	} {
		r := New(benchmark(test.lines...))
		got := cmp.Or(r.Recommended, &Recommendation{}).Config
		if got != test.config || r.Comparisons[0].Better != test.better {
			t.Errorf("%q: got %q and %v", test.lines, got, r.Comparisons)
		}
	}
}

func TestOnlyTasksThatEveryCandidateHasHadCount(t *testing.T) {
	first, second := benchmark("a/x 1 SSSS"), benchmark("a/y 2 f-S")
	first.Scores.Tasks[0].Excluded = "its tests fail"
	second.Scores.Tasks[2].Seeded = true
	r := New(first, second)
	got := fmt.Sprint(r.Results[0].Tasks, r.Results[0].Solved, r.Results[1].Solved, r.Results[1].Cost, r.Seeded[1].Solved)
	if want := "1 1 0 $0.02 1"; got != want || !strings.Contains(r.Notes[0], "its tests fail") {
		t.Errorf("got %s and %q, want %s", got, r.Notes, want)
	}
}

func TestAForecastOfOneTaskIsTheSolvedRate(t *testing.T) {
	card, detection := New(benchmark("a/x 1 SSSSRRff--")).Results[0].Scorecard()
	chain, err := stats.Forecast(card, detection, stats.Assumptions{}, 1, 0.9)
	if err != nil || chain.P != 0.4 || chain.Checked != 0.6 || *chain.Cost != run.Cent {
		t.Errorf("got %+v, %v", chain, err)
	}
}

func TestATitleStaysTextInMarkdown(t *testing.T) {
	if got := New(benchmark("a/x 1 S")).Markdown(); !strings.Contains(got, `A \| b \<c>`) {
		t.Error(got)
	}
}

func TestTheTimeIsTheMedian(t *testing.T) {
	for results, want := range map[string]float64{"SS": 50, "SSS": 10, "SSSS": 6} {
		b := benchmark("a/x 1 " + results)
		for i, task := range b.Scores.Tasks {
			task.Trials[0].Seconds = []float64{90, 10, 2, 1}[i]
		}
		if got := New(b).Results[0].Seconds; got != want {
			t.Errorf("%d tasks: got %g, want %g", len(results), got, want)
		}
	}
}
