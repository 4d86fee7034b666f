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

// Store replaces the subject's last audit, unless the new audit was merely cut short before it could show as much.
func (s Subject) Store(ctx context.Context, l *ledger.Ledger, a Audit) error {
	last, err := s.Stored(ctx, l)
	if err != nil {
		return err
	}
	foundNothingNew := a.Partial && a.Detection.Hits == a.Detection.N
	if foundNothingNew && last != nil && last.Commit == a.Commit && last.Score >= a.Score {
		return nil
	}
	a.Paths = s.Paths
	data, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return l.AuditStore().Save(ctx, s.Repo, s.key(), data)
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

// MeasuredDetection returns the share of faults that a repository's gates noticed in its latest audit of all paths.
// The rate has no observations if there is no such audit.
func MeasuredDetection(ctx context.Context, l *ledger.Ledger, repo string) (stats.Rate, error) {
	stored, err := l.AuditStore().List(ctx, repo)
	var latest Audit
	for _, data := range stored {
		var a Audit
		if err := json.Unmarshal(data, &a); err != nil {
			return stats.Rate{}, err
		}
		if a.Paths == nil && a.Detection.N > 0 && a.At.After(latest.At) {
			latest = a
		}
	}
	return latest.Detection.Rate, err
}
