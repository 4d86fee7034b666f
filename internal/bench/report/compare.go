package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"pawl/internal/run"
	"pawl/internal/stats"
	"pawl/internal/text"
)

const (
	// significance is the chance below which a difference is not put down to luck.
	significance = 0.05
	// nearBest is how much lower than the best a solved rate may be for its candidate to be recommended.
	nearBest = 0.1
)

// Comparison compares two candidates on the same tasks. Only the tasks on which they differ say which is better.
type Comparison struct {
	A string `json:"a"`
	B string `json:"b"`
	// OnlyA and OnlyB count the tasks that only one of the two has solved.
	OnlyA int `json:"only_a"`
	OnlyB int `json:"only_b"`
	// P is the chance of a difference this large between equal candidates, by McNemar's exact test.
	P float64 `json:"p"`
	// Better is empty if the sample cannot tell the two apart.
	Better string `json:"better"`
}

func compare(a, b Result) Comparison {
	c := Comparison{A: a.Name, B: b.Name}
	for i, trial := range a.trials {
		switch other := b.trials[i]; {
		case trial.Solved && !other.Solved:
			c.OnlyA++
		case other.Solved && !trial.Solved:
			c.OnlyB++
		}
	}
	if c.P = signTest(c.OnlyA, c.OnlyB); c.P < significance {
		if c.Better = a.Name; c.OnlyB > c.OnlyA {
			c.Better = b.Name
		}
	}
	return c
}

// signTest returns the chance that a fair coin gives a split at least as uneven as a to b.
func signTest(a, b int) float64 {
	n := a + b
	term, sum := math.Pow(0.5, float64(n)), 0.0
	for k := range min(a, b) + 1 {
		sum += term
		term *= float64(n-k) / float64(k+1)
	}
	return min(1, 2*sum)
}

func (c Comparison) String() string {
	counts := fmt.Sprintf("%s solves %s that %s does not, and misses %d that the latter solves.",
		c.A, text.Count(c.OnlyA, "task"), c.B, c.OnlyB)
	if c.Better == "" {
		return counts + " This sample cannot tell them apart."
	}
	return fmt.Sprintf("%s %s is better (p = %.2g).", counts, c.Better, c.P)
}

// Recommendation is the candidate to use.
type Recommendation struct {
	Name string `json:"name"`
	Why  string `json:"why"`
	// Config has the keys that give a loop the same settings, as YAML.
	Config string `json:"config"`
}

// recommend chooses the cheapest of the candidates that solve about as much as the best.
func recommend(results []Result) *Recommendation {
	if len(results) == 0 {
		return nil
	}
	best := slices.MaxFunc(results, func(a, b Result) int { return a.Solved - b.Solved })
	if best.Solved == 0 {
		return nil
	}
	near := slices.DeleteFunc(slices.Clone(results), func(r Result) bool {
		return r.Solved == 0 || float64(best.Solved-r.Solved) > nearBest*float64(r.Tasks) || compare(best, r).Better != ""
	})
	chosen := slices.MinFunc(near, func(a, b Result) int {
		return cmp.Or(cmp.Compare(*a.CostPerSolved, *b.CostPerSolved), b.Solved-a.Solved, a.FalseDone-b.FalseDone,
			cmp.Compare(a.Seconds, b.Seconds))
	})
	var why string
	switch {
	case len(results) == 1:
		why = "It is the only candidate."
	case len(near) == 1:
		why = "It solves the most tasks."
	default:
		why = "No candidate that solves about as many tasks costs less for each."
	}
	config := chosen.config()
	if chosen.needsProof() {
		why += " All of its false done were unproven, and most of its proven or covered changes were right."
		config += "proof: require\n"
	}
	return &Recommendation{Name: chosen.Name, Why: why, Config: config}
}

// needsProof reports whether requiring a proof would have stopped every false done, and few of the solved tasks.
func (r Result) needsProof() bool {
	stopped := r.count(func(t run.Trial) bool { return t.IsFalseDone() && t.Proof == run.Unproven })
	delayed := r.count(func(t run.Trial) bool { return t.Solved && t.Proof == run.Unproven })
	return stopped > 0 && stopped == r.FalseDone && delayed < stopped && delayed < r.Solved
}

func (r Result) config() string {
	c := r.candidate
	list := func(workers []run.Worker) string {
		names := make([]string, len(workers))
		for i, w := range workers {
			names[i] = strconv.Quote(cmp.Or(w.String(), c.Worker.String()))
		}
		return "[" + strings.Join(names, ", ") + "]"
	}
	config := "model: " + c.Model + "\n"
	if c.Agent.Name != run.BuiltInAgent {
		config += "agent: " + c.Agent.Name + "\n"
	}
	if c.Effort != "" {
		config += "effort: " + string(c.Effort) + "\n"
	}
	if slices.ContainsFunc(c.Attempts, func(w run.Worker) bool { return !w.IsZero() }) {
		config += "attempts: " + list(c.Attempts) + "\n"
	} else if len(c.Attempts) > 1 {
		config += fmt.Sprintf("attempts: %d\n", len(c.Attempts))
	}
	if len(c.Escalate) > 0 {
		config += "escalate: " + list(c.Escalate) + "\n"
	}
	return config
}

// For returns the result that says most about a model's runs: that of the model by itself, or else the recommended
// one. It reports false if the report has no task.
func (r Report) For(model string) (Result, bool) {
	main := r.Main()
	if len(main) == 0 || main[0].Tasks == 0 {
		return Result{}, false
	}
	i := slices.IndexFunc(main, func(result Result) bool { return result.Name == model })
	if i < 0 && r.Recommended != nil {
		i = slices.IndexFunc(main, func(result Result) bool { return result.Name == r.Recommended.Name })
	}
	return main[max(i, 0)], true
}

// Advice says what a result means for letting loops merge by themselves.
func (r Result) Advice() string {
	advice := fmt.Sprintf("In the last benchmark, %s solved %s.", r.Name, r.Rate())
	done := r.Solved + r.FalseDone
	switch {
	case r.FalseDone > 0:
		return fmt.Sprintf("%s The gates accepted a wrong change in %d of the %d that were done (%s), so review every "+
			"change, and add tests before any loop merges by itself.", advice, r.FalseDone, done, r.DescribeFalseDone())
	case done > 0:
		return fmt.Sprintf("%s The gates accepted no wrong change, but with so few tasks the share may still be %.0f%%.",
			advice, 100*stats.NewRate(0, done).High)
	default:
		return advice
	}
}
