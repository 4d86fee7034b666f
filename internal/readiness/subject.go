package readiness

import (
	"context"
	"encoding/json"
	"strings"

	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/stats"
	"pawl/internal/text"
)

// Subject is what an audit measures, apart from the commit. A stored audit is valid only for the same subject.
type Subject struct {
	Repo  string
	Setup run.Setup
	Gates []run.Gate
	// Paths are set for an audit that seeds faults only in those paths.
	Paths []string
}

// key is stored, and is also part of the terms of every loop's record, so its inputs never change.
func (s Subject) key() string {
	parts := []string{s.Setup.Run, strings.Join(s.Paths, "\n")}
	for _, gate := range s.Gates {
		parts = append(parts, gate.Command())
	}
	return text.Digest(parts...)
}

// Store replaces the subject's last audit, unless the new audit was merely cut short before it could show as much, or
// is of another branch and the last one is of the mainline.
func (s Subject) Store(ctx context.Context, l *ledger.Ledger, a Audit) error {
	last, err := s.Stored(ctx, l)
	if err != nil || a.Branch != "" && last != nil && last.Branch == "" {
		return err
	}
	if a.Branch == "" {
		if err := l.AuditStore().Delete(ctx, s.Repo, s.redKey()); err != nil {
			return err
		}
	}
	foundNothingNew := a.Partial && a.Detection.Hits == a.Detection.N
	if foundNothingNew && last != nil && last.Commit == a.Commit && last.Score >= a.Score {
		return nil
	}
	return s.save(ctx, l, s.key(), a)
}

// StoreRed stores an audit whose gates did not pass, for [Latest]. No level depends on it, because red gates say
// nothing about an earlier green commit.
func (s Subject) StoreRed(ctx context.Context, l *ledger.Ledger, a Audit) error {
	if a.Branch != "" {
		return nil
	}
	return s.save(ctx, l, s.redKey(), a)
}

func (s Subject) redKey() string { return s.key() + " red" }

func (s Subject) save(ctx context.Context, l *ledger.Ledger, key string, a Audit) error {
	a.Paths = s.Paths
	data, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return l.AuditStore().Save(ctx, s.Repo, key, data)
}

// Stored returns the subject's last audit, or nil if there is none.
func (s Subject) Stored(ctx context.Context, l *ledger.Ledger) (*Audit, error) {
	data, err := l.AuditStore().Get(ctx, s.Repo, s.key())
	if err != nil || data == nil {
		return nil, err
	}
	var a Audit
	if err := json.Unmarshal(data, &a); err != nil {
		return nil, err
	}
	a.conclude() // The rules for the levels may have changed since the audit was stored.
	return &a, nil
}

// Latest returns a repository's latest audit of all paths, or nil if there is none. An audit of the mainline counts
// before one of another branch.
func Latest(ctx context.Context, l *ledger.Ledger, repo string) (*Audit, error) {
	return latest(ctx, l, repo, func(Audit) bool { return true })
}

// MeasuredDetection returns the share of faults that a repository's gates noticed in its latest audit of all paths.
// The rate has no observations if there is no such audit.
func MeasuredDetection(ctx context.Context, l *ledger.Ledger, repo string) (stats.Rate, error) {
	a, err := latest(ctx, l, repo, func(a Audit) bool { return a.Detection.N > 0 })
	if a == nil {
		return stats.Rate{}, err
	}
	return a.Detection.Rate, err
}

func latest(ctx context.Context, l *ledger.Ledger, repo string, counts func(Audit) bool) (*Audit, error) {
	stored, err := l.AuditStore().List(ctx, repo)
	if err != nil {
		return nil, err
	}
	var best *Audit
	for _, data := range stored {
		var a Audit
		if err := json.Unmarshal(data, &a); err != nil {
			return nil, err
		}
		if a.Paths == nil && counts(a) && (best == nil || a.outranks(*best)) {
			best = &a
		}
	}
	if best != nil {
		best.conclude()
	}
	return best, nil
}

func (a Audit) outranks(other Audit) bool {
	if (a.Branch == "") != (other.Branch == "") {
		return a.Branch == ""
	}
	return a.At.After(other.At)
}
