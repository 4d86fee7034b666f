package service

import (
	"cmp"
	"context"
	"sync"

	"pawl/internal/measure"
	"pawl/internal/query"
	"pawl/internal/readiness"
	"pawl/internal/served"
)

// Audits runs the audits that the user starts from the dashboard, at most one at a time for each repository.
type Audits struct {
	life      *lifetime
	dashboard query.Dashboard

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
	repo, err := a.dashboard.Repos.Find(repoName)
	if err != nil {
		return Readiness{}, err
	}
	a.mu.Lock()
	result := Readiness{Repo: repo.Name, AuditState: a.latest[repo.Key]}
	a.mu.Unlock()

	result.Audit, err = readiness.Latest(ctx, a.dashboard.Ledger, repo.Key)
	return result, err
}

// Start starts an audit of a repository's mainline in the background, unless one is in progress.
func (a *Audits) Start(repoName string) error {
	repo, err := a.dashboard.Repos.Find(repoName)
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
	session := repo.Session(a.dashboard.Home)
	defer session.Release()
	progress := func(doing string, _ float64) { a.setState(repo.Key, AuditState{Doing: cmp.Or(doing, "finishing")}) }
	var ended AuditState
	request := measure.AuditRequest{Mainline: true, Seed: 1, Progress: progress}
	if _, err := measure.Audit(a.life.ctx, session, request); err != nil {
		ended.Error = err.Error()
	}
	a.dashboard.MainlineMoved(repo.Key)
	a.setState(repo.Key, ended)
}

func (a *Audits) setState(key string, state AuditState) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.latest[key] = state
}
