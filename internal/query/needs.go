package query

import (
	"cmp"
	"context"
	"slices"
	"time"

	"pawl/internal/advice"
	"pawl/internal/ledger"
	"pawl/internal/run"
)

const (
	// badRunDays is for how many days a run that ended badly needs attention.
	badRunDays = 14
	// maxNeedsPerOutcome limits the runs of each outcome that are listed.
	maxNeedsPerOutcome = 50
)

// Need is something that needs the user's attention.
type Need struct {
	// Kind is a run's outcome, or else "broken", "paused" or "review".
	Kind string `json:"kind"`
	// Reason is the reason for a run's outcome.
	Reason run.Reason `json:"reason,omitempty"`
	// Repo is the name of a served repository, or the key of any other.
	Repo  string `json:"repo,omitempty"`
	Loop  string `json:"loop,omitempty"`
	Run   run.ID `json:"run,omitempty"`
	Title string `json:"title"`
	Text  string `json:"text,omitempty"`
	// URL links to the pull request, or else to the issue.
	URL   string    `json:"url,omitempty"`
	Since time.Time `json:"since,omitzero"`
	// Next lists the commands that deal with it.
	Next []advice.Step `json:"next,omitempty"`
}

// needFinder finds what needs the user, for the dashboard and for the status alike.
type needFinder struct {
	ledger  *ledger.Ledger
	advisor Advisor
	// repoName returns what a repository is called, given its key.
	repoName func(key string) string
}

// runs returns every waiting run, and the recent runs that ended badly and have had no better run since.
// Of the latter, it keeps one for each loop and outcome, and each child run, which has work of its own.
func (f needFinder) runs(ctx context.Context) ([]Need, error) {
	needs := []Need{}
	recent := time.Now().AddDate(0, 0, -badRunDays)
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
		filter.Limit, filter.NotDismissed = maxNeedsPerOutcome, filter.Outcome != run.Skipped
		runs, err := f.ledger.List(ctx, filter)
		if err != nil {
			return nil, err
		}
		seen := map[ledger.RepoLoop]bool{}
		for _, r := range slices.DeleteFunc(runs, needsNobody) {
			owner := ledger.RepoLoop{Repo: r.Repo, Loop: r.Loop}
			isRepeat := filter.NotSuperseded && r.Loop != "" && seen[owner] && (r.Parent == "" || r.Outcome == run.Skipped)
			if seen[owner] = true; isRepeat || r.Dismissed {
				continue
			}
			need := Need{
				Kind:   string(r.Outcome),
				Reason: r.Reason,
				Text:   cmp.Or(r.Question, r.Detail),
				URL:    cmp.Or(r.URL, r.WorkURL),
				Since:  r.Ended,
			}
			if need, err = f.about(ctx, r, need); err != nil {
				return nil, err
			}
			needs = append(needs, need)
		}
	}
	return needs, nil
}

// needsNobody reports whether the user has stopped a run, or the run only repeats what one of its children says.
func needsNobody(r run.Run) bool {
	endedLikeIt := func(child run.ChildRun) bool { return child.Ending == r.Ending }
	if r.OnlyChildren && (r.Ending == run.FailChildren || slices.ContainsFunc(r.Children, endedLikeIt)) {
		return true
	}
	return r.Outcome == run.Interrupted && !r.Involuntary
}

// about completes a need with the run that it is about.
func (f needFinder) about(ctx context.Context, r run.Run, need Need) (Need, error) {
	spec, err := f.ledger.Spec(ctx, r.ID)
	need.Repo, need.Loop, need.Run, need.Title = f.repoName(r.Repo), r.Loop, r.ID, r.Label()
	need.Next = f.advisor.Next(ctx, r, spec)
	return need, err
}

// pause returns the need of a paused loop.
func (f needFinder) pause(owner ledger.RepoLoop, why string) Need {
	return Need{
		Kind:  "paused",
		Repo:  f.repoName(owner.Repo),
		Loop:  owner.Loop,
		Title: owner.Loop,
		Text:  why,
		Next:  []advice.Step{advice.Unpause(owner.Loop, f.advisor.Elsewhere(owner.Repo, ""))},
	}
}

// appendReviews adds the open changes that Pawl will not merge by itself, unless their runs are listed already.
// If repo is empty, it covers all repositories.
func (f needFinder) appendReviews(ctx context.Context, needs []Need, repo string) ([]Need, error) {
	proposals, err := f.ledger.ProposalStore().Open(ctx, repo)
	if err != nil {
		return nil, err
	}
	for _, p := range proposals {
		r, findErr := f.ledger.Find(ctx, p.Run)
		isListed := slices.ContainsFunc(needs, func(n Need) bool { return n.Run == p.Run && n.Run != "" })
		if p.AutoMerge || r.Dismissed || isListed {
			continue
		}
		need := Need{Kind: "review", Text: p.Branch, URL: p.URL, Since: p.Created}
		if findErr != nil {
			// The change needs a review even if its run is in a ledger that was lost.
			need.Repo, need.Loop, need.Run, need.Title = f.repoName(p.Repo), p.Loop, p.Run, cmp.Or(p.Loop, "A goal")
		} else if need, err = f.about(ctx, r, need); err != nil {
			return nil, err
		}
		needs = append(needs, need)
	}
	return needs, nil
}
