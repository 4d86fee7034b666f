package app

import (
	"cmp"
	"context"
	"encoding/json"

	"pawl/internal/readiness"
)

// auditState is how the last audit stands that a person has started from this service.
type auditState struct {
	// Doing is set while it is under way.
	Doing string           `json:"measuring,omitempty"`
	Error string           `json:"error,omitempty"`
	Audit *readiness.Audit `json:"audit"`
}

// Readiness is a repository's last audit of the whole, if it has had one.
type Readiness struct {
	Repo string `json:"repo"`
	auditState
}

// Readiness returns a repository's newest audit of the whole, and says if another is under way.
func (s *Service) Readiness(ctx context.Context, repo string) (Readiness, error) {
	d, err := s.findRepo(repo)
	if err != nil {
		return Readiness{}, err
	}
	s.mu.Lock()
	r := Readiness{Repo: d.Name, auditState: s.audits[d.Repo]}
	s.mu.Unlock()
	stored, err := s.ledger.Audits(ctx, d.Repo)
	for _, data := range stored {
		var audit readiness.Audit
		if err = cmp.Or(err, json.Unmarshal(data, &audit)); audit.Paths == nil && (r.Audit == nil || audit.At.After(r.Audit.At)) {
			r.Audit = &audit
		}
	}
	return r, err
}

// Measure starts an audit of a repository, unless one is under way.
func (s *Service) Measure(repo string) error {
	d, err := s.findRepo(repo)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err != nil || s.audits[d.Repo].Doing != "" {
		return err
	}
	set := func(state auditState) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.audits[d.Repo] = state
	}
	s.audits[d.Repo] = auditState{Doing: "starting"}
	s.background.Go(func() {
		a := s.app.in(d.Root, d.dir)
		defer a.release()
		audit, err := a.Audit(s.life, AuditRequest{Seed: 1, Progress: func(doing string, _ float64) { set(auditState{Doing: cmp.Or(doing, "finishing")}) }})
		if err != nil {
			set(auditState{Error: err.Error()})
		} else {
			set(auditState{Audit: &audit})
		}
	})
	return nil
}
