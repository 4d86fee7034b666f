package inbox

import (
	"cmp"
	"context"
	"slices"
	"time"

	"pawl/internal/config"
	"pawl/internal/ledger"
	"pawl/internal/run"
)

const (
	// badRunDays is for how many days a run that ended badly needs attention.
	badRunDays = 14
	// maxPerOutcome limits the runs of each outcome that are examined.
	maxPerOutcome = 50
	// maxLaterGoals limits the goals of a repository that are searched for one that replaces an earlier goal.
	maxLaterGoals = 200
)

// runs returns every waiting run, and the recent runs that ended badly and have not been overtaken.
// Of the latter, it keeps one for each loop and outcome, and each child run, which has work of its own.
func (in Inbox) runs(ctx context.Context) ([]Need, error) {
	var needs []Need
	recent := time.Now().AddDate(0, 0, -badRunDays)
	later := laterGoals{ledger: in.Ledger, byRepo: map[string][]run.Run{}}
	for _, filter := range []ledger.Filter{
		{Outcome: run.Waiting},
		{Outcome: run.Violation, Since: recent, NotSuperseded: true},
		{Outcome: run.Failed, Since: recent, NotSuperseded: true},
		{Outcome: run.Errored, Since: recent, NotSuperseded: true},
		{Outcome: run.Halted, Since: recent, NotSuperseded: true},
		{Outcome: run.Interrupted, Since: recent, NotSuperseded: true},
		{Outcome: run.Skipped, Reason: run.SkipBaseRed.Reason, Since: recent, NotSuperseded: true},
	} {
		// A skipped run supersedes none, so it has to be seen in order to hide the skipped runs before it.
		filter.Limit, filter.NotDismissed = maxPerOutcome, filter.Outcome != run.Skipped
		filter.NoTrials = true
		runs, err := in.Ledger.List(ctx, filter)
		if err != nil {
			return nil, err
		}
		seen := map[ledger.RepoLoop]bool{}
		for _, r := range slices.DeleteFunc(runs, needsNobody) {
			owner := ledger.RepoLoop{Repo: r.Repo, Loop: r.Loop}
			isRepeat := filter.NotSuperseded && r.Loop != "" && seen[owner] && (r.Parent == "" || r.Outcome == run.Skipped)
			isFollowUp := r.ProposalStatus == run.ProposalOpen // No other run does what it was asked to do.
			if seen[owner] = seen[owner] || !isFollowUp; isRepeat && !isFollowUp || r.Dismissed {
				continue
			}
			spec, err := in.Ledger.Spec(ctx, r.ID)
			if err != nil {
				return nil, err
			}
			redone, err := later.replace(ctx, r, spec)
			if err != nil {
				return nil, err
			}
			if redone && !isFollowUp || in.loopHasMovedOn(ctx, r, spec) {
				continue
			}
			needs = append(needs, in.about(ctx, r, spec, Need{
				Kind:   Kind(r.Outcome),
				Reason: r.Reason,
				Text:   cmp.Or(r.Question, r.Detail),
				URL:    cmp.Or(r.URL, r.WorkURL),
				Since:  r.Ended,
			}))
		}
	}
	return needs, nil
}

// needsNobody reports whether the user has already decided about a run, or the run only repeats what one of its
// children says.
func needsNobody(r run.Run) bool {
	endedLikeIt := func(child run.ChildRun) bool { return child.Ending == r.Ending }
	if r.OnlyChildren && r.Kind != run.KindBench &&
		(r.Ending == run.FailChildren || slices.ContainsFunc(r.Children, endedLikeIt)) {
		return true
	}
	return r.Rejected && r.Outcome == run.Failed || r.Outcome == run.Interrupted && !r.Involuntary
}

// loopHasMovedOn reports whether a run's loop has been deleted, or has replaced the precheck that failed.
// A waiting run stays listed, because it holds work that the user can still have.
func (in Inbox) loopHasMovedOn(ctx context.Context, r run.Run, spec run.Spec) bool {
	if r.Loop == "" || r.Outcome == run.Waiting {
		return false
	}
	repo, ok := in.Declarations.of(ctx, r.Repo)
	if !ok || repo.Error != "" {
		return false
	}
	failedInPrecheck := r.Ending == run.ErrorScan && spec.Precheck != ""
	isAsItRan := func(loop config.Loop, err error) bool {
		return err != nil || !failedInPrecheck || loop.Precheck == spec.Precheck
	}
	if declared, ok := repo.Loop(r.Loop); ok {
		return !isAsItRan(declared.Loop, declared.Err)
	}
	if in.Declarations.wasCommitted(ctx, repo, r.Loop, r.Base) {
		return true
	}
	// The loop has never been on the default branch, so `pawl run` has read it from the working tree.
	local, err := config.LoadLoop(repo.Root, r.Loop)
	exists := err == nil || local.File != ""
	return !exists || !isAsItRan(local, err)
}

// laterGoals finds the goals that replace earlier ones. It reads each repository's goals once.
type laterGoals struct {
	ledger *ledger.Ledger
	byRepo map[string][]run.Run
}

// replace reports whether a goal has been rewound, or started again with the same text. A waiting goal is replaced
// only by one that is done.
func (g laterGoals) replace(ctx context.Context, r run.Run, spec run.Spec) (bool, error) {
	if r.Loop != "" {
		return false, nil
	}
	goals, ok := g.byRepo[r.Repo]
	if !ok {
		var err error
		filter := ledger.Filter{RepoLoop: ledger.RepoLoop{Repo: r.Repo}, NoLoop: true, NoTrials: true, Limit: maxLaterGoals}
		if goals, err = g.ledger.List(ctx, filter); err != nil {
			return false, err
		}
		g.byRepo[r.Repo] = goals
	}
	for _, other := range goals {
		counts := other.Outcome == run.Done || r.Outcome != run.Waiting && other.Outcome != run.Skipped
		switch {
		case !counts || !other.Started.After(r.Started):
		case other.From == r.ID:
			return true, nil
		case other.Kind == r.Kind && other.Title == r.Title && other.Parent == r.Parent:
			otherSpec, err := g.ledger.Spec(ctx, other.ID)
			if err != nil || otherSpec.Prompt == spec.Prompt {
				return err == nil, err
			}
		}
	}
	return false, nil
}
