package query

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"pawl/internal/agent/external"
	"pawl/internal/config"
	"pawl/internal/home"
	"pawl/internal/intervention"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/runlog"
)

// The functions in this file supply a shell's completions. They do not write to the ledger or contact a server, and
// they skip whatever they cannot read.

const (
	// maxRunsRead is how many runs of each outcome are considered.
	maxRunsRead = 200
	// maxRunsOffered is how many runs are returned.
	maxRunsOffered = 30
)

// A RunFilter reports whether a run is a candidate for a command.
// It may call events if the run's summary is not enough to decide.
type RunFilter func(r run.Run, events func() []run.Event) bool

// AnyRun accepts every run.
func AnyRun(run.Run, func() []run.Event) bool { return true }

// Stoppable accepts the runs that can be stopped.
func Stoppable(r run.Run, _ func() []run.Event) bool { return r.Stoppable() }

// Dismissible accepts the runs that may be on the list of what needs the user.
func Dismissible(r run.Run, _ func() []run.Event) bool {
	isListed := r.IsFailure() || r.Outcome == run.Waiting || r.Involuntary || r.Ending == run.SkipBaseRed
	return !r.Dismissed && (isListed || r.ProposalStatus == run.ProposalOpen)
}

// OpenPull accepts the runs that have an open pull request.
func OpenPull(r run.Run, _ func() []run.Event) bool {
	return r.URL != "" && r.ProposalStatus == run.ProposalOpen
}

// OpenInterview accepts the interviews that can be continued.
func OpenInterview(r run.Run, _ func() []run.Event) bool {
	record := runlog.Record{Run: r}
	return r.Kind == run.KindInterview && (intervention.Resume.AppliesTo(record) || intervention.Approve.AppliesTo(record))
}

// Accepting returns the filter for the runs that a command applies to.
func Accepting(command intervention.Command) RunFilter {
	return func(r run.Run, events func() []run.Event) bool {
		record := runlog.Record{Run: r}
		if command.NeedsEvents(r) {
			record.Events = events()
		}
		return command.AppliesTo(record)
	}
}

// CandidateRuns returns the newest runs that pass a filter and whose ID starts with prefix.
// They are limited to the session's repository, if there is one.
func CandidateRuns(ctx context.Context, s *home.Session, prefix string, accept RunFilter) []run.Run {
	state := s.Home.State()
	l, err := ledger.PeekFile(state.LedgerFile(), time.Now)
	if err != nil {
		return nil
	}
	defer l.Close()
	var owner ledger.RepoLoop
	if repo, err := s.Repo(ctx); err == nil {
		owner.Repo = repo.Key
	}
	// Each outcome is read separately, so that a loop's many skipped runs do not hide the one that is waiting.
	var runs []run.Run
	for _, outcome := range run.Outcomes() {
		recent, _ := l.List(ctx, ledger.Filter{RepoLoop: owner, Outcome: outcome, Limit: maxRunsRead})
		runs = append(runs, recent...)
	}
	slices.SortStableFunc(runs, func(a, b run.Run) int { return b.Started.Compare(a.Started) })

	var candidates []run.Run
	for _, r := range runs {
		if len(candidates) == maxRunsOffered {
			break
		}
		if r.Outcome == run.Running && r.Ending != run.Queued && !state.Locks().IsRunning(r.ID) {
			r.Ending = run.Interruption // The process has died, which the next command will record.
		}
		readEvents := func() []run.Event {
			events, _ := l.Events(ctx, r.ID, 0)
			return events
		}
		if strings.HasPrefix(string(r.ID), prefix) && accept(r, readEvents) {
			candidates = append(candidates, r)
		}
	}
	return candidates
}

// CandidateLoops returns the valid loops of the session's repository, including the built-in loop.
func CandidateLoops(ctx context.Context, s *home.Session) []config.Loop {
	repo, err := s.Repo(ctx)
	if err != nil {
		return nil
	}
	var loops []config.Loop
	for loop, err := range config.LoadLoops(repo.Root) {
		if err == nil {
			loops = append(loops, loop)
		}
	}
	name, _ := config.Starter(run.PatternDeps)
	if builtIn, err := config.LoadLoop(repo.Root, name); err == nil && builtIn.File == "" {
		loops = append(loops, builtIn)
	}
	return loops
}

// ModelNames lists the models that the user's configuration mentions.
func ModelNames(s *home.Session) []string {
	user, _ := s.Home.LoadUser()
	return validNames(append(slices.Collect(maps.Keys(user.Models)), user.Model), config.ParseModel)
}

// AgentNames lists the agents that can do a run's work.
func AgentNames(s *home.Session) []string {
	user, _ := s.Home.LoadUser()
	names := []string{config.BuiltInAgent}
	names = slices.AppendSeq(names, maps.Keys(external.Adapters))
	names = slices.AppendSeq(names, maps.Keys(user.Agents))
	return validNames(names, config.ParseAgent)
}

// validNames sorts names, and removes duplicates and those that do not parse, which a broken configuration may have.
func validNames[T any](names []string, parse func(string) (T, error)) []string {
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool {
		_, err := parse(name)
		return err != nil
	})
}
