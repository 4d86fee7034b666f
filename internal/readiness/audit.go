// Package readiness measures how far a repository's gates can be trusted, and decides each loop's level.
//
// An [Auditor] produces an [Audit] of one commit. A [Record] is what one loop has earned with its pull requests, and a
// [Calibration] says how well a judge answers one eval. [DecideLevel] combines the three into a level.
package readiness

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"time"

	"pawl/internal/mutation"
	"pawl/internal/run"
	"pawl/internal/stats"
	"pawl/internal/text"
)

const (
	// scoreForL2 is the lowest score that allows L2.
	scoreForL2 = 50
	// scoreForL3 is the lowest score that allows L3.
	scoreForL3 = 80
	// detectionForL3 is the share of the seeded faults that the gates must notice for L3.
	detectionForL3 = 0.9
	// enoughFaults is the number of faults on which a rate must be based, unless there are no more to seed.
	enoughFaults = 20
	// faultsForL2 is the number of faults that L2 needs to be tried, unless there are no more.
	faultsForL2 = 10
)

// Audit is one measurement of a repository. It is stored and printed, so its JSON names never change.
type Audit struct {
	// Score is the sum of the checks' points, out of 100.
	Score int `json:"score"`
	// Ceiling is the highest level at which the repository's loops may run.
	Ceiling run.Level `json:"ceiling"`
	Checks  []Check   `json:"checks"`
	// Next lists what the next level still needs.
	Next []string `json:"next"`

	Detection Detection `json:"detection"`
	// Green is true if setup and the gates pass.
	Green bool `json:"green"`
	// Enforced is true if the sandbox enforces every restriction.
	Enforced bool `json:"enforced"`
	// Undeclared are the places that start an agent outside Pawl.
	Undeclared []UndeclaredAgent `json:"invisible_loops"`
	Commit     run.Commit        `json:"commit"`
	At         time.Time         `json:"at"`
	// Branch is set if the commit was not on the mainline.
	Branch string `json:"branch,omitempty"`
	// Paths are set if faults were seeded only in those paths.
	Paths []string `json:"paths,omitempty"`
	// Partial is true if the audit stopped before it had a reliable rate, so that more time might show more.
	Partial bool `json:"partial"`
	// Benchmark says what the repository's last benchmark adds to the advice. It is not stored.
	Benchmark string `json:"benchmark,omitempty"`
}

// Check is one part of the score.
type Check struct {
	Name string `json:"name"`
	// Measured is true for a check that ran commands, and false for one that only read files.
	Measured bool   `json:"measured"`
	Points   int    `json:"points"`
	Max      int    `json:"max"`
	Evidence string `json:"evidence"`
	// Fix says how to get the missing points. It is empty if none is missing.
	Fix string `json:"fix"`
}

// award returns the check with a share of its points, rounded down.
func (c Check) award(share float64, evidence, fix string) Check {
	const epsilon = 1e-9 // A product that should be a whole number may come out just below it.
	c.Points = int(share*float64(c.Max) + epsilon)
	c.Evidence = evidence
	if c.Points < c.Max {
		c.Fix = fix
	}
	return c
}

func (c Check) missingPoints() int { return c.Max - c.Points }

// allOrNothing returns the share of a check that either passes or fails.
func allOrNothing(passed bool) float64 {
	if passed {
		return 1
	}
	return 0
}

// Detection says how many of the seeded faults the gates noticed.
type Detection struct {
	stats.Rate
	// Exhaustive is true if every fault that could be seeded was tried.
	Exhaustive bool `json:"whole"`
	// Seed decided the order of the faults.
	Seed     uint64            `json:"seed"`
	Survived []mutation.Mutant `json:"survived"`
}

// isReliable reports whether enough faults were tried for the rate to count as it is.
func (d Detection) isReliable() bool { return d.Exhaustive || d.N >= enoughFaults }

// reliableRate returns the rate that counts. For a small sample, that is the low end of its confidence interval.
func (d Detection) reliableRate() float64 {
	if d.isReliable() {
		return d.Value
	}
	return d.Low
}

// creditedRate returns the share of the points that the gates earn. A handful of faults, even if they are all that
// there are, cannot show that the gates miss nothing. Noticing them all earns only the chance that gates which miss
// every second fault would have done worse.
func (d Detection) creditedRate() float64 {
	if d.isTooFewForFullMarks() {
		return 1 - math.Pow(0.5, float64(d.N))
	}
	return d.reliableRate()
}

func (d Detection) isTooFewForFullMarks() bool {
	return d.Exhaustive && d.Hits == d.N && d.N < faultsForL2
}

// allowsL2 reports whether the gates notice one fault in three, of enough faults.
func (d Detection) allowsL2() bool {
	return d.Hits > 0 && 3*d.Hits >= d.N && (d.Exhaustive || d.N >= faultsForL2)
}

// hasNoSource reports whether there was no place for a fault.
func (d Detection) hasNoSource() bool { return d.Exhaustive && d.N == 0 }

// conclude computes Score, Ceiling and Next from the other fields.
func (a *Audit) conclude() {
	a.Score = 0
	for _, c := range a.Checks {
		a.Score += c.Points
	}
	a.Ceiling = run.L1
	a.Next = a.missingForL2()
	if len(a.Next) > 0 {
		return
	}
	a.Ceiling = run.L2
	a.Next = a.missingForL3()
	if len(a.Next) == 0 {
		a.Ceiling = run.L3
	}
	a.Next = append(a.Next, fmt.Sprintf("for each loop: `paths`, inside which its gates notice %.0f%% of the faults, "+
		"and %d pull requests in a row merged without edits", 100*detectionForL3, mergesForL3))
}

func (a Audit) missingForL2() []string {
	var missing []string
	switch {
	case !a.Green:
		missing = append(missing, "gates that are seen to pass within the audit's time")
	case a.Detection.Hits == 0:
		missing = append(missing, "a gate that is not flaky and notices a seeded fault")
	case !a.Detection.allowsL2():
		missing = append(missing, fmt.Sprintf("gates that notice one in three of at least %d faults (or of all), "+
			"but they notice %s", faultsForL2, a.Detection.Rate))
	}
	return append(missing, a.missingScore(scoreForL2)...)
}

func (a Audit) missingForL3() []string {
	missing := a.missingScore(scoreForL3)
	if !a.Enforced {
		missing = append(missing, "a sandbox that enforces everything")
	}
	return missing
}

// missingScore describes a score that is too low, with the three checks that have the most to gain.
func (a Audit) missingScore(needed int) []string {
	if a.Score >= needed {
		return nil
	}
	checks := slices.SortedStableFunc(slices.Values(a.Checks), func(x, y Check) int {
		return cmp.Compare(y.missingPoints(), x.missingPoints())
	})
	var gains []string
	for _, c := range checks[:min(3, len(checks))] {
		gains = append(gains, fmt.Sprintf("%s +%d", c.Name, c.missingPoints()))
	}
	return []string{fmt.Sprintf("a score of %d, but it is %d (most to gain: %s)", needed, a.Score, text.List(gains))}
}
