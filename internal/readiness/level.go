package readiness

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

// Subject is what an audit is of, apart from the commit. A stored audit holds for no other.
type Subject struct {
	Repo  string
	Setup run.Setup
	Gates []run.Gate
	Paths []string
}

func (s Subject) key() string {
	parts := []string{s.Setup.Run, strings.Join(s.Paths, "\n")}
	for _, gate := range s.Gates {
		parts = append(parts, gate.Run)
	}
	return text.Digest(parts...)
}

// Store keeps an audit in place of the subject's last, unless it was only cut short before it could show as much.
func (s Subject) Store(ctx context.Context, l *ledger.Ledger, a Audit) error {
	if last, err := s.Stored(ctx, l); err != nil || a.Partial && a.Detection.Hits == a.Detection.N && last != nil && last.Commit == a.Commit && last.Score >= a.Score {
		return err
	}
	a.Paths = s.Paths
	data, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return l.SaveAudit(ctx, s.Repo, s.key(), data)
}

// Stored returns the subject's last audit, or nil.
func (s Subject) Stored(ctx context.Context, l *ledger.Ledger) (a *Audit, err error) {
	data, err := l.Audit(ctx, s.Repo, s.key())
	if data != nil && err == nil {
		err = json.Unmarshal(data, &a)
	}
	return a, err
}

// Need is an audit that a level depends on.
type Need struct {
	Subject
	Level run.Level
}

// Met reports whether an audit leaves nothing to measure at a commit. One that falls short may do better at another.
func (n Need) Met(a *Audit, commit run.Commit) bool {
	if a == nil || n.Level == run.L3 && (time.Since(a.At) > freshForL3 || run.IsFutureDated(a.At, time.Now())) {
		return false
	}
	return n.lacks(*a) == nil || !a.Partial && (a.Commit == commit || n.Level == run.L3 && time.Since(a.At) < retryForL3)
}

// Holds reports whether an audit meets the need at a commit of its own history: one of another branch says nothing of this one.
func (n Need) Holds(ctx context.Context, history History, a *Audit, commit run.Commit) bool {
	return n.Met(a, commit) && (a.Commit == commit || history.Descends(ctx, commit, a.Commit))
}

// History knows which commits come after which.
type History interface {
	Descends(ctx context.Context, commit, from run.Commit) bool
}

func (n Need) lacks(a Audit) []string {
	switch {
	case n.Level < run.L3:
		return a.lacksForL2()
	case n.Paths == nil && a.Partial:
		return []string{"a whole audit"}
	case n.Paths == nil:
		return append(a.lacksForL2(), a.lacksForL3()...)
	default:
		return lacksDetection(a.Detection, "inside its `paths`")
	}
}

func lacksDetection(d Detection, where string) []string {
	if d.sure() >= detectionForL3 {
		return nil
	}
	return []string{fmt.Sprintf("gates that notice %.0f%% of at least %d faults %s, or of all, where they notice %s", 100*detectionForL3, enoughFaults, where, d.Rate)}
}

// Standing is the level that a loop may run at.
type Standing struct {
	Level run.Level
	// Why is set if that is below the declared one.
	Why string
	// Unmeasured means that it is only for want of an audit.
	Unmeasured bool
}

// Allow returns the lowest of a loop's declared level, its repository's ceiling, and what its record has earned.
// audit returns the one that a level needs, or nil. It is asked for none that would make no difference.
func Allow(spec run.Spec, record Record, audit func(Need) (*Audit, error)) (Standing, error) {
	held := func(level run.Level, lacks ...string) Standing {
		return Standing{Level: level, Why: fmt.Sprintf("it declares %s and runs at %s, as %s needs %s", spec.DeclaredLevel, level, above[level], strings.Join(lacks, "; and "))}
	}
	// ask returns a standing if the need is not satisfied.
	ask := func(n Need, below run.Level) (a *Audit, s Standing, err error) {
		if a, err = audit(n); a == nil {
			s = held(below, "an audit, which the next run with work makes, or `pawl audit`")
			s.Unmeasured = true
		} else if lacks := n.lacks(*a); lacks != nil {
			s = held(below, lacks...)
		}
		return a, s, err
	}
	subject := Subject{Repo: spec.Repo, Setup: spec.Setup, Gates: spec.Gates}
	if _, s, err := ask(Need{subject, run.L2}, run.L1); s.Level != "" || spec.DeclaredLevel < run.L3 {
		s.Level = cmp.Or(s.Level, run.L2)
		return s, err
	}
	if lacks := loopLacks(spec, record); lacks != nil {
		return held(run.L2, lacks...), nil
	}
	whole, s, err := ask(Need{subject, run.L3}, run.L2)
	if s.Level != "" {
		return s, err
	}
	subject.Paths = spec.Paths
	inside, s, err := ask(Need{subject, run.L3}, run.L2)
	if inside != nil && inside.Detection.Whole && inside.Detection.N == 0 {
		s = Standing{}
		if lacks := lacksDetection(whole.Detection, "in the repository, as its `paths` hold no source"); lacks != nil {
			s = held(run.L2, lacks...)
		}
	}
	s.Level = cmp.Or(s.Level, run.L3)
	return s, err
}

var above = map[run.Level]run.Level{run.L1: run.L2, run.L2: run.L3}

// loopLacks returns what L3 needs of a loop that takes no measuring to tell.
func loopLacks(spec run.Spec, record Record) (lacks []string) {
	for _, need := range []struct {
		met  bool
		what string
	}{
		{spec.OpensPullRequest, "a forge"},
		{len(spec.Paths) > 0, "`paths`"},
		{!spec.ModelOverridden, "its own model"},
		{!spec.Agent.Unmetered, "a metered agent"},
		{!spec.Network && spec.Hosts == nil, "the network closed"},
		{!spec.EditTests, "`edit_tests` off"},
		{record.Merged >= recordForL3, record.lacks()},
	} {
		if !need.met {
			lacks = append(lacks, need.what)
		}
	}
	return append(lacks, record.Uncalibrated...)
}
