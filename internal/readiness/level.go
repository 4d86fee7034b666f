package readiness

import (
	"context"
	"fmt"
	"strings"
	"time"

	"pawl/internal/run"
	"pawl/internal/text"
)

const (
	// retryAfterForL3 is how long an audit that fell short of L3 stands. Auditing is slow, and with enough tries a
	// sample would pass by luck.
	retryAfterForL3 = 7 * 24 * time.Hour
	// maxAgeForL3 is how long any audit counts for L3.
	maxAgeForL3 = 30 * 24 * time.Hour
)

// Requirement is an audit that a level depends on.
type Requirement struct {
	Subject
	Level run.Level
}

// History knows which commits descend from which.
type History interface {
	Descends(ctx context.Context, commit, from run.Commit) bool
}

// CanReuse reports whether a stored audit, which may be nil, makes a new audit at a commit unnecessary. The audit must
// be from the commit's own history, because an audit of another branch says nothing about this one.
func (r Requirement) CanReuse(ctx context.Context, history History, a *Audit, commit run.Commit) bool {
	return r.isCurrent(a, commit) && (a.Commit == commit || history.Descends(ctx, commit, a.Commit))
}

// isCurrent reports whether an audit leaves nothing to measure at a commit.
func (r Requirement) isCurrent(a *Audit, commit run.Commit) bool {
	if a == nil {
		return false
	}
	age := time.Since(a.At)
	if r.Level == run.L3 && (age > maxAgeForL3 || run.IsFutureDated(a.At, time.Now())) {
		return false
	}
	if r.missing(*a) == nil {
		return true
	}
	// An audit that fell short might do better with more time, or at another commit.
	return !a.Partial && (a.Commit == commit || r.Level == run.L3 && age < retryAfterForL3)
}

// missing describes what an audit would have to show to satisfy the need. It returns nil if the audit does.
func (r Requirement) missing(a Audit) []string {
	switch {
	case r.Level < run.L3:
		return a.missingForL2()
	case r.Paths != nil:
		return missingDetection(a.Detection, "inside its `paths`")
	case a.Partial:
		return []string{"a complete audit"}
	default:
		return append(a.missingForL2(), a.missingForL3()...)
	}
}

func missingDetection(d Detection, where string) []string {
	if d.reliableRate() >= detectionForL3 {
		return nil
	}
	return []string{fmt.Sprintf("gates that notice %.0f%% of at least %d faults (or of all) %s, but they notice %s",
		100*detectionForL3, enoughFaults, where, d.Rate)}
}

// EffectiveLevel is the level at which a loop may run.
type EffectiveLevel struct {
	Level run.Level
	// Why is set if Level is below the declared level, and explains that.
	Why string
	// Missing lists what the level above Level needs, if Level is below the declared level.
	Missing []string
	// Unmeasured is true if the only reason is that an audit is missing.
	Unmeasured bool
}

// DecideLevel returns the lowest of a loop's declared level, its repository's ceiling, and the level that its record
// has earned. The loop must declare at least L2. audit returns the audit for a requirement, or nil if there is none.
// DecideLevel does not ask for an audit that would make no difference.
func DecideLevel(spec run.Spec, record Record, audit func(Requirement) (*Audit, error)) (EffectiveLevel, error) {
	repository := Subject{Repo: spec.Repo, Setup: spec.Setup, Gates: spec.Gates}
	required := Requirement{Subject: repository, Level: run.L2}
	a, err := audit(required)
	if err != nil || a == nil {
		return unmeasured(spec, run.L2), err
	}
	if missing := required.missing(*a); missing != nil {
		return denied(spec, run.L2, missing), nil
	}
	if spec.DeclaredLevel < run.L3 {
		return EffectiveLevel{Level: run.L2}, nil
	}
	if missing := missingFromLoop(spec, record); missing != nil {
		return denied(spec, run.L3, missing), nil
	}
	return allowL3(spec, repository, audit)
}

// MissingForL3 lists what a loop at L2 needs for L3. Unlike [DecideLevel], it asks for the audits in any case.
func MissingForL3(spec run.Spec, record Record, audit func(Requirement) (*Audit, error)) ([]string, error) {
	audited, err := allowL3(spec, Subject{Repo: spec.Repo, Setup: spec.Setup, Gates: spec.Gates}, audit)
	return append(missingFromLoop(spec, record), audited.Missing...), err
}

// allowL3 checks the two audits that L3 needs: one of the whole repository, and one of the loop's paths.
func allowL3(spec run.Spec, repository Subject, audit func(Requirement) (*Audit, error)) (EffectiveLevel, error) {
	required := Requirement{Subject: repository, Level: run.L3}
	ofRepository, err := audit(required)
	if err != nil || ofRepository == nil {
		return unmeasured(spec, run.L3), err
	}
	if missing := required.missing(*ofRepository); missing != nil {
		return denied(spec, run.L3, missing), nil
	}

	required.Paths = spec.Paths
	ofPaths, err := audit(required)
	if err != nil || ofPaths == nil {
		return unmeasured(spec, run.L3), err
	}
	missing := required.missing(*ofPaths)
	if ofPaths.Detection.hasNoSource() {
		missing = missingDetection(ofRepository.Detection, "in the repository, because its `paths` hold no source")
	}
	if missing != nil {
		return denied(spec, run.L3, missing), nil
	}
	return EffectiveLevel{Level: run.L3}, nil
}

// denied returns the effective level of a loop that runs one level below the given level, because something is missing.
func denied(spec run.Spec, level run.Level, missing []string) EffectiveLevel {
	below := run.L1
	if level == run.L3 {
		below = run.L2
	}
	why := fmt.Sprintf("it declares %s and runs at %s, because %s needs %s",
		spec.DeclaredLevel, below, level, strings.Join(missing, "; and "))
	return EffectiveLevel{Level: below, Why: why, Missing: missing}
}

// unmeasured returns the effective level of a loop that has no audit for the given level.
func unmeasured(spec run.Spec, level run.Level) EffectiveLevel {
	s := denied(spec, level, []string{"an audit: run " +
		text.Command("audit") + ", or let the next run that finds work make one"})
	s.Unmeasured = true
	return s
}

// missingFromLoop describes what L3 needs of the loop itself, which is known without an audit.
func missingFromLoop(spec run.Spec, record Record) []string {
	requirements := []struct {
		met  bool
		what string
	}{
		{spec.OpensPullRequest, "a forge"},
		{len(spec.Paths) > 0, "`paths`"},
		{!spec.ModelOverridden, "its own model"},
		{!spec.Agent.Unmetered, "a metered agent"},
		{!spec.OpenNetwork && spec.Hosts == nil, "the network closed"},
		{!spec.EditTests, "`edit_tests` off"},
		{record.Merged >= mergesForL3, record.describeMissingMerges()},
	}
	var missing []string
	for _, r := range requirements {
		if !r.met {
			missing = append(missing, r.what)
		}
	}
	return append(missing, record.Uncalibrated...)
}
