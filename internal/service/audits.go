package service

import (
	"cmp"
	"context"
	"encoding/json"
	"sync"

	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/measure"
	"pawl/internal/readiness"
	"pawl/internal/served"
)

// Audits runs the audits that the user starts from the dashboard, at most one at a time for each repository.
type Audits struct {
	life   *lifetime
	home   *home.Home
	ledger *ledger.Ledger
	repos  *served.Set

	mu sync.Mutex
	// latest has the state of the last audit that was started here, by the key of its repository.
	latest map[string]AuditState
}

// AuditState is the progress or the result of an audit.
type AuditState struct {
	// Doing is the current step. It is empty once the audit has ended.
	Doing string           `json:"measuring,omitempty"`
	Error string           `json:"error,omitempty"`
	Audit *readiness.Audit `json:"audit"`
}

// Readiness is the newest audit of an entire repository, if there is one, and the progress of any newer audit.
type Readiness struct {
	// Repo is the name of the repository.
	Repo string `json:"repo"`
	AuditState
}

// Readiness returns a repository's readiness. It includes audits that other processes have stored.
func (a *Audits) Readiness(ctx context.Context, repoName string) (Readiness, error) {
	repo, err := a.repos.Find(repoName)
	if err != nil {
		return Readiness{}, err
	}
	a.mu.Lock()
	result := Readiness{Repo: repo.Name, AuditState: a.latest[repo.Key]}
	a.mu.Unlock()

	stored, err := a.ledger.AuditStore().List(ctx, repo.Key)
	if err != nil {
		return result, err
	}
	for _, data := range stored {
		var audit readiness.Audit
		if err := json.Unmarshal(data, &audit); err != nil {
			return result, err
		}
		if audit.Paths == nil && (result.Audit == nil || audit.At.After(result.Audit.At)) {
			result.Audit = &audit
		}
	}
	return result, nil
}

// Start starts an audit of a repository in the background, unless one is in progress.
func (a *Audits) Start(repoName string) error {
	repo, err := a.repos.Find(repoName)
	if err != nil {
		return err
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.latest[repo.Key].Doing == "" {
		a.latest[repo.Key] = AuditState{Doing: "starting"}
		a.life.background.Go(func() { a.run(repo) })
	}
	return nil
}

func (a *Audits) run(repo served.Repo) {
	session := repo.Session(a.home)
	defer session.Release()
	progress := func(doing string, _ float64) { a.setState(repo.Key, AuditState{Doing: cmp.Or(doing, "finishing")}) }
	audit, err := measure.Audit(a.life.ctx, session, measure.AuditRequest{Seed: 1, Progress: progress})
	if err != nil {
		a.setState(repo.Key, AuditState{Error: err.Error()})
		return
	}
	a.setState(repo.Key, AuditState{Audit: &audit})
}

func (a *Audits) setState(key string, state AuditState) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.latest[key] = state
}
