package inbox

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"pawl/internal/advice"
	"pawl/internal/ledger"
	"pawl/internal/run"
	"pawl/internal/text"
)

// loops returns the loops that are broken or paused, unless the user has dismissed that.
func (in Inbox) loops(ctx context.Context) ([]Need, error) {
	needs, err := in.allLoops(ctx)
	if err != nil {
		return nil, err
	}
	dismissed, err := in.Ledger.MemoByOwner(ctx, ledger.DismissedMemo)
	return slices.DeleteFunc(needs, func(n Need) bool {
		return n.Wait != "" && dismissed[ledger.RepoLoop{Repo: n.Repo, Loop: n.Loop}] == string(n.Wait)
	}), err
}

// allLoops returns one need for each loop that is broken or paused, and for each repository in which no loop can run.
func (in Inbox) allLoops(ctx context.Context) ([]Need, error) {
	blockers, err := ReadBlockers(ctx, in.Home, in.Ledger)
	if err != nil {
		return nil, err
	}
	pauses, err := in.Ledger.PauseStore().Reasons(ctx)
	if err != nil {
		return nil, err
	}
	delete(pauses, ledger.RepoLoop{})

	var needs []Need
	for _, repo := range in.Declarations.all(ctx) {
		if repo.Error != "" {
			needs = append(needs, Need{Kind: Broken, Repo: repo.Key, Title: "No loop can run", Text: repo.Error})
		}
		for _, loop := range repo.Loops {
			if cause := blockers.Cause(repo, loop); cause != "" {
				needs = append(needs, in.loopNeed(Broken, repo.Owner(loop.Name), cause))
				delete(pauses, repo.Owner(loop.Name))
			}
		}
	}
	byName := func(a, b ledger.RepoLoop) int {
		return cmp.Or(cmp.Compare(a.Repo, b.Repo), cmp.Compare(a.Loop, b.Loop))
	}
	for _, owner := range slices.SortedFunc(maps.Keys(pauses), byName) {
		last, err := in.Ledger.Runs(ctx, owner, 1)
		if err != nil {
			return nil, err
		}
		deleted := run.Run{Repo: owner.Repo, Loop: owner.Loop}
		for _, r := range last {
			deleted.Base = r.Base
		}
		if in.loopHasMovedOn(ctx, deleted, run.Spec{}) {
			continue
		}
		need := in.loopNeed(Paused, owner, pauses[owner])
		need.Next = []advice.Step{advice.Unpause(owner.Loop, in.placeOf(owner))}
		needs = append(needs, need)
	}
	return needs, nil
}

func (in Inbox) loopNeed(kind Kind, owner ledger.RepoLoop, text string) Need {
	return Need{
		Kind:    kind,
		Repo:    owner.Repo,
		Loop:    owner.Loop,
		Title:   owner.Loop,
		Text:    text,
		Dismiss: new(advice.DismissLoop(owner.Loop, in.placeOf(owner))),
		Wait:    run.NewWait(string(kind), text),
	}
}

// DismissLoop takes a loop's pause or error off the list, until the loop has another. seen, if set, is the
// [Need.Wait] of the item that the user means.
func (in Inbox) DismissLoop(ctx context.Context, repo, loop string, seen run.Wait) (Need, error) {
	owner := ledger.RepoLoop{Repo: repo, Loop: loop}
	needs, err := in.allLoops(ctx)
	if err != nil {
		return Need{}, err
	}
	var need Need
	for _, n := range needs {
		if n.Repo == owner.Repo && n.Loop == owner.Loop {
			need = n
		}
	}
	if err := seen.Check(need.Wait, "the loop "+owner.Loop); err != nil {
		return Need{}, err
	}
	if need.Wait == "" {
		return Need{}, fmt.Errorf("no loop %q is paused or broken: %s lists what can be dismissed",
			owner.Loop, text.Command("status"))
	}
	return need, in.Ledger.SetMemo(ctx, owner, ledger.DismissedMemo, string(need.Wait))
}

func (in Inbox) placeOf(owner ledger.RepoLoop) advice.Place {
	return in.Advisor.PlaceOf(owner.Repo, run.Spec{Kind: run.KindLoop})
}
