package query

import (
	"context"
	"sync"
	"time"

	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/job"
	"pawl/internal/project"
	"pawl/internal/run"
	"pawl/internal/served"
)

// outlooksAge limits how long a page relies on what nothing announces, such as the tokens and tools on this machine.
const outlooksAge = 10 * time.Minute

// levels predicts the levels of served loops as `pawl list` does, without asking git again for each page.
type levels struct {
	home *home.Home

	mu     sync.Mutex
	byRepo map[string]*repoLevels
}

type repoLevels struct {
	job.Outlooks
	// version changes with the default branch, the declarations and the user's configuration.
	version string
	made    time.Time
}

// outlooks returns the outlook of each of a repository's loops.
func (l *levels) outlooks(ctx context.Context, repo served.Repo, loops ...config.Loop) []job.Outlook {
	l.mu.Lock()
	defer l.mu.Unlock()
	version := string(repo.Commit) + repo.Version() + l.home.ConfigChanged().String()
	known := l.byRepo[repo.Key]
	if known == nil || known.version != version || time.Since(known.made) > outlooksAge {
		known = &repoLevels{version: version, made: time.Now()}
		l.byRepo[repo.Key] = known
	}
	ctx = context.WithoutCancel(ctx) // What is learned is kept, so it must not depend on a request that was canceled.
	session := repo.Session(l.home)
	defer session.Release()
	open := sync.OnceValues(func() (job.Builder, error) {
		p, err := project.Load(ctx, session)
		return job.NewBuilder(session, p), err
	})
	outlooks := make([]job.Outlook, len(loops))
	for i, loop := range loops {
		outlooks[i] = known.Of(ctx, l.home, loop, open)
	}
	return outlooks
}

// forget discards what is known about a repository.
func (l *levels) forget(key string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.byRepo, key)
}

// NextLevel says what a loop still needs for the level above its present one.
type NextLevel struct {
	Level run.Level `json:"level"`
	// Needs has a phrase in Markdown for each thing that is missing.
	Needs []string `json:"needs"`
}

// next returns what a loop at a level needs for the next one, or nil if it can have no higher level.
func (l *levels) next(ctx context.Context, repo served.Repo, loop config.Loop, current run.Level) *NextLevel {
	level, ok := map[run.Level]run.Level{run.L1: run.L2, run.L2: run.L3}[current]
	if !ok {
		return nil
	}
	next := NextLevel{Level: level, Needs: []string{}}
	if loop.Level < level {
		next.Needs = append(next.Needs, "`level: "+string(level)+"` in its file")
		loop.Level = level
	}
	if starting, _ := job.StartingLevel(loop); !starting.Writes() {
		return nil
	}
	outlook := l.outlooks(ctx, repo, loop)[0]
	if outlook.Missing == nil && outlook.Level < level {
		outlook.Missing = []string{outlook.Why}
	}
	if outlook.Level < level {
		next.Needs = append(next.Needs, outlook.Missing...)
	}
	return &next
}
