// Package readiness measures how far a repository's gates can be trusted, and says what level that and a loop's record allow.
package readiness

import (
	"fmt"
	"slices"
	"time"

	"pawl/internal/run"
	"pawl/internal/stats"
	"pawl/internal/text"
)

// What the levels need.
const (
	scoreForL2, scoreForL3 = 50, 80
	detectionForL3         = 0.9
	// enoughFaults is how many a rate must rest on, unless they are all that there are.
	enoughFaults = 20
	// retryForL3 is how long an audit that fell short stands: auditing is slow, and with enough tries a sample would pass by luck.
	retryForL3 = 7 * 24 * time.Hour
	// freshForL3 is how long an audit counts for L3 at all.
	freshForL3 = 30 * 24 * time.Hour
)

// Audit is one measurement. It is stored and printed, so its JSON names never change.
type Audit struct {
	Score   int       `json:"score"`
	Ceiling run.Level `json:"ceiling"`
	Checks  []Check   `json:"checks"`
	// Next is what the next level still needs.
	Next []string `json:"next"`

	Detection Detection `json:"detection"`
	// Green means that setup and the gates pass, and Enforced that the sandbox enforces everything.
	Green     bool        `json:"green"`
	Enforced  bool        `json:"enforced"`
	Invisible []Invisible `json:"invisible_loops"`
	Commit    run.Commit  `json:"commit"`
	At        time.Time   `json:"at"`
	// Paths are set for an audit of only those.
	Paths []string `json:"paths,omitempty"`
	// Partial means that it stopped before it had a rate to rely on, so that more time might show more.
	Partial bool `json:"partial"`
}

// Check is one part of the score.
type Check struct {
	Name string `json:"name"`
	// Measured is true for what was run, and false for what was read.
	Measured bool   `json:"measured"`
	Points   int    `json:"points"`
	Max      int    `json:"max"`
	Evidence string `json:"evidence"`
	// Fix is empty for a check with all its points.
	Fix string `json:"fix"`
}

// award returns a check with a share of its points, rounded down.
func (c Check) award(share float64, evidence, fix string) Check {
	c.Points, c.Evidence = int(share*float64(c.Max)+1e-9), evidence
	if c.Points < c.Max {
		c.Fix = fix
	}
	return c
}

func share(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

// Detection is how many seeded faults the gates noticed.
type Detection struct {
	stats.Rate
	// Whole means that every fault that could be seeded was.
	Whole    bool    `json:"whole"`
	Seed     uint64  `json:"seed"`
	Survived []Fault `json:"survived"`
}

// sure is the rate that can be relied on: from a small sample, only the low end of its interval.
func (d Detection) sure() float64 {
	if d.Whole || d.N >= enoughFaults {
		return d.Value
	}
	return d.Low
}

// conclude works out the score, the ceiling and what comes next from the checks.
func (a *Audit) conclude() {
	a.Score = 0
	for _, c := range a.Checks {
		a.Score += c.Points
	}
	a.Ceiling, a.Next = run.L1, a.lacksForL2()
	if len(a.Next) > 0 {
		return
	}
	a.Ceiling, a.Next = run.L2, a.lacksForL3()
	if len(a.Next) == 0 {
		a.Ceiling = run.L3
	}
	a.Next = append(a.Next, fmt.Sprintf("of each loop: `paths`, inside which its gates notice %.0f%% of the faults, and its last %d decided pull requests merged unedited", 100*detectionForL3, recordForL3))
}

func (a Audit) lacksForL2() (lacks []string) {
	switch {
	case !a.Green:
		lacks = append(lacks, "gates that are seen to pass within the audit's time")
	case a.Detection.Hits == 0:
		lacks = append(lacks, "a gate that is not flaky and notices a seeded fault")
	}
	return append(lacks, a.lacksScore(scoreForL2)...)
}

func (a Audit) lacksForL3() []string {
	lacks := a.lacksScore(scoreForL3)
	if !a.Enforced {
		lacks = append(lacks, "a sandbox that enforces everything")
	}
	return lacks
}

func (a Audit) lacksScore(needed int) []string {
	if a.Score >= needed {
		return nil
	}
	checks := slices.SortedStableFunc(slices.Values(a.Checks), func(x, y Check) int { return (y.Max - y.Points) - (x.Max - x.Points) })
	var gains []string
	for _, c := range checks[:min(3, len(checks))] {
		gains = append(gains, fmt.Sprintf("%s +%d", c.Name, c.Max-c.Points))
	}
	return []string{fmt.Sprintf("a score of %d, where it is %d (most to gain: %s)", needed, a.Score, text.List(gains))}
}
