// Package inbox finds what needs the user. The status, the digest and the dashboard all show its list.
//
// Nothing is ever added to the list or removed from it. Each item follows from the ledger and the declarations as they
// are now, so it leaves as soon as it has been dealt with, overtaken or dismissed.
package inbox

import (
	"cmp"
	"context"
	"slices"
	"time"

	"pawl/internal/advice"
	"pawl/internal/home"
	"pawl/internal/ledger"
	"pawl/internal/run"
)

// Kind says why something needs the user. It is a run's outcome, or one of the constants.
type Kind string

// The kinds that are not outcomes.
const (
	// Broken means that a loop cannot run.
	Broken Kind = "broken"
	// Paused means that a loop is paused.
	Paused Kind = "paused"
	// Review means that a change is open.
	Review Kind = "review"
)

// Need is something that needs the user's attention.
type Need struct {
	Kind Kind `json:"kind"`
	// Reason is the reason for a run's outcome.
	Reason run.Reason `json:"reason,omitempty"`
	// Repo is the key of the repository. The dashboard replaces it with the name, if it serves the repository.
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
	// Dismiss is the command that takes a loop's pause or error off the list.
	Dismiss *advice.Step `json:"-"`
	// Wait identifies the state of the run or the loop. It is empty if the item cannot be dismissed.
	Wait run.Wait `json:"wait,omitempty"`
}

// Advisor says which commands to type next.
type Advisor interface {
	Next(ctx context.Context, r run.Run, spec run.Spec) []advice.Step
	// PlaceOf returns how commands find the repository of a run with a spec.
	PlaceOf(repo string, spec run.Spec) advice.Place
}

// Inbox finds what needs the user, in all repositories.
type Inbox struct {
	Home         *home.Home
	Ledger       *ledger.Ledger
	Advisor      Advisor
	Declarations *Declarations
}

// List returns what needs the user, the most serious first. The result is never nil.
func (in Inbox) List(ctx context.Context) ([]Need, error) {
	needs := []Need{}
	if _, err := in.Home.LoadUser(); err != nil {
		needs = append(needs, Need{Kind: Broken, Title: "Your configuration has an error", Text: err.Error()})
	}
	if in.Home.InFleet() {
		troubles, err := in.Home.Fleet.Troubles(ctx, in.Ledger)
		if err != nil {
			return nil, err
		}
		for _, t := range troubles {
			needs = append(needs, Need{Kind: Broken, Title: t.Title, Text: t.Text, Since: t.Since})
		}
	}
	runs, err := in.runs(ctx)
	if err != nil {
		return nil, err
	}
	loops, err := in.loops(ctx)
	if err != nil {
		return nil, err
	}
	return in.appendReviews(ctx, slices.Concat(needs, runs, loops))
}

// about completes a need with the run that it is about.
func (in Inbox) about(ctx context.Context, r run.Run, spec run.Spec, need Need) Need {
	need.Repo, need.Loop, need.Run, need.Title, need.Wait = r.Repo, r.Loop, r.ID, r.Label(), r.Wait()
	need.Next = in.Advisor.Next(ctx, r, spec)
	return need
}

// appendReviews adds the open changes that Pawl will not merge by itself, unless their runs are listed already.
func (in Inbox) appendReviews(ctx context.Context, needs []Need) ([]Need, error) {
	proposals, err := in.Ledger.ProposalStore().Open(ctx, "")
	if err != nil {
		return nil, err
	}
	for _, p := range proposals {
		r, findErr := in.Ledger.Find(ctx, p.Run)
		isListed := slices.ContainsFunc(needs, func(n Need) bool { return n.Run == p.Run && n.Run != "" })
		if p.AutoMerge || r.Dismissed || isListed {
			continue
		}
		need := Need{Kind: Review, Text: p.Branch, URL: p.URL, Since: p.Created}
		if findErr != nil {
			// The change needs a review even if its run is in a ledger that was lost.
			need.Repo, need.Loop, need.Run, need.Title = p.Repo, p.Loop, p.Run, cmp.Or(p.Loop, "A goal")
			needs = append(needs, need)
			continue
		}
		spec, err := in.Ledger.Spec(ctx, r.ID)
		if err != nil {
			return nil, err
		}
		r.Title = cmp.Or(p.Title, r.Title) // The title of a follow-up does not describe the change.
		needs = append(needs, in.about(ctx, r, spec, need))
	}
	return append([]Need{}, needs...), nil
}
