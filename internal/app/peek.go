package app

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"pawl/internal/agent/external"
	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/run"
)

// What is in this file serves a shell's completion. It writes nothing, asks no server, and passes over what it cannot read.

const (
	// runsPeeked bounds the runs that are looked at, of each outcome, and runsOffered those that are returned.
	runsPeeked  = 200
	runsOffered = 30
)

// A Filter says whether a run fits a command. events reads the run's, for a filter that its summary does not settle.
type Filter func(r run.Run, events func() []run.Event) bool

// AnyRun lets every run through.
func AnyRun(run.Run, func() []run.Event) bool { return true }

// Stoppable is the filter for the runs that Stop changes.
func Stoppable(r run.Run, _ func() []run.Event) bool { return r.Stoppable() }

// OpenInterview is the filter for the interviews that can go on.
func OpenInterview(r run.Run, _ func() []run.Event) bool {
	return r.Kind == run.KindGrill && slices.ContainsFunc([]Move{Resume, Approve}, Record{Run: r}.Allows)
}

// Fits is the filter for the runs that allow the move.
func (m Move) Fits(r run.Run, events func() []run.Event) bool {
	if m == Resume || m == Approve || m == Reject || r.Pruned || r.Outcome == run.Skipped {
		return Record{Run: r}.Allows(m)
	}
	return Record{Run: r, Events: events()}.Allows(m)
}

// PeekRuns returns the newest runs that fit and whose id starts with prefix: those of this repository, or of all if there is none here.
func (a *App) PeekRuns(ctx context.Context, prefix string, fits Filter) (found []run.Run) {
	l, err := ledger.PeekFile(a.ledgerFile(), time.Now)
	if err != nil {
		return nil
	}
	defer l.Close()
	var (
		owner ledger.Owner
		runs  []run.Run
	)
	if repo, err := a.repository(ctx); err == nil {
		owner.Repo = repo.Key
	}
	// By outcome, so that a loop's many skipped runs do not hide the one that waits.
	for _, outcome := range run.Outcomes() {
		page, _ := l.Page(ctx, ledger.Page{Owner: owner, Outcome: outcome, Limit: runsPeeked})
		runs = append(runs, page...)
	}
	slices.SortStableFunc(runs, func(a, b run.Run) int { return b.Started.Compare(a.Started) })
	for _, r := range runs {
		if r.Outcome == run.Running && !a.fileLocks().IsRunning(r.ID) {
			r.Ending = run.Interruption // As the next command will record.
		}
		if len(found) < runsOffered && strings.HasPrefix(string(r.ID), prefix) && fits(r, func() []run.Event {
			events, _ := l.Events(ctx, r.ID, 0)
			return events
		}) {
			found = append(found, r)
		}
	}
	return found
}

// PeekLoops returns the loops of this repository that load, the built-in one included.
func (a *App) PeekLoops(ctx context.Context) (loops []config.Loop) {
	repo, err := a.repository(ctx)
	if err != nil {
		return nil
	}
	for loop, err := range config.LoadLoops(repo.Root) {
		if err == nil {
			loops = append(loops, loop)
		}
	}
	name, _ := config.Starter(run.PatternDeps)
	if sweep, err := config.LoadLoop(repo.Root, name); err == nil && sweep.File == "" {
		loops = append(loops, sweep)
	}
	return loops
}

// ModelNames lists the models that the user's configuration names.
func (a *App) ModelNames() []string {
	user, _ := config.LoadUser(a.configDir)
	return sortedNames(append(slices.Collect(maps.Keys(user.Models)), user.Model), func(name string) error {
		_, err := config.ParseModel(name)
		return err
	})
}

// AgentNames lists the agents that can do a run's work.
func (a *App) AgentNames() []string {
	user, _ := config.LoadUser(a.configDir)
	names := slices.AppendSeq(slices.AppendSeq([]string{config.BuiltInAgent}, maps.Keys(external.Adapters)), maps.Keys(user.Agents))
	return sortedNames(names, func(name string) error {
		_, err := config.ParseAgent(name)
		return err
	})
}

// sortedNames leaves out those that fail a check, as a broken configuration has them.
func sortedNames(names []string, check func(string) error) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return check(name) != nil })
}
